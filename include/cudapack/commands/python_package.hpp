#pragma once

// A project's place in Python: its own package, and the installed ones that it links.

#include "cudapack/emit/packages.hpp"

namespace cudapack {

/// What writes a package that has code or metadata of its own.
constexpr const char* hatchling_requirement = "hatchling>=1.27";

/// For the project in the current folder.
struct PythonLayout {
    std::string package;        ///< the one that bindings and extensions go into
    std::string folder;         ///< of its own code, if it has any
    bool has_metadata = false;  ///< `[project]`
    bool uses_our_backend = false;
    /// What `[project]` lists as `dependencies`, unless it calls them dynamic or there is no such table.
    std::optional<Strings> fixed_requirements;
    Strings own_requirements;    ///< of `[tool.cudapack]`, to which those of the artifacts are added
    Strings build_requirements;  ///< of `[build-system]`
    std::string declared_name;   ///< in `[project]`, as Python would import it
    std::string pythons;         ///< its `requires-python`
    std::string where;           ///< `[project]`

    [[nodiscard]] bool is_mixed() const { return has_metadata || !folder.empty(); }
};
PythonLayout python_layout(const Project& project);

}  // namespace cudapack
