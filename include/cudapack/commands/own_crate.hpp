#pragma once

// The crate in the manifest's folder, if its build script calls cudapack.

#include "cudapack/commands/workspace.hpp"
#include "cudapack/emit/packages.hpp"

namespace cudapack {

/// Has Cargo choose the files and resolve what a workspace gives. Nothing if there is no such crate.
std::optional<OwnCrate> read_own_crate(const Workspace& workspace);
/// As Cargo spells them in its variables.
Strings default_features_of_own_crate();

}  // namespace cudapack
