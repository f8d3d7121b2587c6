#include "cudapack/toolchain/discover.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/glob.hpp"
#include "cudapack/toolchain/installed.hpp"
#include "cudapack/toolchain/probe.hpp"

namespace cudapack {
namespace {

/// Candidates in the order in which they are added, each program once.
class CandidateList {
  public:
    explicit CandidateList(FileTable& files) : files_(files) {}

    void add(const std::string& program, const std::string& origin) {
        const std::string path = program.empty() ? "" : locate_program(program, env("PATH"), files_);
        if (path.empty() || has(seen_, real_path(path))) return;
        seen_.push_back(real_path(path));
        // nvcc looks for its parts beside the name by which it is called, so a link to it does not work.
        const bool needs_resolving = file_name(seen_.back()) == "nvcc" && !stamp_of(path + ".profile").exists();
        list_.push_back({needs_resolving ? seen_.back() : path, origin});
    }

    /// The highest version first.
    void add_matches(const std::string& pattern, const std::string& origin) {
        if (!pattern.starts_with('/')) return;
        Strings paths = expand_glob(pattern, files_);
        std::sort(paths.begin(), paths.end(),
                  [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) > 0; });
        for (const auto& path : paths) add(path, origin);
    }

    std::vector<Candidate> only(const std::string& program, const std::string& origin) {
        add(program, origin);
        if (list_.empty())
            throw failure(origin + " names " + program + ", which is not a program", "correct it, or remove it");
        list_[0].is_binding = true;
        return list_;
    }

    [[nodiscard]] const std::vector<Candidate>& list() const { return list_; }

