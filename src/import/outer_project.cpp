#include "cudapack/import/outer_project.hpp"

#include <fmt/core.h>
#include "cudapack/base/path.hpp"
#include "cudapack/manifest/document.hpp"
#include "cudapack/model/platform.hpp"
#include "cudapack/model/project.hpp"
#include "cudapack/model/toolchain.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

/// The text at a dotted path of keys, or nothing.
std::string toml_text(const std::string& file, const std::string& keys) {
    Value document;
    try {
        document = parse_document(try_read_file(file).value_or(""), file);
    } catch (const Error&) {
        return {};  // the other tool may read a newer TOML, and a name can be had elsewhere
    }
    const Value* value = &document;
    for (const auto& key : split(keys, ".")) value = value == nullptr ? nullptr : value->find(key);
    return value == nullptr ? "" : value->text;
}

Strings notes_on_unreadable_files() {
    Strings notes;
    for (const std::string file : {"pyproject.toml", "Cargo.toml", "Project.toml"}) {
        try {
            parse_document(try_read_file(file).value_or(""), file);
        } catch (const Error& error) {
            notes.push_back(fmt::format("took no name or version from {}: {}", error.where, error.what()));
        }
    }
    return notes;
}

OuterProject crate_project() {
    OuterProject project{toml_text("Cargo.toml", "package.name"), toml_text("Cargo.toml", "package.version")};
    // The crate's code may link the archive by the name that cc-rs gave it.
    if (const auto calls = read_build_script(ScriptLanguage::rust).calls_of("compile"); calls.size() == 1) {
        const std::string archive = BuildScript::argument(calls[0], "");
        project.library = archive.starts_with("lib") && archive.ends_with(".a") ? library_name(archive) : archive;
    }
    if (toml_text("Cargo.toml", "package.version.workspace") != "true") return project;
    for (const auto& folder : upwards_from(current_folder())) {
        if (!project.version.empty()) break;
        project.version = toml_text(path_join(folder, "Cargo.toml"), "workspace.package.version");
    }
    return project;
}

OuterProject python_project() {
    for (const std::string table : {"project", "tool.poetry"}) {
        const std::string name = toml_text("pyproject.toml", table + ".name");
        if (!name.empty()) return {name, toml_text("pyproject.toml", table + ".version")};
    }
    const auto calls = read_build_script(ScriptLanguage::python).calls_of("setup");
    if (calls.empty()) return {};
    return {BuildScript::argument(calls.back(), "name"), BuildScript::argument(calls.back(), "version")};
}

OuterProject julia_project() { return {julia_package_name(), toml_text("Project.toml", "version")}; }

OuterProject cmake_project() {
    const BuildScript script = read_build_script(ScriptLanguage::cmake);
    OuterProject project;
    for (const auto& call : script.calls_of("project")) {
        const Strings words = BuildScript::strings_in(call);
        const auto version = std::ranges::find(words, "VERSION");
        if (!words.empty()) project.name = words[0];
        if (words.end() - version > 1) project.version = *(version + 1);
    }
    const auto libraries = script.calls_of("*add_library");
    for (const auto& call : libraries) {
        const Strings words = BuildScript::strings_in(call);
        const bool has_cuda = std::ranges::any_of(words, [](const auto& word) { return word.ends_with(".cu"); });
        if (project.library.empty() && !words.empty() && (has_cuda || libraries.size() == 1))
            project.library = words[0];
    }
    if (contains(project.name, "$")) project.name.clear();
    if (contains(project.library, "$")) project.library.clear();
    if (project.name.empty()) project.name = project.library;
    return project;
}

}  // namespace

std::string julia_package_name() { return toml_text("Project.toml", "name"); }

BuildScript read_build_script(ScriptLanguage language) {
    const Strings files = {"setup.py", "build.rs", "CMakeLists.txt"};
    return {try_read_file(files.at(static_cast<size_t>(language))).value_or(""), language};
}

std::string library_name_for(const std::string& name) {
    std::string valid = to_identifier(name).substr(0, 60);
    if (valid.starts_with('_')) valid.insert(0, "kernels");
    if (hides_system_library(valid)) valid.insert(0, "kernels_");
    while (valid.ends_with('_')) valid.pop_back();
    return valid;
}

OuterProject read_outer_project(const std::string& ecosystem) {
    std::vector<std::pair<std::string, OuterProject>> found = {
        {"python", python_project()}, {"cargo", crate_project()}, {"julia", julia_project()}, {"", cmake_project()}};
    std::stable_partition(found.begin(), found.end(),
                          [&](const auto& one) { return !ecosystem.empty() && one.first == ecosystem; });
    std::erase_if(found, [](const auto& one) { return one.second.name.empty(); });
    OuterProject project = found.empty() ? OuterProject{lower(file_name(current_folder()))} : found[0].second;

    const std::string valid = library_name_for(project.name);
    // A package's name may have hyphens, and its users know it by them.
    if (found.empty() || replace_all(project.name, "-", "_") != valid) project.name = valid;
    project.library = project.library.empty() ? valid : library_name_for(project.library);
    const std::vector<int> numbers = parse_version(project.version);
    if (numbers.size() != 3 || version_text(numbers) != project.version) project.version.clear();
    project.notes = notes_on_unreadable_files();
    return project;
}

}  // namespace cudapack
