#pragma once

#include <map>

#include <deque>
#include <set>
#include "cudapack/driver/prefixes.hpp"
#include "cudapack/exec/quicker_way.hpp"

namespace cudapack {

/// The start of a text, parsed once for several compiles.
struct ParsedPrefix {
    virtual ~ParsedPrefix() = default;

    size_t length = 0;
    Slots::Reservation memory;
};

/// The parsed prefixes of one build, and the compiles that wait to use them. Whichever compile gets its turn first
/// makes the prefix that the others will need too.
class PrefixPool {
  public:
    /// A compile that waits for its turn. It counts as a reader of its text's cuts until it has asked for a prefix.
    class Reader {
      public:
        Reader(PrefixPool& pool, Cuts cuts);
        Reader(const Reader&) = delete;
        Reader& operator=(const Reader&) = delete;
        ~Reader();

      private:
        friend PrefixPool;

        PrefixPool& pool_;
        Cuts cuts_;
    };

    /// How one kind of prefix is made.
    struct Maker {
        std::function<std::optional<size_t>(std::span<const SharedCut> cuts, size_t parsed)> choose;
        std::function<uint64_t(size_t length, size_t parsed)> memory;
        /// `shorter` may be null. Null if it fails.
        std::function<std::unique_ptr<ParsedPrefix>(size_t length, ParsedPrefix* shorter)> make;
        /// Whether making it takes no longer than a reader's own parsing would.
        bool is_worth_waiting_for = false;
    };

    /// The longest prefix of the reader's text that is there or is worth making. Null if there is none.
    std::shared_ptr<ParsedPrefix> longest_for(Reader& reader, const Maker& maker, Place& place, Slots& slots);
    [[nodiscard]] bool is_empty();

  private:
    struct Entry {
        size_t offset = 0;
        bool is_being_made = true;
        std::shared_ptr<ParsedPrefix> prefix;  // null if making it failed
        uint64_t last_use = 0;
    };

    using Lock = std::unique_lock<std::mutex>;

    std::shared_ptr<ParsedPrefix> find_or_make(const Cuts& cuts, const Maker& maker, Place& place, Slots& slots);
    /// The number of cuts up to the last that has a prefix, or is getting one if `awaited` is set.
    [[nodiscard]] size_t covered(const Cuts& cuts, bool awaited) const;
    /// Files may come one at a time, and never wait together. With `expects_more`, those that have come and found no
    /// prefix stand for the ones that are yet to come.
    [[nodiscard]] std::vector<SharedCut> readers_of(const Cuts& cuts, bool expects_more) const;
    void remember_unserved(const Cuts& cuts);
    void make(const Cut& cut, const Maker& maker, ParsedPrefix* shorter, Slots::Reservation memory, Lock& lock);
    Slots::Reservation reserve(uint64_t memory, Slots& slots);
    void forget(Reader& reader);

    std::mutex mutex_;
    std::condition_variable made_;
    std::set<const Reader*> readers_;
    std::deque<Cuts> unserved_;
    std::map<Digest, Entry> entries_;
    uint64_t uses_ = 0;
};

}  // namespace cudapack
