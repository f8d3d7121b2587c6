#pragma once

// Reads the flags that the user wrote.

#include <functional>

#include "cudapack/model/unit.hpp"

namespace cudapack {

/// How `read_user_flags` sees the disk.
struct FlagFiles {
    std::function<bool(const std::string& path)> is_file;
    /// `is_nvccs` tells a file of nvcc's options from one of the host compiler's.
    std::function<Strings(const std::string& path, bool is_nvccs)> words_in;
};

UserFlags read_user_flags(const Target& target, const FlagFiles& files);

/// The words of CXXFLAGS, CFLAGS and LDFLAGS.
struct HostVariables {
    Strings cxx;
    Strings c;
    Strings link;
};
/// What a target takes of them. Unless `is_optimised`, the profile's own level of optimisation holds.
OutsideFlags read_host_variables(const HostVariables& variables, const Target& target, bool is_optimised);

}  // namespace cudapack
