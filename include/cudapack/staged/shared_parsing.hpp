#pragma once

// Has the compiles of one build parse the headers that they have in common only once. The result of each is that of its
// own command, which runs after all on any surprise. So nothing of this is in a key or in the cache, and nothing of it
// outlives the build.

#include "cudapack/staged/prefix_pool.hpp"

namespace cudapack {

/// Counts how one way of sharing has fared, so that a build for which it does not work stops trying.
class Tally {
  public:
    void note_use() { balance_ += 2; }
    void note_waste() { --balance_; }
    [[nodiscard]] bool is_worth_trying() const { return balance_ > 0; }

  private:
    std::atomic<int> balance_ = 4;
};

class SharedParsing {
  public:
    /// Its files go into `folder`, which it empties.
    SharedParsing(std::string folder, Observer& observer);
    SharedParsing(const SharedParsing&) = delete;
    SharedParsing& operator=(const SharedParsing&) = delete;
    ~SharedParsing();

    std::unique_ptr<QuickerWay> quicker_way(const Action& action, const Command& command, Slots& slots);

    /// What the compiles with one kind of parser have in common.
    struct Kind {
        PrefixPool pool;
        Tally tally;
        std::atomic<size_t> waiting = 0;
    };

    /// One compile's part in it.
    struct Context {
        const Action& action;
        const Command& command;
        Slots& slots;
        Kind& kind;
        Observer& observer;
        std::string folder;  ///< that is its own, and is not there yet

        void note_shared(const ParsedPrefix& prefix, size_t size) const;
        /// Returns nothing, so that the command runs.
        [[nodiscard]] std::nullopt_t fall_back(const std::string& why) const;
    };

  private:
    std::string folder_;
    Observer& observer_;
    std::map<Parsing::By, Kind> kinds_;
    std::atomic<unsigned> folders_ = 0;
};

/// For cudafe++ and cicc: see os/paused_process.hpp.
std::unique_ptr<QuickerWay> resume_front_end(SharedParsing::Context context);
/// For GCC: see driver/precompiled.hpp.
std::unique_ptr<QuickerWay> use_precompiled_header(SharedParsing::Context context);

}  // namespace cudapack
