#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/configure/configure.hpp"
#include "cudapack/diagnose/compatibility.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/toolchain/discover.hpp"
#include "cudapack/toolchain/driver.hpp"

namespace cudapack {
namespace {

void report(std::string_view title, const std::string& text) { fmt::print("{:<15}{}\n", title, text); }

/// Builds a small library with cudapack itself, so that every tool of a real build is tried.
bool probe_builds(const Toolchain& chain) {
    const TemporaryFolder folder;
    write_file(folder.path() + "/probe.cu",
               "#include <cmath>\n#include <vector>\n__global__ void kernel(float* x) { *x = sinf(*x); }\n"
               "void probe(float* x) { kernel<<<1, 1>>>(x); }\n");
    write_file(folder.path() + "/cudapack.toml",
               "[package]\nname = \"probe\"\n[library.probe]\nsources = [\"probe.cu\"]\nrdc = true\n");
    Strings environment = whole_environment();
    append(environment, {"CUDAPACK_NVCC=" + chain.toolkit.nvcc, "CUDAHOSTCXX=" + chain.host.cxx});
    const ProcessResult result = run_process({{own_executable(), "build", "--quiet", "--no-cache", "--manifest",
                                               folder.path(), "--arch", Arch{chain.toolkit.archs.at(0)}.name()},
                                              environment});
    report("probe", result.ok() ? "a small library builds" : "a small library does not build:\n" + result.output);
    return result.ok();
}

bool report_toolchain(const Toolchain& chain) {
    report("toolkit", fmt::format("CUDA {} at {}, from {}", version_text(chain.toolkit.version), chain.toolkit.nvcc,
                                  chain.toolkit.origin));
    report("libraries", join(chain.toolkit.library_dirs, ", "));
    report("host compiler",
           fmt::format("{} {} at {}, from {}; this toolkit takes GCC up to {} and Clang up to {}",
                       chain.host.is_clang ? "Clang" : "GCC", version_text(chain.host.version), chain.host.cxx,
                       chain.host.origin, chain.toolkit.newest_gcc, chain.toolkit.newest_clang));
    if (!chain.offload.cxx.empty()) report("offloading", chain.offload.cxx + " " + version_text(chain.offload.version));
    for (const auto& other : chain.passed_over) report("passed over", other);
    return probe_builds(chain);
}

}  // namespace

bool doctor(const BuildOptions& options) {
    const Driver driver = query_driver();
    report("driver",
           driver.cuda_version.empty() ? driver.problem : "supports CUDA " + version_text(driver.cuda_version));
    for (const auto& gpu : driver.gpus) report("GPU", fmt::format("{} (sm_{})", gpu.name, gpu.capability));
    if (driver.gpus.empty()) report("GPU", "none; building needs none");
    report("cache", user_cache_folder());

    FileTable files;
    Store no_cache({}, [](const std::string&) {});
    std::map<std::string, Configured> targets;
    if (has_manifest(options)) {
        const Workspace workspace = enter_workspace(options);
        targets = configure(read_project(workspace, options.request, files), options.request, files, no_cache).targets;
    } else {
        Configured& plain = targets["a default build"];
        plain.chain = find_toolchain({}, files);
        plain.archs = with_ptx_fallback(default_archs(plain.chain.toolkit.archs));
    }

    bool healthy = true;
    std::set<Digest> reported;
    for (const auto& [name, configured] : targets) {
        if (reported.insert(configured.tools).second) healthy = report_toolchain(configured.chain) && healthy;
        const auto& version = configured.chain.toolkit.version;
        report("target", fmt::format("{}: {}; needs driver {} or later", name, join(arch_names(configured.archs), " "),
                                     driver_for({version[0], 0})));
        for (const auto& gpu : driver.gpus) {
            const Prospect prospect = prospect_of(configured.archs, version, gpu.capability, driver.cuda_version);
            report("", prospect.runs ? "runs on " + gpu.name + " " + prospect.why
                                     : "will NOT run on " + gpu.name + ": " + prospect.why);
            healthy = healthy && prospect.runs;
        }
        const std::vector<int> release = {version[0], version[1]};
        if (configured.target.link.late_link && !driver.gpus.empty() && driver.cuda_version < release) {
            report("",
                   "a late link will NOT work: the driver does it, and must be " + driver_for(release) + " or later");
            healthy = false;
        }
    }
    return healthy;
}

}  // namespace cudapack
