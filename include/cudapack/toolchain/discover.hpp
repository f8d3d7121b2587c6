#pragma once

#include "cudapack/model/project.hpp"
#include "cudapack/model/toolchain.hpp"
#include "cudapack/os/file_table.hpp"

namespace cudapack {

struct ToolchainRequest {
    std::string cuda;
    std::string host_compiler;
    bool offload = false;
    bool allow_unsupported = false;
    Strings host_flags;  ///< those that choose the compiler's headers, libraries or programs
    Platform platform;
    bool needs_toolkit = true;

    auto operator<=>(const ToolchainRequest&) const = default;
    void fields(auto& io) { io(cuda, host_compiler, offload, allow_unsupported, host_flags, platform, needs_toolkit); }
};

/// A program, and how it was found.
struct Candidate {
    std::string path;
    std::string origin;
    bool is_binding = false;  ///< the user named it, so no other will do
};

/// The variables that can change which toolchain is found or what it makes, and those of them that are set.
Strings discovery_variables();
Strings discovery_environment();

/// NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS. They never reach nvcc as variables, where no key would see them.
struct AmbientFlags {
    Strings before;
    Strings after;
    std::string host_compiler;
};
AmbientFlags ambient_nvcc_flags();

/// What CXX holds. A launcher such as ccache is left out, since cudapack has a cache of its own.
struct AmbientCompiler {
    std::string program;
    Strings flags;
};
AmbientCompiler ambient_cxx();

/// Every nvcc on this machine, in order of preference.
std::vector<Candidate> toolkit_candidates(FileTable& files);
/// The same, whatever CUDAPACK_NVCC says.
std::vector<Candidate> all_toolkit_candidates(FileTable& files);
std::vector<Candidate> host_candidates(const ToolchainRequest& request, const std::string& nvcc, FileTable& files);

/// The first toolkit that meets the request, with a host compiler that it accepts. If none is needed and none fits, a
/// host compiler alone.
/// `files` learns all that the answer rests on.
Toolchain find_toolchain(const ToolchainRequest& request, FileTable& files);

}  // namespace cudapack
