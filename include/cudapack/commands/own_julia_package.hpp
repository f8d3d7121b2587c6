#pragma once

#include "cudapack/emit/packages.hpp"

namespace cudapack {

/// The Julia package in the manifest's folder, if it loads cudapack's bindings.
std::optional<OwnJuliaPackage> read_own_julia_package();

}  // namespace cudapack
