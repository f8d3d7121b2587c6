#pragma once

// Only these download anything. Each does nothing if what it brings is there.

#include "cudapack/model/platform.hpp"

namespace cudapack {

/// The names that `libraries` may have.
const Strings& installable_libraries();
/// NVIDIA's compiler; or for another machine, the libraries alone. `libraries` add to those of earlier calls. Returns
/// the folder.
std::string install_cuda(const std::string& version, const Strings& libraries, const Platform& platform);
/// Returns its compiler.
std::string install_system_root(const Platform& platform);

}  // namespace cudapack
