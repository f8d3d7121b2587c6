#pragma once

// One function a command. Results go to standard output; those that return a bool say whether their check passed.

#include "cudapack/commands/build.hpp"

#include "cudapack/emit/packages.hpp"

namespace cudapack {

/// Under Cargo, takes the target, the features, the output folder and the profile from its variables.
void adopt_cargo_settings(BuildOptions& options);
/// What a build script must say on docs.rs, or where optional CUDA code has no toolkit. Nothing if there is to be a
/// build.
std::optional<std::string> cargo_lines_without_build(const BuildOptions& options, bool is_optional);
std::string emit_snippet(const std::string& format, const Workspace& workspace, const BuildRecord& record);

struct PackageOptions {
    std::string kind;
    bool editable = false;
    EditablePlaces places;
    bool lists_requirements = false;  ///< Python's backend asks what it must install first
    Strings arguments;                ///< of the whole command
    std::string parts_folder;         ///< given by Python's backend, which finishes a package that has code of its own
    bool is_metadata_alone = false;   ///< that backend asks what a wheel will say of itself
    bool keeps_promise = false;       ///< it has asked that, and the wheel must agree
    std::optional<Strings> promised;  ///< the requirements in that answer, if it was given without a build
    /// `release` takes a crate's or a Julia package's part, and gives a wheel its variant's label.
    bool is_for_release = false;
    std::string label;

    [[nodiscard]] bool needs_build() const { return kind != "sdist" && !(is_metadata_alone && promised); }
};
/// Has `cudapack.backend` write a Python package that has code or metadata of its own. Returns at once for any other.
void hand_over_to_backend(const PackageOptions& package, const BuildOptions& options);
/// What that backend needs for the project, a line each.
std::string backend_requirements(const BuildOptions& options);
/// Those of a wheel, if they can be known without building it.
std::optional<Strings> requirements_in_advance(const Workspace& workspace, const BuildOptions& options,
                                               Observer& observer);
/// Returns the path of what it wrote; or JSON, if it left parts for the backend.
std::string write_package(const PackageOptions& package, const BuildRequest& request, const Workspace& workspace,
                          const BuildRecord& record);
/// A folder from which `import cudapack` works, and uses this program.
std::string python_path();
/// For that package, which so need not know what this program knows: `cudapack ask QUESTION ARGUMENT...`.
std::string answer_python(const std::string& question, const Strings& arguments);

void fetch_dependencies(const BuildOptions& options);

/// Narrows the build to the tests, or to one program, and refuses any other target.
void select_tests(BuildOptions& options);
void select_program(BuildOptions& options);
struct TestOptions {
    Strings arguments;
    bool sanitize = false;
    bool shows_output = false;  ///< of those that pass too
    bool json = false;
};
bool run_tests(const Workspace& workspace, const BuildOptions& build, const TestOptions& options);
std::string program_path(const Workspace& workspace, const std::string& target);

/// The files through which Cargo, Python or Julia builds the project.
FileSet glue_for(const std::string& ecosystem, const Project& project);
/// `database` is a compile_commands.json, or empty.
void init_project(const std::string& ecosystem, const std::string& database);
/// Writes a workflow for GitHub Actions that runs `release`.
void init_workflow();

struct InspectOptions {
    std::string file;
    Strings required;
    bool all_names = false;
    bool kernels = false;
    bool json = false;
};
bool inspect(const InspectOptions& options);

bool doctor(const BuildOptions& options);
void list_toolkits();
struct InstallOptions {
    std::string version;  ///< empty for that of the toolkit that is here
    Strings libraries;
    std::string glibc;  ///< empty for what the manifest says
};
void install_toolkit(InstallOptions options, const BuildOptions& build);

}  // namespace cudapack
