#pragma once

#include "cudapack/model/project.hpp"

namespace cudapack {

/// Replaces each module that has `each = true` by one module for each of its sources.
void split_module_groups(Project& project);

}  // namespace cudapack
