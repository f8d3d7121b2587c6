#include "cudapack/commands/sdist_sources.hpp"

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/commands/python_package.hpp"
#include "cudapack/commands/reached_files.hpp"
#include "cudapack/commands/shipped_files.hpp"
#include "cudapack/manifest/document.hpp"
#include "cudapack/manifest/sources.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/glob.hpp"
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
    Strings folders = inputs.include_dirs;
    for (const auto& source : inputs.sources) folders.push_back(parent_of(source));
    sort_unique(folders);
    Strings headers;
    for (const auto& folder : folders) {
        if (folder.starts_with('/')) continue;
        for (const auto& path : files_below(folder, [&](const auto& /*inner*/) { return folder != "."; })) {
            if (is_header_name(path)) headers.push_back(path);
        }
    }
    return headers;
}

Strings possibly_needed(const Project& project, const PossibleInputs& inputs) {
    Strings paths = headers_near_sources(inputs);
    PossibleInputs guesses = inputs;
    guesses.defines.insert(inputs.guessed_defines.begin(), inputs.guessed_defines.end());
    if (!inputs.guessed_defines.empty()) append(guesses.guessed_sources, inputs.sources);
    append(paths, reached_files(guesses, guesses.guessed_sources));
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
        for (auto& folder : upwards_from(parent_of(path))) folders.insert(std::move(folder));
    }
    Strings licences;
    for (const auto& folder : folders) append(licences, licences_in(folder));
    return licences;
}

void check_folders_have_files(const Project& project) {
    for (const auto& dependency : project.dependencies) {
        const std::string folder = normalized(dependency.address);
        if (dependency.source != Dependency::Source::path || folder.starts_with('/') || is_within(folder, ".."))
            continue;
        if (list_folder(folder).empty())
            throw failure("an sdist must hold `" + dependency.name + "`, and " + folder + " has no files",
                          path_help(path_join(folder, "include")), dependency.where);
    }
}

Strings files_without_caches(const std::string& folder) {
    return files_below(folder, [](const std::string& inner) { return file_name(inner) != "__pycache__"; });
}

/// Hatchling's settings name what goes into a wheel by paths and patterns, in their values and in their keys.
void add_files_named_in(const Value& settings, Strings& paths) {
    if (settings.key == "exclude") return;
    for (const auto& item : settings.items) add_files_named_in(item, paths);
    FileTable files;
    for (const auto& text : {settings.key, settings.text}) {
        const std::string path = normalized("./" + text);
        // A table's own key, such as `build`, is no path.
        if (path == "." || !settings.items.empty() || is_generated_folder(path, files)) continue;
        append(paths, stamp_of(path).is_folder() ? files_without_caches(path) : expand_glob(path, files));
    }
}

Strings packaged_python_files(const Project& project) {
    const std::string folder = python_layout(project).folder;
    Strings paths = folder.empty() ? Strings() : files_without_caches(folder);
    const Value settings = parse_document(try_read_file("pyproject.toml").value_or(""), "pyproject.toml");
    if (const Value* tools = settings.find("tool"); tools != nullptr && tools->find("hatch") != nullptr)
        add_files_named_in(*tools->find("hatch"), paths);
    return paths;
}

}  // namespace

Digest digest_of_sources(const Project& project, const Workspace& workspace) {
    const PossibleInputs inputs = read_possible_inputs(workspace.manifest);
    Strings paths = {workspace.manifest, "pyproject.toml", "Cargo.toml"};
    append(paths, certainly_needed(project, inputs));
    append(paths, possibly_needed(project, inputs));
    append(paths, packaged_python_files(project));
    append(paths, licences_in("."));
    Hasher hasher;
    for (const auto& path : paths) hasher.field(path, hash_file(path));
    for (const auto& name : project.variables) hasher.field(name, env(name));
    return hasher.digest();
}

Strings sdist_sources(const Project& project, const Workspace& workspace, const std::optional<Strings>& ignored) {
    const PossibleInputs inputs = read_possible_inputs(workspace.manifest);
    check_folders_have_files(project);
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
    std::ranges::for_each(without_private_files(possibly_needed(project, inputs), ignored), add);
    std::ranges::for_each(without_private_files(licences_of(paths), ignored), add);
    return {paths.begin(), paths.end()};
}

}  // namespace cudapack
