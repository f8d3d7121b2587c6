#pragma once

#include "cudapack/model/arch.hpp"
#include "cudapack/model/toolchain.hpp"

namespace cudapack {

/// The compute capabilities of NVIDIA's GPUs from Maxwell on.
const std::vector<int>& known_capabilities();

/// The CUDA version that a driver must support in order to compile PTX of this ISA version.
std::vector<int> cuda_for_ptx(const std::vector<int>& isa_version);
/// "580 (CUDA 13.0)", or just the CUDA version where the driver's number is not known.
std::string driver_for(const std::vector<int>& cuda_version);

struct Prospect {
    bool runs = false;
    std::string why;
};

/// Whether code that this toolkit builds for these architectures runs on a GPU under a driver.
Prospect prospect_of(const Archs& archs, const std::vector<int>& toolkit, int capability,
                     const std::vector<int>& driver);

}  // namespace cudapack
