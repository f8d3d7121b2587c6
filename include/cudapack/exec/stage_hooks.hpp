#pragma once

#include <functional>

#include "cudapack/exec/events.hpp"

namespace cudapack {

/// What the executor is told of an action's stages, by whoever knows the tools. Each is called from any thread.
class StageHooks {
  public:
    /// A stage may be spared by a result from other inputs: one with the same `likeness`, whose `witness` is the same
    /// too.
    struct Shortcut {
        Digest likeness;
        /// A cheaper run that leaves a witness, as the stage itself does. It also writes some of the stage's outputs.
        Action probe;
        std::string witness_file;  ///< one of those outputs
        /// Of this stage's inputs together with that file's content.
        std::function<Digest(std::string_view content)> witness;
        std::function<bool(const std::string& output)> probe_says_all;
    };
    using Run = std::function<Outcome(const Action&)>;

    virtual ~StageHooks() = default;
    /// Once its inputs are made, and before its key is taken.
    virtual void prepare(const Action& /*stage*/) {}
    virtual std::optional<Shortcut> shortcut(const Action& /*stage*/) { return std::nullopt; }
    virtual Outcome execute(const Action& stage, unsigned /*idle_cores*/, const Run& run) { return run(stage); }
    /// The cache keeps what the tool printed, and the user sees this.
    virtual std::string translate(const Action& /*stage*/, std::string output) { return output; }
};

}  // namespace cudapack
