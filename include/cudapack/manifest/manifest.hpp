#pragma once

#include "cudapack/model/project.hpp"
#include "cudapack/os/file_table.hpp"

namespace cudapack {

/// The manifest in `folder` or the nearest folder above it.
std::string find_manifest(const std::string& folder);

/// What a manifest's text may stand for.
struct ManifestContext {
    OutsideSettings settings;
    std::string out_dir = "cudapack-out";
    /// The folder of a dependency that the manifest names as `${NAME}`.
    std::function<std::string(const Dependency&)> locate = [](const Dependency& dependency) {
        return dependency.address;
    };
};

/// Reads and checks the manifest `file` in the current folder, and expands its globs.
Project read_manifest(const std::string& file, FileTable& files, const ManifestContext& context = {});
/// The package, the dependencies, and the targets' names and kinds. It needs no source, and fetches nothing.
Project read_outline(const std::string& file, FileTable& files, const OutsideSettings& settings = {});
Strings option_names(const std::string& file);

/// "library" and the other tables of targets.
const Strings& target_sections();
/// The keys that `[build]` or one of those may have.
Strings manifest_keys(std::string_view section);

}  // namespace cudapack
