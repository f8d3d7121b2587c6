#pragma once

#include <map>

#include "cudapack/model/arch.hpp"

namespace cudapack {

/// What a PTX file declares at its top level.
struct PtxModule {
    std::vector<int> version;
    std::optional<Arch> target;
    Strings kernels;
    Strings variables;  ///< `__device__` and `__constant__`
    Strings others;     ///< device functions, shared memory, and all that is extern
    /// Variables that hold nothing but a symbol's address.
    std::map<std::string, std::string> addresses;
};

PtxModule read_ptx(std::string_view text);
/// Replaces whole identifiers, outside comments and strings.
std::string rename_in_ptx(std::string_view text, const std::map<std::string, std::string>& names);
/// Changes the `.target` directive's architecture.
std::string retarget_ptx(std::string_view text, const Arch& arch);

}  // namespace cudapack
