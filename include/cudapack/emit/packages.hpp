#pragma once

#include "cudapack/base/file_set.hpp"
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
    Strings requirements;
    std::string machine;
    std::string call_path;  ///< the native half of the Python runtime
};

struct Package {
    std::string name;  ///< of the file or folder
    FileSet files;
};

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
    Strings requirements;
};
WheelParts wheel_parts(const PackageInput& input, const std::string& package);
/// They lead imports to the output folder, so that a rebuild needs no new install.
WheelParts editable_parts(const PackageInput& input, const std::string& package, const EditablePlaces& places);

std::string import_name(const Project& project);
/// For a project with no Python code of its own.
Package wheel_package(const PackageInput& input, const EditablePlaces& places);
/// `sources` are the project's own files.
Package source_package(const Project& project, const FileSet& sources);
Package crate_package(const PackageInput& input);
Package julia_package(const PackageInput& input);
Package tar_package(const PackageInput& input);

/// manylinux_2_NN_ARCH, or linux_ARCH if the libraries need more than such a system has.
std::string platform_tag(const PackageInput& input);
/// The same for every build of a package.
std::string julia_uuid(const std::string& name);
/// The artifact that gives a package its top-level names, if there is one.
const Artifact* main_artifact(const PackageInput& input);
/// The shared objects, module files and bundled libraries, by their bare names.
FileSet loadable_files(const PackageInput& input);

}  // namespace cudapack
