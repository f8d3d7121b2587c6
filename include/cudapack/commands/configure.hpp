#pragma once

#include "cudapack/cache/store.hpp"
#include "cudapack/commands/workspace.hpp"
#include "cudapack/plan/plan.hpp"
#include "cudapack/toolchain/discover.hpp"

namespace cudapack {

/// `find_toolchain`, through the cache: asking the compilers takes far longer than checking that they are unchanged.
Toolchain cached_toolchain(const ToolchainRequest& request, FileTable& files, Store& store);

/// Looks up all that planning needs, and refuses what cannot be built, before anything compiles.
PlanInput configure(Project project, const Workspace& workspace, const BuildOptions& options, FileTable& files,
                    Store& store);

/// The sources that may be able to instantiate a template, likeliest first. The compiler has the last word.
Strings instance_candidates(const Target& target, const ExportRule& rule, FileTable& files);

}  // namespace cudapack
