#pragma once

#include "cudapack/configure/configure.hpp"

namespace cudapack {

/// Gives the targets the flags that nvcc's variables, CXXFLAGS, CFLAGS and LDFLAGS hold.
void add_ambient_flags(Project& project, const BuildRequest& request);

}  // namespace cudapack
