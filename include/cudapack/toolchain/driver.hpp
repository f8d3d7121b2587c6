#pragma once

#include "cudapack/model/toolchain.hpp"

namespace cudapack {

/// Asks the NVIDIA driver, if there is one. Only `native` and `doctor` do this.
Driver query_driver();

}  // namespace cudapack
