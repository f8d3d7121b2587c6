#include "cudapack/release/environments.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/commands/python_package.hpp"
#include "cudapack/commands/requirements.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/model/nvidia.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/toolchain/discover.hpp"
#include "cudapack/toolchain/install.hpp"
#include "cudapack/toolchain/installed.hpp"
#include "cudapack/toolchain/probe.hpp"

namespace cudapack {
namespace {

constexpr const char* default_toolkit = "13.0";

/// As `toolkit install --with` names them.
Strings libraries_to_install(const Project& project) {
    Strings libraries;
    for (const auto& target : project.targets) {
        for (const auto& name : nvidia_libraries_named_by(target)) {
            const std::string& wheel = find_nvidia_library(name)->wheel;
            libraries.push_back(wheel.substr(wheel.rfind('-') + 1));
        }
        // PyTorch's own headers include theirs.
        const auto is_torch = [&](const std::string& name) { return project.find_package(name)->address == "torch"; };
        if (std::ranges::any_of(target.packages, is_torch)) append(libraries, {"cublas", "cusolver", "cusparse"});
        FileTable files;
        if (sources_mention(target, target.compile.include_dirs, {"curand"}, files)) libraries.emplace_back("curand");
    }
    std::erase_if(libraries, [](const auto& name) { return !has(installable_libraries(), name); });
    sort_unique(libraries);
    return libraries;
}

bool suits(const std::vector<int>& version, const ReleaseBuild& build) {
    return meets_requirement(version, build.variant.cuda) == true &&
           std::ranges::all_of(build.project.targets, [&](const Target& target) {
               return meets_requirement(version, target.toolchain.cuda) == true;
           });
}

struct FoundToolkit {
    std::string nvcc;
    std::string version;
};

std::optional<FoundToolkit> find_toolkit_for(const ReleaseBuild& build) {
    FileTable files;
    for (const auto& candidate :
         build.variant.cuda.empty() ? toolkit_candidates(files) : all_toolkit_candidates(files)) {
        try {
            const std::vector<int> version = nvcc_version(candidate.path, files);
            if (version[0] >= 12 && suits(version, build))
                return FoundToolkit{candidate.path, version_text({version[0], version[1]})};
        } catch (const Error&) {
            continue;
        }
    }
    return std::nullopt;
}

std::string provide_uv(const Say& say) {
    const std::string folder = user_data_folder() + "/uv";
    if (std::string uv = find_program("uv", env("PATH") + ":" + folder + "/bin"); !uv.empty()) return uv;
    const std::string python = find_program("python3", env("PATH"));
    say("installing uv into " + folder);
    const Descriptor lock = lock_file(folder + ".lock");
    const ProcessResult result = run_process(
        {{python, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary=:all:", "--target", folder, "uv"},
         whole_environment()});
    if (!result.ok())
        throw failure("a release gets its Pythons through uv, which pip could not install\n" + result.output,
                      "put uv on the PATH");
    return folder + "/bin/uv";
}

}  // namespace

Strings provide_toolkit(const ReleaseBuild& build, const Say& say) {
    const auto& targets = build.project.targets;
    for (const auto& target : targets) {
        const Platform old{build.platform.machine, parse_version(target.toolchain.glibc)};
        if (!needs_system_root(old) || !target.toolchain.host_compiler.empty() ||
            is_executable(system_root_compiler(old)))
            continue;
        say("installing a system root for glibc " + target.toolchain.glibc);
        install_system_root(old);
    }
    const auto needs_one = [&](const Target& target) { return needs_toolkit(target, build.project); };
    if (build.variant.cuda.empty() && std::ranges::none_of(targets, needs_one)) return {};

    auto found = find_toolkit_for(build);
    const std::string version = found                        ? found->version
                                : build.variant.cuda.empty() ? default_toolkit
                                                             : build.variant.cuda;
    if (!found && !suits(parse_version(version), build)) {
        throw usage_error(build.variant.where, "the manifest's `cuda` rules out CUDA " + version,
                          "give the variant a `cuda` that it allows");
    }
    const Strings libraries = libraries_to_install(build.project);
    if (!found) say("installing CUDA " + version);
    // One that cudapack has installed before may still lack a library.
    if (!found || is_within(real_path(found->nvcc), real_path(toolkits_folder())))
        found = {install_cuda(version, libraries, {}) + "/bin/nvcc", version};
    if (build.platform.is_cross()) install_cuda(version, libraries, build.platform);
    // Without a `cuda`, a framework may have the last word.
    if (build.variant.cuda.empty()) return {};
    return {"CUDAPACK_NVCC=" + found->nvcc};
}

PythonEnvironment::PythonEnvironment(const std::string& folder, const ReleaseBuild& build, const Say& say)
    : folder_(absolute_path(folder)), uv_(provide_uv(say)) {
    Strings arguments = {"venv", "--no-project", folder_.path()};
    const std::string& version = build.python;
    const std::string allowed = python_layout(build.project).pythons;
    // A bare 3.14 would also match a free-threaded build.
    if (!version.empty()) arguments.push_back("--python=cpython@" + version + (version.ends_with('t') ? "" : "+gil"));
    if (version.empty() && !allowed.empty()) arguments.push_back("--python=" + allowed);
    run_uv(arguments, "provide Python " + (version.empty() ? allowed : version));
    // Objects hold the paths of a framework's headers. With one path for every Python, what does not read Python's own
    // headers is compiled only once.
    const std::string library = folder_.path() + "/lib/" + list_folder(folder_.path() + "/lib").at(0).name;
    make_symlink(library + "/site-packages", folder_.path() + "/site-packages");
}

void PythonEnvironment::run_uv(const Strings& arguments, const std::string& purpose) const {
    Strings argv = {uv_, "--quiet"};
    append(argv, arguments);
    const ProcessResult result = run_process({argv, whole_environment()});
    if (!result.ok()) throw failure("uv could not " + std::string(trim(purpose)) + "\n" + result.output);
}

void PythonEnvironment::install(const Strings& requirements, const std::string& index) const {
    if (requirements.empty()) return;
    Strings arguments = {"pip", "install", "--python", python()};
    if (!index.empty()) arguments.push_back("--index=" + index);
    arguments.emplace_back("--");
    append(arguments, requirements);
    run_uv(arguments, "install " + listed(requirements));
}

Strings PythonEnvironment::variables() const {
    return {"CUDAPACK_PYTHON=" + python(), "PYTHONPATH=" + folder_.path() + "/site-packages"};
}

}  // namespace cudapack
