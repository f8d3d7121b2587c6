#pragma once

// cudapack's side of `cudapack_import`. CMake's side is runtime/cmake.

#include "cudapack/commands/build.hpp"

namespace cudapack {

/// The folder for `cudapack_DIR`.
std::string cmake_path();
/// What CMake must know before anything is built: a line for each target, with its name and the kinds of its files.
std::string targets_for_cmake(const BuildOptions& options);
/// What it needs afterwards: when to build again, and what to link after each archive.
void write_files_for_cmake(const Workspace& workspace, const BuildRecord& record,
                           const std::vector<Artifact>& artifacts);

}  // namespace cudapack
