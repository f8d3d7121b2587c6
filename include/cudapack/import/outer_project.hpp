#pragma once

// What the files of other tools say of the project in the current folder.

#include "cudapack/import/build_script.hpp"

namespace cudapack {

/// Each is valid in a manifest.
struct OuterProject {
    std::string name;
    std::string version;  ///< empty if none is stated, or if it is not three numbers
    std::string library;
    Strings notes;  ///< on files that could not be read
};
/// The file of `ecosystem` counts first. Without any such file, the names come from the folder's.
OuterProject read_outer_project(const std::string& ecosystem);

/// The `name` in Project.toml, or nothing.
std::string julia_package_name();

/// The nearest name that a library can have.
std::string library_name_for(const std::string& name);

/// Empty if there is no such file.
BuildScript read_build_script(ScriptLanguage language);

}  // namespace cudapack
