#pragma once

#include "cudapack/base/file_set.hpp"
#include "cudapack/base/templates.hpp"
#include "cudapack/model/api.hpp"

namespace cudapack {

// `binaries` is the folder of the shared object or the module's files, as seen from the binding.

/// The interface in C, with the checked calls, for the glue.
TemplateData c_interface(const Artifact& artifact);
std::string c_header(const Artifact& artifact);
/// Each function's declaration in that header, by name.
std::map<std::string, std::string> c_declarations(const Artifact& artifact);
std::string rust_binding(const Artifact& artifact, const std::string& binaries);
std::string python_binding(const Artifact& artifact, const std::string& binaries);
/// The package that Python bindings need beside them, but for its call path.
FileSet python_runtime_in(const std::string& folder);
bool is_python_keyword(const std::string& name);
/// With no `binaries`, they are in the artifact that the package has chosen.
std::string julia_binding(const Artifact& artifact, const std::string& binaries);
std::string wolfram_binding(const Artifact& artifact);

/// Every text file that the artifact lists, by its path in the output folder.
FileSet describe_artifact(const Artifact& artifact);

/// A Python list of the shared libraries that it needs and that NVIDIA's wheels have.
std::string nvidia_sonames_literal(const Artifact& artifact);

/// Of a library, for the archives that Cargo links.
std::string prefixed_rust_binding(const Artifact& artifact);

/// One Rust module that holds those of `artifacts` that belong to the group. It lies beside their own bindings.
std::string rust_group_binding(const std::vector<Artifact>& artifacts, const std::string& group,
                               const std::string& binaries);

}  // namespace cudapack
