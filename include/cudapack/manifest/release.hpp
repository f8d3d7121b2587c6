#pragma once

#include "cudapack/model/release.hpp"

namespace cudapack {

/// Reads and checks `[release]` in the manifest `file`.
Release read_release(const std::string& file);

}  // namespace cudapack
