#pragma once

#include "cudapack/binary/elf.hpp"

namespace cudapack {

/// Those of `functions`, which the object defines, whose code is that which nvcc puts in place of a __device__
/// function. Each ends the process, by `int volatile ___ = 1; exit(___);`.
Strings device_stubs_among(const ElfImage& object, const std::vector<Symbol>& functions);

}  // namespace cudapack
