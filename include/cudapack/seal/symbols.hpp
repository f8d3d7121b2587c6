#pragma once

#include <set>

#include "cudapack/binary/names.hpp"
#include "cudapack/model/step.hpp"

namespace cudapack {

/// What a library's objects define and need.
struct LibrarySymbols {
    struct HostFunction {
        std::string object;
        bool is_weak = false;  ///< inline, or a template's instance
        bool is_hidden = false;
    };

    std::map<std::string, HostFunction> functions;  ///< of the target's own sources, without kernels
    std::set<std::string> kernels;
    std::set<std::string> static_functions;
    std::map<std::string, std::string> instances;  ///< the symbol of each instantiated export; empty if it is static
    std::set<std::string> defined;
    std::set<std::string> weak;  ///< those of them that may be defined twice
    std::set<std::string> undefined;
    Strings registrations;  ///< the __cudaRegisterLinkedBinary functions of the device link
};

LibrarySymbols read_symbols(const StepSpec& spec);

}  // namespace cudapack
