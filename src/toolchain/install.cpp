#include "cudapack/toolchain/install.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/os/terminal.hpp"
#include "cudapack/toolchain/installed.hpp"

namespace cudapack {
namespace {

struct Installation {
    Strings command;
    std::string root;  ///< of what is installed, below the folder that it is installed into
};

/// NVIDIA's wheels hold nvcc and the static runtime from CUDA 13 on.
std::optional<Installation> through_pip(const std::string& version, const Strings& libraries, const Platform& platform,
                                        const std::string& folder) {
    const std::string python = find_program("python3", env("PATH"));
    const int major = parse_version(version).at(0);
    if (major < 13 || python.empty() || !run_process({{python, "-m", "pip", "--version"}, whole_environment()}).ok())
        return std::nullopt;
    Strings extras = platform.is_cross() ? Strings{"cudart"} : Strings{"nvcc", "crt", "nvvm", "cudart", "cccl"};
    append(extras, libraries);
    Strings command = {python, "-m", "pip", "install", "--only-binary=:all:", "--target", folder};
    for (const char* tag : {"manylinux2014_", "manylinux_2_25_", "manylinux_2_27_", "manylinux_2_28_"}) {
        if (platform.is_cross()) append(command, {"--platform", tag + platform.machine});
    }
    command.push_back(fmt::format("cuda-toolkit[{}]=={}.*", join(extras, ","), version));
    return Installation{command, fmt::format("/nvidia/cu{}", major)};
}

std::optional<Installation> through_conda(const Strings& packages, const std::string& folder) {
    for (const char* name : {"micromamba", "mamba", "conda"}) {
        const std::string manager = find_program(name, env("PATH"));
        if (manager.empty()) continue;
        Strings command = {manager,     "create",     "--yes", "--prefix", folder, "--override-channels",
                           "--channel", "conda-forge"};
        append(command, packages);
        return Installation{command, ""};
    }
    return std::nullopt;
}

std::optional<Installation> cuda_through_conda(const std::string& version, const Strings& libraries,
                                               const Platform& platform, const std::string& folder) {
    Strings packages = {"cuda-version=" + version, "cuda-cudart-static"};
    // cuda-nvcc brings a GCC that it accepts, for systems whose own is too new.
    append(packages, platform.is_cross()
                         ? Strings{"cuda-cudart-dev", "cuda-driver-dev", "--platform", platform.conda_name()}
                         : Strings{"cuda-nvcc=" + version});
    for (const auto& library : libraries)
        packages.push_back(library == "nvrtc" ? "cuda-nvrtc-dev" : "lib" + library + "-dev");
    auto installation = through_conda(packages, folder);
    if (installation && platform.is_cross())
        installation->root = platform.machine == "aarch64" ? "/targets/sbsa-linux" : "/targets/x86_64-linux";
    return installation;
}

Descriptor lock_installs() {
    return lock_file(toolkits_folder() + "/.lock", [] { print_message("waiting for another install\n"); });
}

/// `sign` is a file that shows that it has worked.
void carry_out(const Installation& installation, const std::string& folder, const std::string& sign,
               const std::string& what) {
    remove_tree(folder);
    print_message(shell_join(installation.command) + "\n");
    const StatusLine status("downloading and installing " + what);
    if (run_process({installation.command, whole_environment(), false}).ok() &&
        stamp_of(folder + installation.root + sign).is_file())
        return;
    remove_tree(folder);
    throw failure(what + " could not be installed",
                  "see the package manager's message above; not every version exists");
}

/// It comes last, so that nothing that is half installed is ever found.
void make_visible(const std::string& root, const std::string& link) {
    make_symlink(relative_to(root, parent_of(link)), link);
}

}  // namespace

const Strings& installable_libraries() {
    static const Strings names = {"cublas", "cufft",     "curand", "cusolver", "cusparse",
                                  "npp",    "nvjitlink", "nvjpeg", "nvrtc"};
    return names;
}

std::string install_cuda(const std::string& version, const Strings& libraries, const Platform& platform) {
    std::string link = platform.is_cross() ? cross_runtime_folder(parse_version(version), platform)
                                           : path_join(toolkits_folder(), version);
    const std::string sign = platform.is_cross() ? "/lib/libcudart_static.a" : "/bin/nvcc";
    const Descriptor lock = lock_installs();
    // Each choice of libraries gets a folder of its own, named for them.
    Strings installed = split(between(real_path(link) + "/", "/.store/", "/"), "+");
    std::erase(installed, file_name(link));
    Strings all = installed;
    append(all, libraries);
    sort_unique(all);
    if (all == installed && stamp_of(link + sign).is_file()) return link;
    const std::string folder =
        toolkits_folder() + "/.store/" + file_name(link) + (all.empty() ? "" : "+") + join(all, "+");
    auto installation = through_pip(version, all, platform, folder);
    if (!installation) installation = cuda_through_conda(version, all, platform, folder);
    if (!installation) {
        throw failure("no package manager here can install CUDA " + version,
                      parse_version(version).at(0) < 13
                          ? "CUDA 12's compiler comes from conda-forge; install micromamba"
                          : "install pip or micromamba");
    }
    carry_out(*installation, folder, sign, "CUDA " + version);
    make_visible(folder + installation->root, link);
    return link;
}

std::string install_system_root(const Platform& platform) {
    const Descriptor lock = lock_installs();
    std::string compiler = system_root_compiler(platform);
    if (is_executable(compiler)) return compiler;
    const std::string version = system_root_version(platform);
    const std::string folder = toolkits_folder() + "/.store/glibc-" + file_name(system_root_folder(platform));
    // Every CUDA from 12.0 on takes GCC 12. conda-forge has no cross compiler that old, and CUDA 12.8 takes GCC 14.
    const std::string gcc = platform.is_cross() ? "<15" : "=12";
    const auto installation = through_conda(
        {"gxx_impl_" + platform.conda_name() + gcc, "sysroot_" + platform.conda_name() + "=" + version}, folder);
    if (!installation)
        throw failure("system roots come from conda-forge, and nothing here can install from it", "install micromamba");
    carry_out(*installation, folder, "/bin/" + file_name(compiler), "the system root for glibc " + version);
    // This compiler would put its own folder into the run path of all that it links.
    for (const auto& path : files_below(folder + "/lib/gcc")) {
        if (file_name(path) != "specs") continue;
        const std::string specs = read_file(path);
        const std::string rule(between(specs, "%{!static:-rpath ", "}"));
        write_file(path, replace_all(specs, "%{!static:-rpath " + rule + "}", ""));
    }
    make_visible(folder, system_root_folder(platform));
    return compiler;
}

}  // namespace cudapack