  private:
    FileTable& files_;
    Strings seen_;
    std::vector<Candidate> list_;
};

std::string below_variable(const std::string& variable, const std::string& relative) {
    return env(variable).empty() ? "" : path_join(env(variable), relative);
}

std::vector<Candidate> usual_hosts(const Platform& platform, const std::string& nvcc, CandidateList hosts) {
    hosts.add(platform.tool_prefix() + "g++", "PATH");
    for (int major = 16; major >= 8; --major) hosts.add(fmt::format("{}g++-{}", platform.tool_prefix(), major), "PATH");
    hosts.add(path_join(parent_of(nvcc), platform.conda_prefix() + "g++"), "beside nvcc");
    if (platform.is_cross()) {
        hosts.add(platform.conda_prefix() + "g++", "PATH");
        return hosts.list();
    }
    hosts.add("clang++", "PATH");
    for (int major = 22; major >= 11; --major) hosts.add(fmt::format("clang++-{}", major), "PATH");
    return hosts.list();
}

bool is_nvhpc(const std::string& program) { return file_name(program) == "nvc++" || file_name(program) == "nvc"; }

/// Why the toolkit refuses this compiler, or nothing.
std::string objection(const Toolkit& toolkit, const HostCompiler& host) {
    const int newest = host.is_clang ? toolkit.newest_clang : toolkit.newest_gcc;
    if (newest == 0 || host.version[0] <= newest) return {};
    return fmt::format("it is {0} {1}, and CUDA {2} takes {0} up to {3}", host.is_clang ? "Clang" : "GCC",
                       version_text(host.version), version_text(toolkit.version), newest);
}

std::string passed_over_text(const Toolchain& chain) {
    return chain.passed_over.empty() ? "" : "\n  " + join(chain.passed_over, "\n  ");
}

std::string debian_triple(const Platform& platform) { return replace_all(platform.triple(), "_", "-"); }

Error no_compiler(const Platform& platform) {
    if (needs_system_root(platform)) {
        return failure("there is no system root for glibc " + version_text(platform.glibc),
                       "`cudapack toolkit install" + install_options(platform) + "` brings one, with its compiler");
    }
    if (!platform.is_cross()) return failure("no C++ compiler was found, and nvcc needs one", "install g++");
    return failure("there is no " + platform.tool_prefix() + "g++, the compiler for " + platform.triple(),
                   fmt::format("install Debian's or Ubuntu's g++-{}, or conda-forge's gxx_{}", debian_triple(platform),
                               platform.conda_name()));
}

/// The candidates that run at all. Why the others do not goes into `passed_over`.
std::vector<HostCompiler> working_hosts(const std::vector<Candidate>& candidates, const ToolchainRequest& request,
                                        Toolchain& chain, const std::function<bool(const HostCompiler&)>& is_enough,
                                        FileTable& files) {
    std::vector<HostCompiler> hosts;
    for (const auto& candidate : candidates) {
        try {
            HostCompiler host = probe_host_compiler(candidate.path, request.host_flags, files);
            host.origin = candidate.origin;
            if (host.machine != request.platform.machine)
                throw failure("it compiles for " + host.machine + ", not for " + request.platform.machine);
            hosts.push_back(std::move(host));
            if (is_enough(hosts.back())) break;
        } catch (const Error& error) {
            append_new(chain.passed_over, {candidate.path + ": " + error.what()});
        }
    }
    return hosts;
}

/// Another compiler than the one that the user named, if it would do.
std::string advice_on_named_host(const Candidate& named, const std::string& nvcc, const ToolchainRequest& request,
                                 const std::function<bool(const HostCompiler&)>& fits, FileTable& files) {
    if (!named.is_binding) return {};
    Toolchain ignored;
    const auto others =
        working_hosts(usual_hosts(request.platform, nvcc, CandidateList(files)), request, ignored, fits, files);
    return others.empty() || !fits(others.back())
               ? ""
               : fmt::format("{} would do; name it in {}, or remove that", others.back().cxx, named.origin);
}

bool can_probe(const std::string& nvcc, const HostCompiler& host, const Platform& platform, FileTable& files) {
    try {
        probe_toolkit(nvcc, host.cxx, platform, files);
    } catch (const Error&) {
        return false;
    }
    return true;
}

Error no_working_host(const std::vector<Candidate>& hosts, const std::string& nvcc, ToolchainRequest request,
                      const Toolchain& chain, FileTable& files) {
    const auto any = [](const HostCompiler&) { return true; };
    std::string help = advice_on_named_host(hosts[0], nvcc, request, any, files);
    const Strings flags = std::exchange(request.host_flags, {});
    Toolchain ignored;
    if (!flags.empty() && !working_hosts(hosts, request, ignored, any, files).empty())
        help = "it works without `" + join(flags, " ") + "`; remove that, or name a `host-compiler` that takes it";
    if (help.empty() && contains(passed_over_text(chain), "cc1plus"))
        help = "that GCC lacks its C++ part; install the g++ of its version";
    return failure("no C++ compiler here works" + passed_over_text(chain), help);
}

OffloadCompiler choose_offload(const HostCompiler& host, const ToolchainRequest& request, FileTable& files) {
    CandidateList compilers(files);
    if (is_nvhpc(request.host_compiler))
        return probe_nvhpc(compilers.only(request.host_compiler, "`host-compiler`")[0].path, files);
    if (auto gcc = probe_gcc_offload(host, files)) return *gcc;
    compilers.add("nvc++", {});
    compilers.add_matches("/opt/nvidia/hpc_sdk/Linux_" + Platform::native_machine() + "/*/compilers/bin/nvc++", {});
    if (!compilers.list().empty() && request.host_compiler.empty()) return probe_nvhpc(compilers.list()[0].path, files);
    throw failure(host.cxx + " cannot offload to NVIDIA GPUs, so the directives would run on the CPU",
                  fmt::format("install gcc-{}-offload-nvptx, or set host-compiler = \"nvc++\"",
                              host.is_clang ? 12 : host.version[0]));
}

/// `chain` says why each toolkit was passed over.
Toolchain without_toolkit(Toolchain chain, const ToolchainRequest& request, FileTable& files) {
    // The architecture only chooses between files that ask for one.
    chain.toolkit = {.version = {0, 0}, .archs = {80}};
    const auto candidates = host_candidates(request, "/", files);
    if (candidates.empty()) throw no_compiler(request.platform);
    const auto hosts = working_hosts(
        candidates, request, chain, [](const HostCompiler&) { return true; }, files);
    if (hosts.empty()) throw no_working_host(candidates, "/", request, chain, files);
    chain.host = hosts[0];
    return chain;
}

}  // namespace

Strings discovery_environment() { return environment_of(discovery_variables()); }

