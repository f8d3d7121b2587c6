#pragma once

// What a package must pass before a release writes it. Each function throws if it does not.

#include "cudapack/emit/packages.hpp"
#include "cudapack/release/environments.hpp"

namespace cudapack {

/// Reads the binaries in an archive: they are for the build's machine, have code for each of `archs`, and in a wheel
/// need no more than its tag says.
void check_binaries(const std::string& archive, const ReleaseBuild& build, const Strings& archs);

// These install a package for this machine in a clean place, and load it. `archives` is the release's folder.

void check_wheel_loads(const std::string& wheel, const ReleaseBuild& build, const Say& say);
void check_crate_loads(const Package& crate, const ReleaseBuild& build, const std::string& archives, const Say& say);
void check_julia_package_loads(const Package& package, const ReleaseBuild& build, const std::string& archives,
                               const Say& say);

}  // namespace cudapack
