#pragma once

// From a project, the command line and this machine's toolchains to units. What cannot be built is refused here,
// before anything compiles.

#include "cudapack/cache/store.hpp"
#include "cudapack/dependency/fetch.hpp"
#include "cudapack/model/unit.hpp"
#include "cudapack/os/file_table.hpp"

namespace cudapack {

/// What is asked for from outside the manifest.
struct BuildRequest {
    Strings targets;                        ///< empty for all of `kinds`
    std::vector<TargetKind> kinds;          ///< empty for every kind
    bool falls_back_to_extensions = false;  ///< if the project has no library and no module
    Strings archs;
    bool is_hurried = false;  ///< `--profile dev`
    bool is_debug = false;
    Platform platform;
    OutsideSettings settings;
    FetchOptions fetching;
};

/// Any other target uses a toolkit's headers and libraries if there is one, and builds without.
bool needs_toolkit(const Target& target, const Project& project);

Configuration configure(Project project, const BuildRequest& request, FileTable& files, Store& store);

/// The sources that may be able to instantiate a template, likeliest first. The compiler has the last word.
Strings instance_candidates(const Target& target, const ExportRule& rule, FileTable& files);

}  // namespace cudapack
