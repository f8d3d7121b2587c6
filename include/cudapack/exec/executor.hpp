#pragma once

// Runs a graph of actions, and knows nothing of CUDA. An action is looked for in the journal, then in the cache, and
// only then run. One that has a scratch folder may be split into stages at that moment: so a large build holds the
// stages of a few files at a time, and a cached file costs one lookup.

#include "cudapack/exec/durations.hpp"
#include "cudapack/exec/journal.hpp"
#include "cudapack/exec/result_cache.hpp"
#include "cudapack/exec/runner.hpp"
#include "cudapack/exec/stage_hooks.hpp"

namespace cudapack {

class Executor {
  public:
    /// Does an action's work through `run_stages`, or returns nothing to have it run as it stands.
    using Splitter = std::function<std::optional<Outcome>(const Action&, Executor&)>;

    struct Result {
        bool failed = false;
        /// Failures that were answers: each action's id and output.
        std::vector<std::pair<std::string, std::string>> verdicts;
    };

    Executor(std::string work_dir, FileTable& files, Store& store, RunnerOptions options, Observer& observer,
             Splitter splitter);

    Result run(Actions actions);
    /// Stages are cached, but not journaled. The outcome has all their output.
    Outcome run_stages(const Action& parent, Actions stages, StageHooks& hooks);

    /// One of `paths` that an action of this build has read without declaring it, or nothing.
    std::optional<std::string> undeclared_read_of(const Strings& paths);

    /// With `forget_others`, only what this executor has met is kept. Nothing can run afterwards.
    /// Returns what the build saw on disk.
    FileSnapshot save_journal(bool forget_others);

  private:
    Result run_all(const Actions& actions);
    Outcome bring_up_to_date(const Action& action, double priority);
    std::optional<std::string> why_stale(const Action& action, const Fingerprint& fingerprint, Outcome& recorded);
    std::optional<CachedResult> restore(const Action& action, const Fingerprint& fingerprint);
    Outcome execute(const Action& action, double priority, std::atomic<bool>* call_failed = nullptr);
    void keep(const Action& action, const Fingerprint& fingerprint, const Outcome& outcome,
              const std::vector<Digest>& dependencies);
    void record(const Action& action, Fingerprint fingerprint, const Outcome& outcome,
                std::vector<Digest> dependencies);
    Outcome run_stage(const Action& parent, const Action& stage, double priority, StageHooks& hooks,
                      std::atomic<bool>& call_failed);
    Digest shortcut_key(const Action& stage, const StageHooks::Shortcut& shortcut) const;
    std::optional<Outcome> take_shortcut(const Action& stage, const StageHooks::Shortcut& shortcut, double priority);

    std::string work_dir_;
    FileTable& files_;
    Store& store_;
    Observer& observer_;
    Splitter splitter_;
    std::mutex mutex_;
    Journal journal_;
    std::set<std::string> met_;
    Dependencies dependencies_;
    ResultCache cache_;
    Durations durations_;
    Runner runner_;
};

}  // namespace cudapack
