#pragma once

#include "cudapack/configure/configure.hpp"

namespace cudapack {

/// What `build`, `emit` and `package` take.
struct BuildOptions {
    std::string manifest;
    std::string out_dir;
    BuildRequest request;
    std::string profile;         ///< empty for the default
    unsigned jobs = 0;           ///< zero for one a processor
    unsigned memory_shares = 1;  ///< how many builds run at once, among which the free memory is divided
    bool plain_nvcc = false;
    bool no_cache = false;
    std::string launcher;
    unsigned launcher_jobs = 16;
    std::string remote_cache;
    bool remote_write = false;
    bool is_for_cargo = false;
    std::string package;  ///< the kind that is to be written, if any
};

/// Where a build reads and writes.
struct Workspace {
    std::string root;      ///< the manifest's folder, absolute
    std::string manifest;  ///< its file name
    std::string out_dir;   ///< relative to the root if it lies inside, so that commands are the same in every checkout
    std::string work_dir;
    bool debug = false;
    /// The output folder that the user knows. It is `out_dir`, unless the build has stepped aside for an editable
    /// install.
    std::string packages_dir;

    [[nodiscard]] std::string absolute_out_dir() const;
    [[nodiscard]] std::string absolute(const std::string& path) const;
};

/// From `--target`, or from Cargo.
Platform platform_named(const std::string& triple, const std::string& where);

/// Whether there is one where `enter_workspace` would look.
bool has_manifest(const BuildOptions& options);
/// Finds the manifest, and makes its folder the current one.
Workspace enter_workspace(const BuildOptions& options);
/// The same project, built in another folder or with another profile.
Workspace with_output(Workspace workspace, const std::string& out_dir, const BuildOptions& options);
/// Fetches the dependencies that its text names.
Project read_project(const Workspace& workspace, const BuildRequest& request, FileTable& files);

}  // namespace cudapack
