#include "cudapack/release/builder.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/commands/requirements.hpp"
#include "cudapack/model/description.hpp"
#include "cudapack/os/archive.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/release/checks.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {
namespace {

bool uses_python_packages(const Project& project) {
    return !project.generators.empty() ||
           std::ranges::count(project.dependencies, Dependency::Source::python, &Dependency::source) != 0;
}

Strings archs_built(const Project& project, const std::string& out_dir) {
    Strings archs;
    for (const auto& target : project.targets) {
        const auto description = try_read_file(path_join(out_dir, target.name + ".json"));
        if (description && needs_toolkit(target, project)) append_new(archs, parse_artifact(*description).archs);
    }
    return archs;
}

}  // namespace

ReleaseBuilder::ReleaseBuilder(const Workspace& workspace, const JobPool& pool, Strings common_arguments, Say say)
    : workspace_(workspace), pool_(pool), common_arguments_(std::move(common_arguments)), say_(std::move(say)) {}

std::string ReleaseBuilder::folder_of(const ReleaseBuild& build) const {
    return private_folder(workspace_.absolute_out_dir()) + "/variants/" + build.platform.machine + "-" +
           build.variant.label();
}

std::unique_ptr<PythonEnvironment> ReleaseBuilder::python_for(const ReleaseBuild& build) const {
    const PythonLayout layout = python_layout(build.project);
    const bool is_for_python = build.kind == "wheel" || build.kind == "sdist";
    const bool needs_hatchling = is_for_python && layout.uses_our_backend && layout.is_mixed();
    Strings requirements;
    if (build.kind != "sdist" && (build.has_extension() || uses_python_packages(build.project))) {
        requirements = layout.build_requirements;
        std::erase_if(requirements, [](const auto& requirement) { return required_name(requirement) == "cudapack"; });
        append(requirements, build.variant.requirements);
    }
    if (needs_hatchling) requirements.emplace_back(hatchling_requirement);
    if (requirements.empty() && !build.has_extension()) return nullptr;
    auto python = std::make_unique<PythonEnvironment>(folder_of(build) + "/python", build, say_);
    python->install(requirements, build.variant.index);
    return python;
}

std::string ReleaseBuilder::run_package(const ReleaseBuild& build, const std::string& root, const std::string& out_dir,
                                        const Strings& variables) const {
    Command command{{own_executable(), "package", build.kind, "--for-release", "--manifest",
                     path_join(root, workspace_.manifest), "--out-dir", out_dir, "--target", build.platform.triple()},
                    whole_environment()};
    if (build.kind == "wheel" && !build.variant.name.empty())
        command.argv.push_back("--label=" + build.variant.label());
    for (const auto& assignment : build.variant.assignments) command.argv.push_back("--set=" + assignment);
    for (const auto& arch : build.variant.archs) command.argv.push_back("--arch=" + arch);
    append(command.argv, common_arguments_);
    append(command.environment, variables);
    remove_tree(out_dir + "/dist");
    if (!pool_.run_build(std::move(command))) throw failure("it does not build");
    return out_dir + "/dist/" + list_folder(out_dir + "/dist").at(0).name;
}

void ReleaseBuilder::repeat_from_sdist(const ReleaseBuild& build, const Strings& variables) {
    if (sdist_.empty() || build.platform.is_cross() || std::exchange(has_built_from_sdist_, true)) return;
    say_("building the " + build.name() + " again from the sdist");
    const TemporaryFolder unpacked;
    unpack_archive(sdist_, unpacked.path());
    const std::string root = path_join(unpacked.path(), list_folder(unpacked.path()).at(0).name);
    try {
        static_cast<void>(run_package(build, root, root + "/cudapack-out", variables));
    } catch (const Error&) {
        throw failure(
            "it builds here, and not from the sdist",
            "a file that it reads is not in the sdist; name it in the `inputs` of a generator, or in an #include");
    }
}

FileSet ReleaseBuilder::make(const ReleaseBuild& build) {
    Strings variables = provide_toolkit(build, say_);
    const auto python = python_for(build);
    if (python) append(variables, python->variables());
    const std::string out_dir = folder_of(build) + "/out";
    const std::string package = run_package(build, workspace_.root, out_dir, variables);
    repeat_from_sdist(build, variables);
    say_("checking the " + build.name());
    check_binaries(package, build, archs_built(build.project, out_dir));
    if (build.kind != "wheel") return {{build.place(), read_file(package)}};
    if (!build.platform.is_cross()) {
        say_("installing " + file_name(package) + " in a new environment, and importing it");
        check_wheel_loads(package, build, say_);
    }
    return {{path_join(build.place(), file_name(package)), read_file(package)}};
}

FileSet ReleaseBuilder::make_sdist(const ReleaseBuild& build) {
    const auto python = python_for(build);
    const std::string package =
        run_package(build, workspace_.root, folder_of(build) + "/sdist", python ? python->variables() : Strings());
    sdist_ = read_file(package);
    return {{file_name(package), sdist_}};
}

}  // namespace cudapack
