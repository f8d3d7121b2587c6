#pragma once

#include "cudapack/commands/workspace.hpp"
#include "cudapack/exec/events.hpp"
#include "cudapack/model/api.hpp"
#include "cudapack/os/file_table.hpp"

namespace cudapack {

/// Thrown once the failed tools' output has been shown.
struct BuildFailed {};

/// What a successful build leaves behind. While its files hold, the next build has nothing to do.
struct BuildRecord {
    Digest invocation;
    Strings targets;
    Strings described;     ///< those of them that have a NAME.json
    Strings absent_cfgs;   ///< Rust's names for the targets that `when` leaves out, and for their `provides`
    Strings artifacts;     ///< the archives, shared objects, module files and programs
    Strings glob_folders;  ///< where a new source would be picked up
    FileSnapshot files;
    Strings variables;   ///< that the manifest's options look at
    Digest environment;  ///< of their values
    bool has_options_from_variables = false;
    bool is_complete = true;  ///< whether `files` is all that the build depends on

    void fields(auto& io) {
        io(invocation, targets, described, absent_cfgs, artifacts, glob_folders, files, variables, environment,
           has_options_from_variables);
    }
};

BuildRecord build(const Workspace& workspace, const BuildOptions& options, Observer& observer);

/// Finds the toolchains and the packages that a build would use, and compiles nothing.
Configuration configure_alone(const Workspace& workspace, const BuildOptions& options, Observer& observer);

/// Writes compile_commands.json, and compiles nothing.
void prepare_for_editors(const Workspace& workspace, const BuildOptions& options, Observer& observer);

/// The commands of a build, as shell or JSON. Open questions are settled by compiling in a temporary folder.
std::string dry_run(const Workspace& workspace, const BuildOptions& options, bool stages, bool json,
                    Observer& observer);

/// The libraries and modules, and with `extensions_too` those.
std::vector<Artifact> read_artifacts(const Workspace& workspace, const BuildRecord& record,
                                     bool extensions_too = false);

/// For another build tool: the files that the build read, and the folders in which a new source would be picked up.
Strings watched_paths(const Workspace& workspace, const BuildRecord& record);

/// After the manifest has been read, these are the folders that its globs looked into.
Strings listed_folders(const FileTable& files);

}  // namespace cudapack
