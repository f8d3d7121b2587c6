#pragma once

#include <functional>

#include "cudapack/model/action.hpp"

namespace cudapack {

/// Calls `run` for each action once those that make its inputs have succeeded, on up to `threads` threads, the longest
/// remaining path first. After the first `false` or exception nothing more starts. Actions must follow their producers.
void run_graph(const Actions& actions, size_t threads, const std::function<bool(const Action&, double path_cost)>& run);

/// The chosen actions and all that they need, in the same order.
Actions with_prerequisites(const Actions& actions, const std::function<bool(const Action&)>& is_chosen);

}  // namespace cudapack