Strings discovery_variables() {
    Strings names = {"CUDAPACK_NVCC", "CUDACXX",     "CUDA_HOME",     "CUDA_PATH",          "CONDA_PREFIX",
                     "VIRTUAL_ENV",   "CUDAHOSTCXX", "NVCC_CCBIN",    "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",
                     "PATH",          "HOME",        "CUDAPACK_HOME", "XDG_DATA_HOME",      "CXX",
                     "CXXFLAGS",      "CFLAGS",      "LDFLAGS"};
    append(names, compiler_variables());
    return names;
}

AmbientFlags ambient_nvcc_flags() {
    AmbientFlags ambient;
    for (const std::string variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
        const auto words = shell_split(env(variable));
        if (!words) throw usage_error(variable, "it holds shell syntax", "write plain flags");
        for (size_t i = 0; i < words->size(); ++i) {
            const std::string& word = (*words)[i];
            const size_t equals = word.find('=');
            if (!has(Strings{"-ccbin", "--compiler-bindir"}, word.substr(0, equals))) {
                (variable == "NVCC_PREPEND_FLAGS" ? ambient.before : ambient.after).push_back(word);
            } else if (equals != std::string::npos || i + 1 < words->size()) {
                ambient.host_compiler = equals != std::string::npos ? word.substr(equals + 1) : (*words)[++i];
            }
        }
    }
    return ambient;
}

AmbientCompiler ambient_cxx() {
    const Strings words = words_of_variable("CXX");
    const auto program = std::ranges::find_if(words, [](const std::string& word) {
        return !has(Strings{"ccache", "sccache", "distcc", "icecc"}, file_name(word));
    });
    if (program == words.end()) return {};
    return {*program, {program + 1, words.end()}};
}

std::vector<Candidate> toolkit_candidates(FileTable& files) {
    if (env("CUDAPACK_NVCC").empty()) return all_toolkit_candidates(files);
    return CandidateList(files).only(env("CUDAPACK_NVCC"), "CUDAPACK_NVCC");
}

std::vector<Candidate> all_toolkit_candidates(FileTable& files) {
    CandidateList toolkits(files);
    toolkits.add(env("CUDACXX"), "CUDACXX");
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
        toolkits.add(below_variable(variable, "bin/nvcc"), variable);
    for (const auto& folder : split(env("PATH"), ":")) toolkits.add(path_join(folder, "nvcc"), "PATH");
    toolkits.add(below_variable("CONDA_PREFIX", "bin/nvcc"), "the conda environment");

    const std::string in_wheel = "nvidia/cu*/bin/nvcc";
    const std::string python = locate_program("python3", env("PATH"), files);
    for (const auto& prefix :
         {env("VIRTUAL_ENV"), env("CONDA_PREFIX"), parent_of(parent_of(own_executable())), parent_of(parent_of(python)),
          below_variable("HOME", ".local"), std::string("/usr/local")}) {
        toolkits.add_matches(path_join(prefix, "lib/python3*/*-packages/" + in_wheel), "a pip package");
    }
    toolkits.add_matches(toolkits_folder() + "/*/bin/nvcc", "cudapack toolkit install");
    for (const char* pattern : {"/usr/local/cuda/bin/nvcc", "/opt/cuda/bin/nvcc", "/usr/local/cuda-*/bin/nvcc"}) {
        toolkits.add_matches(pattern, "NVIDIA's installer");
    }
    toolkits.add_matches("/opt/nvidia/hpc_sdk/Linux_" + Platform::native_machine() + "/*/cuda/*/bin/nvcc",
                         "the HPC SDK");
    return toolkits.list();
}

std::vector<Candidate> host_candidates(const ToolchainRequest& request, const std::string& nvcc, FileTable& files) {
    const Platform& platform = request.platform;
    CandidateList hosts(files);
    if (!request.host_compiler.empty() && !is_nvhpc(request.host_compiler))
        return hosts.only(request.host_compiler, "`host-compiler`");
    if (needs_system_root(platform)) {
        hosts.add(system_root_compiler(platform), "the system root for `glibc`");
        return hosts.list();
    }
    for (const char* variable : {"CUDAHOSTCXX", "NVCC_CCBIN"}) {
        // An environment sets these for its own machine, so for another they are only the first to be tried.
        if (!env(variable).empty() && !platform.is_cross()) return hosts.only(env(variable), variable);
        hosts.add(env(variable), variable);
    }
    hosts.add(ambient_nvcc_flags().host_compiler, "-ccbin in nvcc's variables");
    // It is set for all C++ code, and so may be newer than the toolkit accepts.
    hosts.add(ambient_cxx().program, "CXX");
    return usual_hosts(platform, nvcc, std::move(hosts));
}

