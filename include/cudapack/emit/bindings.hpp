#pragma once

#include "cudapack/base/file_set.hpp"
#include "cudapack/model/api.hpp"

namespace cudapack {

// `binaries` is the folder of the shared object or the module's files, as seen from the binding.

std::string c_header(const Artifact& artifact);
/// Each function's declaration in that header, by name.
std::map<std::string, std::string> c_declarations(const Artifact& artifact);
std::string rust_binding(const Artifact& artifact, const std::string& binaries);
std::string python_binding(const Artifact& artifact, const std::string& binaries);
bool is_python_keyword(const std::string& name);
std::string julia_binding(const Artifact& artifact, const std::string& binaries);
std::string wolfram_binding(const Artifact& artifact);

/// Every text file that the artifact lists, by its path in the output folder.
FileSet describe_artifact(const Artifact& artifact);

/// C++ that goes inside a library: its checked calls and other helpers.
struct Glue {
    std::string source;
    Strings global_symbols;  ///< the exports and the helpers
    Strings wrapped;         ///< for the linker's --wrap
};

/// `runtime_calls` pass through the glue, which so learns whether a call has touched CUDA at all.
Glue library_glue(const Artifact& artifact, const Strings& runtime_calls, const Strings& registrations);

}  // namespace cudapack
