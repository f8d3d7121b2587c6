#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "cudapack/exec/events.hpp"
#include "cudapack/exec/quicker_way.hpp"
#include "cudapack/exec/slots.hpp"
#include "cudapack/os/process.hpp"

namespace cudapack {

struct RunnerOptions {
    unsigned jobs = 1;
    uint64_t memory = 0;
    Strings launcher;
    unsigned launcher_jobs = 1;
    int inherited_fd = -1;  ///< a lock that children hold, so that one that outlives us is waited for
    std::function<ProcessResult(const Command&)> run = run_process;
    std::string history;  ///< the name under which durations are kept
    FindQuickerWay find_quicker_way;
};

/// Runs one action's process when there is room for it.
class Runner {
  public:
    Runner(RunnerOptions options, Observer& observer);

    /// The stages of one call share a `group_failed`, and do not start once one of them has failed.
    Outcome run(const Action& action, double priority, std::atomic<bool>* group_failed = nullptr);
    /// While set, whatever has not started yet does not start.
    std::atomic<bool> cancelled = false;

    [[nodiscard]] Slots::KeptPlace keep_place() { return Slots::KeptPlace(local_); }
    [[nodiscard]] unsigned idle_cores() { return local_.idle(); }
    /// How many actions it takes to keep every slot busy.
    [[nodiscard]] size_t width() const {
        return options_.jobs + (options_.launcher.empty() ? 0 : options_.launcher_jobs);
    }

  private:
    uint64_t expected_memory(const Action& action);
    void learn_memory(const Action& action, uint64_t peak);

    RunnerOptions options_;
    Observer& observer_;
    Slots local_;
    Slots launched_;
    std::mutex mutex_;
    /// How far the guesses have fallen short, by program. A host pass counts apart, since its guess comes from the size
    /// of its text, while that of a C++ source is fixed.
    std::map<std::pair<std::string, bool>, double> memory_factor_;
};

}  // namespace cudapack
