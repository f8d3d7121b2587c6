#pragma once

#include "cudapack/base/file_set.hpp"
#include "cudapack/commands/build.hpp"

namespace cudapack {

/// What the build read, the headers that it might read with other settings, and the files that Python's tools need.
/// Nothing else goes in, since a project's folder may hold secrets.
FileSet sdist_sources(const Project& project, const Workspace& workspace, const BuildRecord& record);

}  // namespace cudapack
