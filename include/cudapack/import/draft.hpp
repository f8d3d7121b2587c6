#pragma once

#include "cudapack/import/database.hpp"
#include "cudapack/import/outer_project.hpp"

namespace cudapack {

/// A manifest with one library, and a program for each target that has a `main`. What files share is said once.
/// `build` gains what could not be carried over.
std::string draft_manifest(const OuterProject& project, ImportedBuild& build);

}  // namespace cudapack
