#pragma once

#include <map>
#include <set>

#include "cudapack/model/arch.hpp"

namespace cudapack {

/// What is in anyone's artifact, and what is wrong with it.
struct Inspection {
    struct Code {
        uint64_t images = 0;
        uint64_t bytes = 0;  ///< as stored
    };
    struct Support {
        size_t units = 0;  ///< the fatbins that have code for this GPU
        bool through_ptx = false;
    };

    std::string kind;
    std::set<std::string> exports;
    std::set<std::string> kernels;
    bool lists_are_cut = false;

    /// By "sm_90", "compute_90" or "lto_90".
    std::map<std::string, Code> code;
    std::map<std::string, Code> relocatable_code;
    size_t units = 0;
    std::map<int, Support> support;  ///< by compute capability

    /// CUDA versions that the driver must support; empty where there is no such code.
    std::vector<int> driver_for_machine_code;
    std::vector<int> driver_for_ptx;

    Strings needed;
    Strings run_path;
    std::map<std::string, std::vector<int>> versions;  ///< the highest of GLIBC, GLIBCXX and CXXABI
    Strings problems;

    [[nodiscard]] bool runs_on(int capability) const {
        return support.contains(capability) && support.at(capability).units == units;
    }
};

/// Lists at most `most_names` exports and kernels. `extra_capabilities` are GPUs to judge besides the known ones.
Inspection inspect_file(const std::string& path, size_t most_names, const std::vector<int>& extra_capabilities = {});

}  // namespace cudapack