Toolchain find_toolchain(const ToolchainRequest& request, FileTable& files) {
    const Platform& platform = request.platform;
    Toolchain chain{platform};
    std::string why = request.cuda.empty() ? "no CUDA compiler was found"
                                           : "no CUDA toolkit here meets `cuda = \"" + request.cuda + "\"`";
    std::string help = "`cudapack toolkit install VERSION` installs one without root; CUDAPACK_NVCC names one";
    const auto fits = [&](const HostCompiler& host) {
        return request.allow_unsupported || objection(chain.toolkit, host).empty();
    };
    for (const auto& candidate : toolkit_candidates(files)) {
        const auto candidates = host_candidates(request, candidate.path, files);
        if (candidates.empty()) throw no_compiler(platform);
        // nvcc says nothing of itself without a host compiler that runs.
        auto hosts = working_hosts(
            candidates, request, chain, [](const HostCompiler&) { return true; }, files);
        if (hosts.empty()) throw no_working_host(candidates, candidate.path, request, chain, files);
        bool is_wanted = request.cuda.empty();
        try {
            const auto version = nvcc_version(candidate.path, files);
            is_wanted = version[0] >= 12 && meets_requirement(version, request.cuda) == true;
            if (!is_wanted)
                throw failure("it is CUDA " + version_text(version) +
                              (version[0] < 12 ? ", and cudapack needs 12.0 or later" : ""));
            chain.toolkit = probe_toolkit(candidate.path, hosts[0].cxx, platform, files);
        } catch (const Error& error) {
            if (is_wanted) why = "no CUDA toolkit here works";
            if (is_wanted)
                help = "mend what it says, or take another: `cudapack toolkit install VERSION` needs no root";
            chain.passed_over.push_back(candidate.path + ": " + error.what());
            const auto suits_nvcc = [&](const HostCompiler& host) {
                return can_probe(candidate.path, host, platform, files);
            };
            if (const std::string other =
                    is_wanted ? advice_on_named_host(candidates[0], candidate.path, request, suits_nvcc, files) : "";
                !other.empty())
                throw failure("nvcc does not work with the host compiler " + hosts[0].cxx + passed_over_text(chain),
                              other);
            continue;
        }
        if (platform.is_cross() && chain.toolkit.library_dirs.empty()) {
            why = "no CUDA toolkit here has the runtime for " + platform.triple();
            help = fmt::format("`cudapack toolkit install {}.{}{}` brings it", chain.toolkit.version[0],
                               chain.toolkit.version[1], install_options(platform));
            chain.passed_over.push_back(candidate.path + ": it has only its own machine's");
            continue;
        }
        chain.toolkit.origin = candidate.origin;
        if (!fits(hosts[0])) hosts = working_hosts(candidates, request, chain, fits, files);
        for (const auto& host : hosts) {
            if (!fits(host)) chain.passed_over.push_back(host.cxx + ": " + objection(chain.toolkit, host));
        }
        if (!hosts.empty() && fits(hosts.back())) {
            chain.host = hosts.back();
            if (request.offload) chain.offload = choose_offload(chain.host, request, files);
            return chain;
        }
        why = "no host compiler here fits CUDA " + version_text(chain.toolkit.version);
        help = advice_on_named_host(candidates[0], candidate.path, request, fits, files);
        if (help.empty())
            help =
                fmt::format("install g++-{}{} or an older one, and name it in `host-compiler` if it is not on the PATH",
                            chain.toolkit.newest_gcc, platform.is_cross() ? "-" + debian_triple(platform) : "");
    }
    if (!request.needs_toolkit) return without_toolkit(std::move(chain), request, files);
    throw failure(why + passed_over_text(chain), help);
}

}  // namespace cudapack
