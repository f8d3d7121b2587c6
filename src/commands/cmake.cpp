#include "cudapack/commands/cmake.hpp"

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/exec/depfile.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/steps/output_folder.hpp"
#include "cudapack/tools/elf_link.hpp"

namespace cudapack {
namespace {

constexpr std::string_view cmake_package_file = "cudapackConfig.cmake";

/// Ninja and Make watch a folder for its own entries alone, so every place where a new header would count can be named.
Strings paths_for_cmake(const Workspace& workspace, const BuildRecord& record) {
    Strings paths = watched_paths(workspace, record);
    for (const auto& entry : record.files.absent_by_folder) {
        const std::string folder = workspace.absolute(entry.first);
        if (stamp_of(folder).is_folder() && !is_within(folder, workspace.absolute_out_dir())) paths.push_back(folder);
    }
    // CMake shortens `link/..` as text, which would name another file.
    for (auto& path : paths) {
        if (contains(path, "/../") || path.ends_with("/..")) path = real_path(path);
    }
    sort_unique(paths);
    return paths;
}

}  // namespace

std::string cmake_path() {
    const std::string_view text = embedded_files().at("cmake/" + std::string(cmake_package_file));
    std::string installed = parent_of(parent_of(own_executable())) + "/share/cmake/cudapack";
    if (try_read_file(path_join(installed, cmake_package_file)) == text) return installed;
    std::string folder = writable_cache_folder() + "/cmake/" + hash_bytes(own_executable()).hex().substr(0, 16);
    update_file(path_join(folder, cmake_package_file), text);
    make_symlink(own_executable(), folder + "/cudapack");
    return folder;
}

std::string targets_for_cmake(const BuildOptions& options) {
    FileTable files;
    const Workspace workspace = enter_workspace(options);
    std::string text = "manifest " + workspace.absolute(workspace.manifest) + "\n";
    const Project project = read_project(workspace, options.request, files);
    // With `each`, the files in these folders decide which targets there are.
    if (std::ranges::any_of(project.targets, [](const Target& target) { return !target.group.empty(); })) {
        for (const auto& folder : listed_folders(files)) text += "folder " + workspace.absolute(folder) + "\n";
    }
    for (const Target& target : project.targets) {
        if (!target.has_bindings()) continue;
        Strings words = {kind_name(target.kind), target.name, target.header_name(),
                         target.group.empty() ? target.name : target.group};
        if (target.kind == TargetKind::module) {
            // Without `formats`, only the build can tell whether there is PTX.
            append(words, target.formats.empty() ? Strings{"fatbin", "perhaps-ptx"} : target.formats);
        } else {
            if (target.makes_static) words.emplace_back("static");
            if (target.makes_shared) words.emplace_back("shared");
        }
        text += join(words, " ") + "\n";
    }
    return text;
}

void write_files_for_cmake(const Workspace& workspace, const BuildRecord& record,
                           const std::vector<Artifact>& artifacts) {
    const std::string folder = private_folder(workspace.absolute_out_dir()) + "/cmake";
    for (const auto& artifact : artifacts)
        update_file(path_join(folder, artifact.name + ".link"), response_file(linker_arguments(artifact.link)));

    Strings paths = paths_for_cmake(workspace, record);
    // The stamp is newer than an edit made during the build. A file that is missing makes the next build run anyway.
    // CMake's Makefiles never forget a dependency, so that file is there whenever it is not needed.
    const std::string trigger = folder + "/always-rerun";
    // Neither Ninja nor Make can watch a variable.
    if (!record.is_complete || record.has_options_from_variables ||
        FileSnapshot(record.files).refresh() == FileSnapshot::Freshness::changed) {
        remove_file(trigger);
        paths.push_back(trigger);
    } else {
        update_file(trigger, "");
    }
    write_file(folder + "/stamp.d", format_depfile(paths, folder + "/stamp"));
    write_file(folder + "/stamp", "");
}

}  // namespace cudapack
