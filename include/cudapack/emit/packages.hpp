#pragma once

#include "cudapack/base/file_set.hpp"
#include "cudapack/base/templates.hpp"
#include "cudapack/model/api.hpp"
#include "cudapack/model/project.hpp"

namespace cudapack {

struct PackageInput {
    Project project;
    std::vector<Artifact> artifacts;
    std::vector<Artifact> extensions;
    /// By their paths in the output folder. The shared objects are those that were linked for packaging.
    FileSet binaries;
    /// Shared libraries from `link-dirs`, by soname. Never the toolkit's, and never the driver.
    FileSet bundled;
    /// What the shared objects ask of the system.
    Strings needed_sonames;
    Strings symbol_versions;
    /// Shared libraries that a Python and its packages bring, and what a wheel must ask for in order to get them.
    Strings hosts_sonames;
    Strings hosts_requirements;
    Strings requirements;  ///< all that a wheel's metadata states
    std::string machine;
    FileSet licences;
    std::string call_path;  ///< the native half of the Python runtime
};

struct Package {
    std::string name;  ///< of the file or folder
    FileSet files;
    Strings programs;  ///< those of the files that can be run
};

/// One build's share of a crate or a Julia package, which may hold several.
struct PrebuiltPart {
    std::string variant;  ///< empty if there is only one
    std::string machine;
    FileSet files;
    /// Where its archive is served. Without an address, the files are inside the package.
    std::string url;
    std::string sha256;

    [[nodiscard]] std::string folder() const { return variant.empty() ? machine : variant + "-" + machine; }
};

/// The user's own crate, as Cargo would publish it.
struct OwnCrate {
    std::string name;
    FileSet files;
    std::string build_script;  ///< its path among them
};

/// The user's own Julia package, which loads its bindings as `init` wrote it.
struct OwnJuliaPackage {
    std::string name;
    FileSet files;
};

/// The folder of the bindings, as such a package names it.
constexpr std::string_view julia_bindings_folder = R"(joinpath(dirname(@__DIR__), "cudapack-out", "bindings"))";

/// What an editable wheel leads to. Both are empty for any other wheel.
struct EditablePlaces {
    std::string out_dir;
    /// The file that has the install's settings, if they are not the defaults. A build without it would use others.
    std::string settings_file;
};

/// What cudapack adds to a Python package.
struct WheelParts {
    FileSet files;  ///< by their paths in the wheel
    std::string tag;
    std::string pyinstaller_hooks;  ///< the entry point, if the files have such hooks
};
/// The Python packages without which the artifacts do not load.
Strings needed_requirements(const PackageInput& input);
WheelParts wheel_parts(const PackageInput& input, const std::string& package);
/// They lead imports to the output folder, so that a rebuild needs no new install.
WheelParts editable_parts(const PackageInput& input, const std::string& package, const EditablePlaces& places);

std::string import_name(const Project& project);
/// For a project with no Python code of its own.
Package wheel_package(const PackageInput& input, const EditablePlaces& places);
/// A `.dist-info` folder with that wheel's METADATA alone.
Package metadata_package(const PackageInput& input);
/// `sources` has the project's own files.
Package source_package(const Project& project, const Package& sources);
FileSet crate_part(const PackageInput& input);
/// Without a crate of the user's, it is NAME-sys. A dependent gets the first part that fits it.
Package crate_package(const Project& project, const std::optional<OwnCrate>& own,
                      const std::vector<PrebuiltPart>& parts);
/// The values for `packages/package.jl`, the main file of a package. `bindings` is Julia code that gives their folder.
TemplateData julia_package_data(const Project& project, const std::string& name, std::string_view bindings);
/// With its binaries inside.
Package julia_package(const PackageInput& input, const std::optional<OwnJuliaPackage>& own);
FileSet julia_part(const PackageInput& input);
/// Each part is an artifact, which Julia's package manager downloads.
Package julia_package_with_artifacts(const Project& project, const std::optional<OwnJuliaPackage>& own,
                                     const std::vector<PrebuiltPart>& parts);
Package tar_package(const PackageInput& input);

/// manylinux_2_NN_ARCH, or linux_ARCH if the libraries need more than such a system has.
std::string platform_tag(const PackageInput& input);
/// The variable by which a dependent chooses a variant.
std::string variant_variable(const Project& project);
/// The variable that names a folder with the archives that a crate would download.
std::string archives_variable(const Project& project);
/// The name, version, description and licence, for a template.
TemplateData package_data(const Project& project);
/// Refuses a library that is not built as "static", or as "shared".
void require_kind(const Artifact& artifact, const std::string& kind);
/// The artifact that gives a package its top-level names, if there is one.
const Artifact* main_artifact(const PackageInput& input);
/// The shared objects, module files and bundled libraries, by their bare names.
FileSet loadable_files(const PackageInput& input);

}  // namespace cudapack
