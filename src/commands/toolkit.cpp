#include <fmt/core.h>

#include "cudapack/commands/commands.hpp"
#include "cudapack/os/terminal.hpp"
#include "cudapack/toolchain/discover.hpp"
#include "cudapack/toolchain/install.hpp"
#include "cudapack/toolchain/installed.hpp"
#include "cudapack/toolchain/probe.hpp"

namespace cudapack {
namespace {

/// Of the toolkits that work, the preferred one first, as two numbers.
Strings versions_here() {
    FileTable files;
    Strings versions;
    for (const auto& candidate : toolkit_candidates(files)) {
        try {
            const auto version = nvcc_version(candidate.path, files);
            versions.push_back(version_text({version[0], version[1]}));
        } catch (const Error&) {
            continue;
        }
    }
    return versions;
}

Strings wanted_floors(const InstallOptions& options, const BuildOptions& build) {
    if (!options.glibc.empty() && !is_glibc_version(options.glibc))
        throw usage_error("--glibc", "`" + options.glibc + "` is not a glibc that CUDA runs on",
                          "write 2.28 for RHEL 8");
    if (!options.glibc.empty()) return {options.glibc};
    if (!has_manifest(build)) return {};
    Strings floors;
    FileTable files;
    try {
        for (const auto& target : read_project(enter_workspace(build), {.fetching = {.offline = true}}, files).targets)
            append_new(floors, {target.toolchain.glibc});
    } catch (const Error& error) {
        // Its sources may be still to come, and a toolkit does not need them.
        print_message(fmt::format("warning: the manifest's `glibc` is not known, since {}\n", error.what()));
    }
    std::erase(floors, "");
    return floors;
}

}  // namespace

void list_toolkits() {
    FileTable files;
    const auto candidates = toolkit_candidates(files);
    for (const auto& candidate : candidates) {
        try {
            fmt::print("{:<10} {}  ({})\n", version_text(nvcc_version(candidate.path, files)), candidate.path,
                       candidate.origin);
        } catch (const Error& error) {
            fmt::print("{:<10} {}  ({})\n", "broken", candidate.path, error.what());
        }
    }
    if (candidates.empty()) fmt::print(stderr, "no toolkit was found; `cudapack toolkit install 13.0` installs one\n");
}

void install_toolkit(InstallOptions options, const BuildOptions& build) {
    const Platform& platform = build.request.platform;
    const Strings here = versions_here();
    const bool is_named = !options.version.empty();
    if (!is_named && here.empty())
        throw usage_error({}, "there is no toolkit here, so name a version", "as in `cudapack toolkit install 13.0`");
    if (!is_named) options.version = here[0];
    const auto parts = parse_version(options.version);
    if (parts.size() != 2 || version_text(parts) != options.version || parts[0] < 12) {
        throw usage_error({}, "`" + options.version + "` is not a CUDA version that cudapack can use",
                          "give two numbers from 12.0 on, such as 12.8 or 13.0");
    }
    const Strings floors = wanted_floors(options, build);
    // Any copy of the compiler serves another platform. Libraries' headers come with this machine's own.
    const bool only_adds = !is_named || platform.is_cross() || !options.glibc.empty();
    if (!only_adds || !has(here, options.version) || !options.libraries.empty())
        fmt::print("{}/bin/nvcc\n", install_cuda(options.version, options.libraries, {}));
    if (platform.is_cross()) fmt::print("{}/lib\n", install_cuda(options.version, options.libraries, platform));
    for (const auto& glibc : floors) {
        const Platform old{platform.machine, parse_version(glibc)};
        if (needs_system_root(old)) fmt::print("{}\n", install_system_root(old));
    }
}

}  // namespace cudapack
