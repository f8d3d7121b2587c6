#pragma once

#include "cudapack/binary/ptx.hpp"
#include "cudapack/model/step.hpp"

namespace cudapack {

/// Plain names by symbol.
struct ModuleNames {
    std::map<std::string, std::string> kernels;
    std::map<std::string, std::string> variables;
    Strings ambiguous;  ///< kernels that stay mangled because another would get the same name
};

/// `sources` is all of a module's PTX: every source, for every architecture.
ModuleNames choose_module_names(const StepSpec& spec, const std::vector<PtxModule>& sources);

}  // namespace cudapack
