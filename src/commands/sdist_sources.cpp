#include "cudapack/commands/sdist_sources.hpp"

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/os/git.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {
namespace {

/// The manifest must still be valid, so even a test's sources go in, and those that this build left out.
Strings named_by_manifest(const Project& project) {
    Strings paths;
    for (const auto& generator : project.generators) append(paths, generator.inputs);
    for (const auto& target : project.targets) {
        append(paths, target.sources);
        append(paths, target.prebuilt);
        for (const auto& settings : target.file_settings) append(paths, settings.files);
    }
    return paths;
}

Strings read_by_build(const BuildRecord& record) {
    Strings paths;
    for (const auto& [seen, stamp] : record.files.present) {
        const bool is_read = seen.aspect == Aspect::content || seen.aspect == Aspect::identity;
        if (is_read && stamp.is_file()) paths.push_back(seen.path);
    }
    return paths;
}

Strings headers_near_sources(const Project& project) {
    Strings folders;
    for (const auto& target : project.targets) {
        append(folders, target.compile.include_dirs);
        for (const auto& source : target.sources) folders.push_back(parent_of(source));
        for (const auto& settings : target.file_settings) {
            append(folders, settings.compile.include_dirs);
            for (const auto& path : settings.files) folders.push_back(parent_of(path));
        }
    }
    sort_unique(folders);
    Strings headers;
    for (const auto& folder : folders) {
        if (folder.starts_with('/')) continue;
        for (const auto& path : files_below(folder, [&](const auto& /*inner*/) { return folder != "."; })) {
            if (has(Strings{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc"}, extension_of(path)))
                headers.push_back(path);
        }
    }
    return headers;
}

Strings readmes_and_licences() {
    Strings paths;
    for (const auto& entry : list_folder(".")) {
        if (!entry.is_folder && (entry.name.starts_with("README") || entry.name.starts_with("LICEN")))
            paths.push_back(entry.name);
    }
    return paths;
}

/// Nothing shows that the build needs these, so those that git ignores stay out.
std::set<std::string> possibly_needed(const Project& project) {
    Strings paths = headers_near_sources(project);
    append(paths, readmes_and_licences());
    for (const auto& generator : project.generators) append(paths, generator.found_in_folders);
    const Strings listed = ignored_by_git().value_or(Strings());
    const std::set<std::string> ignored(listed.begin(), listed.end());
    std::set<std::string> kept;
    for (const auto& path : paths) {
        if (file_name(path) == ".env" || file_name(path).starts_with(".env.")) continue;
        std::string part = normalized(path);
        while (part != "." && part != "/" && !ignored.contains(part)) part = parent_of(part);
        if (!ignored.contains(part)) kept.insert(normalized(path));
    }
    return kept;
}

}  // namespace

FileSet sdist_sources(const Project& project, const Workspace& workspace, const BuildRecord& record) {
    std::set<std::string> paths;
    for (const auto& path : read_by_build(record)) paths.insert(normalized(path));
    for (const auto& path : named_by_manifest(project)) paths.insert(normalized(path));
    for (const auto& generator : project.generators) {
        for (const auto& path : generator.found_in_folders) paths.erase(normalized(path));
    }
    for (const auto& target : project.targets) {
        for (const auto& source : target.sources) paths.insert(normalized(source));
    }
    paths.merge(possibly_needed(project));
    for (const char* name : {"pyproject.toml", "cudapack_backend.py"}) {
        if (stamp_of(name).is_file()) paths.insert(name);
    }

    const Strings outputs = published_files(workspace.packages_dir);
    FileSet sources;
    for (const auto& path : paths) {
        if (has(outputs, path) || is_within(path, private_folder(workspace.packages_dir)) || path.starts_with('/'))
            continue;
        if (path.starts_with("../"))
            throw failure("an sdist cannot hold " + path + ", which lies outside the project",
                          "move the manifest up, to a folder that holds all the sources");
        sources[path] = read_file(path);
    }
    return sources;
}

}  // namespace cudapack
