#pragma once

// How far a build has come, and how long the rest may take. A build is planned again whenever a step shows that more
// is needed. That may add steps, and the count of finished ones never goes back.

#include <map>
#include <mutex>
#include <set>

#include "cudapack/exec/events.hpp"

namespace cudapack {

class Progress {
  public:
    void planned(const Actions& actions);
    /// A process has started or ended, for a step or for one of its stages.
    void started(const Action& action, Clock::time_point now);
    void ended(const Action& action, Clock::time_point now);
    /// For a step, and not for its stages.
    void finished(const Event& event);
    /// From now on the line says this, since nothing else is left to wait for.
    void hold(std::string text);

    /// Such as "3/8".
    [[nodiscard]] std::string count() const;
    [[nodiscard]] std::string line(size_t width, double elapsed_seconds, Clock::time_point now) const;

  private:
    struct Pending {
        double cost;
        bool was_measured;
    };
    struct Running {
        const Action* action;  ///< only to tell which has ended
        std::string source;
        std::string label;
    };

    [[nodiscard]] double busy_seconds(Clock::time_point now) const;
    void account(Clock::time_point now);
    [[nodiscard]] std::optional<double> seconds_left(Clock::time_point now) const;
    [[nodiscard]] std::string running_text(bool is_wide) const;

    mutable std::mutex mutex_;
    std::map<std::string, Pending> pending_;
    std::set<std::string> finished_;
    size_t done_ = 0;
    std::vector<Running> running_;
    std::string held_text_;

    Clock::time_point last_change_;
    size_t most_at_once_ = 1;
    double busy_seconds_ = 0;      ///< of all processes, added up until `last_change_`
    double finished_seconds_ = 0;  ///< the part of those that went to steps that are finished
    bool has_history_ = false;     ///< a step that has no record is then new, or was too short to be recorded
    /// What the finished steps without a history were guessed to take, and what they took.
    double guessed_seconds_ = 0;
    double true_seconds_ = 0;
};

}  // namespace cudapack
