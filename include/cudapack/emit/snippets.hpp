#pragma once

#include "cudapack/model/api.hpp"
#include "cudapack/model/project.hpp"

namespace cudapack {

/// The needs of several libraries as one list, still in order.
LinkNeeds combined_needs(const std::vector<Artifact>& artifacts);

struct CargoWatch {
    Strings paths;
    Strings variables;
};

/// Declares each target's `cfg`, and sets none.
std::string cargo_snippet_without_artifacts(const Strings& cfgs, const std::string& warning, const CargoWatch& watch);

/// What decides how a crate gets the plain names of the exports.
enum class CrateUse {
    dependency,       ///< other crates may link it
    linked_by_rustc,  ///< a program, or a library for C that is a shared object
    archive,          ///< a library for C that is an archive, and must hold everything
};
struct CargoPlaces {
    std::string out_dir;
    std::string prefixed_dir;  ///< has the archives for Cargo, and the bindings that call them
    CrateUse use = CrateUse::dependency;
    std::string root;  ///< the manifest's folder, where a dependent crate finds the device headers
};

// Every folder is absolute.
std::string cargo_snippet(const std::vector<Artifact>& artifacts, const CargoPlaces& places, const CargoWatch& watch);
std::string setuptools_snippet(const std::vector<Artifact>& artifacts, const std::string& out_dir);
/// JSON: each target's Python bindings, and the files that they load.
std::string python_snippet(const std::vector<Artifact>& artifacts, const std::string& out_dir);
std::string julia_snippet(const std::vector<Artifact>& artifacts, const std::string& out_dir);
std::string flags_snippet(const std::vector<Artifact>& artifacts, const std::string& out_dir);

/// Where `emit cargo` links the shared libraries that are needed: Cargo puts only its own folders on the loader's path.
std::string cargo_runtime_folder(const std::string& out_dir);

/// The names that Rust code may ask for with `cfg`, for these targets.
Strings cfg_names(const std::vector<Target>& targets);

/// The name under which a crate includes a target's bindings. All the modules of a group have the group's.
std::string rust_module_name(const Artifact& artifact);
/// The variables that name a target's files for `include!` and its kin, each with its path in the output folder.
std::map<std::string, std::string> rust_variables(const Artifact& artifact);

}  // namespace cudapack
