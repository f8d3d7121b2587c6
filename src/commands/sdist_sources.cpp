#include "cudapack/commands/sdist_sources.hpp"

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/commands/python_package.hpp"
#include "cudapack/commands/reached_files.hpp"
#include "cudapack/os/git.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {
namespace {

Strings files_in(const std::string& folder) {
    Strings paths;
    for (const auto& entry : list_folder(folder)) {
        if (!entry.is_folder) paths.push_back(path_join(folder, entry.name));
    }
    return paths;
}

Strings libraries_in_link_dirs(const PossibleInputs& inputs) {
    Strings paths;
    for (const auto& folder : inputs.link_dirs) append(paths, files_in(folder));
    std::erase_if(paths, std::not_fn(is_library_name));
    return paths;
}

/// What the manifest and the sources' own text name.
Strings certainly_needed(const Project& project, const PossibleInputs& inputs) {
    Strings paths = reached_files(inputs, inputs.sources);
    for (const auto& generator : project.generators) {
        for (const auto& path : generator.inputs) {
            if (!has(generator.found_in_folders, path)) paths.push_back(path);
        }
    }
    for (const auto& path : libraries_in_link_dirs(inputs)) {
        const auto names_it = [&](const std::string& link) { return matches_glob(link, library_name(path)); };
        if (std::ranges::any_of(inputs.links, names_it)) paths.push_back(path);
    }
    return paths;
}

/// A generated source may include any of them.
Strings headers_near_sources(const PossibleInputs& inputs) {
    const Strings extensions = split(".h .hh .hpp .hxx .cuh .inl .inc .def .tpp .ipp .tcc", " ");
    Strings folders = inputs.include_dirs;
    for (const auto& source : inputs.sources) folders.push_back(parent_of(source));
    sort_unique(folders);
    Strings headers;
    for (const auto& folder : folders) {
        if (folder.starts_with('/')) continue;
        for (const auto& path : files_below(folder, [&](const auto& /*inner*/) { return folder != "."; })) {
            if (has(extensions, extension_of(path))) headers.push_back(path);
        }
    }
    return headers;
}

Strings possibly_needed(const Project& project, const PossibleInputs& inputs) {
    Strings paths = headers_near_sources(inputs);
    append(paths, reached_files(inputs, inputs.guessed_sources));
    append(paths, libraries_in_link_dirs(inputs));
    for (const auto& generator : project.generators) append(paths, generator.found_in_folders);
    for (const auto& path : files_in(".")) {
        if (path.starts_with("README")) paths.push_back(path);
    }
    return paths;
}

/// Those in each folder that holds one of the files, or lies above one.
Strings licences_of(const std::set<std::string>& files) {
    std::set<std::string> folders = {"."};
    for (const auto& path : files) {
        for (std::string folder = parent_of(path); folders.insert(folder).second;) folder = parent_of(folder);
    }
    Strings licences;
    for (const auto& folder : folders) {
        for (const auto& entry : list_folder(folder)) {
            const auto starts_it = [&](const char* start) { return upper(entry.name).starts_with(start); };
            if (std::ranges::none_of(std::array{"LICENSE", "LICENCE", "COPYING", "NOTICE"}, starts_it)) continue;
            const std::string path = path_join(folder, entry.name);
            append(licences, entry.is_folder ? files_below(path) : Strings{path});
        }
    }
    return licences;
}

bool may_be_private(const std::string& path, const std::set<std::string>& ignored) {
    if (file_name(path) == ".env" || file_name(path).starts_with(".env.")) return true;
    std::string part = normalized(path);
    while (part != "." && part != "/" && !ignored.contains(part)) part = parent_of(part);
    return ignored.contains(part);
}

}  // namespace

Digest digest_of_sources(const Project& project, const Workspace& workspace) {
    const PossibleInputs inputs = read_possible_inputs(workspace.manifest, project);
    Strings paths = {workspace.manifest, "pyproject.toml"};
    append(paths, certainly_needed(project, inputs));
    append(paths, possibly_needed(project, inputs));
    if (const std::string folder = python_layout(project).folder; !folder.empty())
        append(paths, files_below(folder, [](const std::string& inner) { return file_name(inner) != "__pycache__"; }));
    Hasher hasher;
    for (const auto& path : paths) hasher.field(path, hash_file(path));
    return hasher.digest();
}

Strings sdist_sources(const Project& project, const Workspace& workspace) {
    const PossibleInputs inputs = read_possible_inputs(workspace.manifest, project);
    const Strings outputs = published_files(workspace.packages_dir);
    std::set<std::string> paths = {workspace.manifest};
    const auto add = [&](const std::string& given) {
        const std::string path = normalized(given);
        if (has(outputs, path) || is_within(path, private_folder(workspace.packages_dir)) || path.starts_with('/'))
            return;
        if (path.starts_with("../"))
            throw failure("an sdist cannot hold " + path + ", which lies outside the project",
                          "move the manifest up, to a folder that holds all the sources");
        if (stamp_of(path).is_file()) paths.insert(path);
    };
    std::ranges::for_each(certainly_needed(project, inputs), add);
    add("pyproject.toml");
    add("cudapack_backend.py");

    // Nothing shows that the build needs the rest, so what git ignores stays out.
    const Strings listed = ignored_by_git().value_or(Strings());
    const std::set<std::string> ignored(listed.begin(), listed.end());
    const auto add_unless_private = [&](const std::string& path) {
        if (!may_be_private(path, ignored)) add(path);
    };
    std::ranges::for_each(possibly_needed(project, inputs), add_unless_private);
    std::ranges::for_each(licences_of(paths), add_unless_private);
    return {paths.begin(), paths.end()};
}

}  // namespace cudapack
