#pragma once

#include "cudapack/exec/executor.hpp"

namespace cudapack {

/// Runs an nvcc call as its stages, or whole where it must be, and then its checks. Returns nothing if the call is to
/// run as it stands.
std::optional<Outcome> run_in_stages(const Action& call, Executor& executor, Observer& observer);

/// The same actions with every nvcc call opened, for a dry run. Nothing is written.
Actions open_into_stages(const Actions& actions);

}  // namespace cudapack
