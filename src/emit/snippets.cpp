#include "cudapack/emit/snippets.hpp"

#include <fmt/core.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/tools/elf_link.hpp"

namespace cudapack {
namespace {

/// The libraries' own files, and what must be linked after them.
std::pair<Strings, LinkNeeds> link_inputs(const std::vector<Artifact>& artifacts, const std::string& out_dir,
                                          const std::string& format) {
    std::pair<Strings, LinkNeeds> inputs = {{}, combined_needs(artifacts)};
    for (const auto& artifact : artifacts) {
        if (!artifact.is_library()) continue;
        const bool is_static = artifact.files.contains("static");
        inputs.first.push_back(path_join(out_dir, artifact.files.at(is_static ? "static" : "shared")));
        if (!is_static) append_new(inputs.second.run_path, {path_join(out_dir, "lib")});
    }
    if (inputs.first.empty())
        throw usage_error({}, "`emit " + format + "` links a library, and none of these targets is one",
                          "load a module through its binding");
    return inputs;
}

std::string cargo_line(std::string_view key, const std::string& value) {
    if (value.find_first_of("\r\n") != std::string::npos)
        throw failure("Cargo cannot take the line break in " + string_literal(value), "rename it");
    return fmt::format("cargo:{}={}\n", key, value);
}

std::string cargo_archive_lines(const std::string& name, const CargoPlaces& places) {
    // Whole, since GNU ld does not go back to an archive when the plain names later ask for something in it.
    const std::string text = cargo_line("rustc-link-search", "native=" + places.prefixed_dir) +
                             cargo_line("rustc-link-lib", "static:+whole-archive=" + prefixed_library(name));
    const std::string plain_names = plain_names_library(name);
    // rustc puts what it takes for a shared library after all the crates, and the linker takes an archive for it.
    switch (places.use) {
        case CrateUse::dependency: return text + cargo_line("rustc-link-lib", "dylib=" + plain_names);
        case CrateUse::archive: return text + cargo_line("rustc-link-lib", "static=" + plain_names);
        default:
            return text +
                   cargo_line("rustc-link-arg", path_join(places.prefixed_dir, Platform::archive_name(plain_names)));
    }
}

std::string json_list(const Strings& items) {
    Strings quoted;
    for (const auto& item : items) quoted.push_back(string_literal(item));
    return "[" + join(quoted, ", ") + "]";
}

}  // namespace

LinkNeeds combined_needs(const std::vector<Artifact>& artifacts) {
    LinkNeeds all;
    for (const auto& artifact : artifacts) {
        for (const auto& library : artifact.link.libraries) {
            std::erase_if(all.libraries, [&](const auto& known) {
                return known.name == library.name && known.soname == library.soname;
            });
            all.libraries.push_back(library);
        }
        append_new(all.run_path, artifact.link.run_path);
    }
    return all;
}

Strings cfg_names(const std::vector<Target>& targets) {
    Strings names;
    for (const auto& target : targets) {
        names.push_back("cudapack_" + target.name);
        for (const auto& provided : target.provides) names.push_back(provided.first);
    }
    return names;
}

std::string rust_module_name(const Artifact& artifact) {
    return artifact.group.empty() ? artifact.name : artifact.group;
}

std::map<std::string, std::string> rust_variables(const Artifact& artifact) {
    const std::string module = rust_module_name(artifact);
    std::map<std::string, std::string> variables = {{upper(module) + "_BINDINGS", rust_bindings_path(module)}};
    for (const auto& [role, path] : artifact.files) {
        if (path.starts_with("modules/")) variables[upper(artifact.name + "_" + to_identifier(role))] = path;
    }
    return variables;
}

std::string cargo_runtime_folder(const std::string& out_dir) { return out_dir + "/.cudapack/runtime"; }

std::string cargo_snippet_without_artifacts(const Strings& cfgs, const std::string& warning, const CargoWatch& watch) {
    std::string text = warning.empty() ? "" : cargo_line("warning", warning);
    for (const auto& name : cfgs) text += cargo_line("rustc-check-cfg", "cfg(" + name + ")");
    for (const auto& path : watch.paths) text += cargo_line("rerun-if-changed", path);
    for (const auto& variable : watch.variables) text += cargo_line("rerun-if-env-changed", variable);
    return text;
}

std::string cargo_snippet(const std::vector<Artifact>& artifacts, const CargoPlaces& places, const CargoWatch& watch) {
    const std::string& out_dir = places.out_dir;
    std::string text;
    const auto say = [&](std::string_view key, const std::string& value) { text += cargo_line(key, value); };
    Strings names;
    LinkNeeds needs = combined_needs(artifacts);
    for (const auto& artifact : artifacts) {
        std::map<std::string, bool> cfgs = artifact.provides;
        cfgs["cudapack_" + rust_module_name(artifact)] = true;
        for (const auto& [name, holds] : cfgs) {
            if (has(names, name) && !artifact.group.empty()) continue;
            names.push_back(name);
            if (holds) say("rustc-cfg", name);
        }
        const bool is_static = artifact.files.contains("static");
        if (is_static && artifact.sealed) {
            text += cargo_archive_lines(artifact.cargo_name(), places);
        } else if (is_static) {
            say("rustc-link-lib", "static=" + artifact.name);
        } else if (artifact.is_library()) {
            say("rustc-link-search", "native=" + places.prefixed_dir);
            say("rustc-link-lib", "static:+whole-archive=" + claim_library(artifact.cargo_name()));
            say("rustc-link-lib", "dylib=" + artifact.name);
            append_new(needs.run_path, {out_dir + "/lib"});
        }
        for (const auto& [variable, path] : rust_variables(artifact)) {
            const bool is_prefixed = is_static && artifact.sealed;
            const std::string file =
                is_prefixed ? path_join(places.prefixed_dir, file_name(path)) : path_join(out_dir, path);
            const std::string line = cargo_line("rustc-env", variable + "=" + file);
            // A group's modules all name the one file that holds them.
            if (!contains(text, line)) text += line;
        }
    }
    if (!needs.libraries.empty()) say("rustc-link-search", "native=" + out_dir + "/lib");
    for (const auto& folder : library_folders(needs)) say("rustc-link-search", "native=" + folder);
    if (!needs.run_path.empty()) say("rustc-link-search", "native=" + cargo_runtime_folder(out_dir));
    for (const auto& library : needs.libraries) {
        say("rustc-link-lib",
            needs_file_name(library) ? "dylib:+verbatim=" + file_name(library.path) : "dylib=" + library.name);
    }
    for (const auto& argument : consumer_arguments({{}, needs.run_path})) say("rustc-link-arg", argument);
    say("include", out_dir + "/include");
    say("root", places.root);
    if (!needs.run_path.empty()) say("rpath", join(needs.run_path, ":"));
    return text + cargo_snippet_without_artifacts(names, {}, watch);
}

std::string setuptools_snippet(const std::vector<Artifact>& artifacts, const std::string& out_dir) {
    const auto [files, needs] = link_inputs(artifacts, out_dir, "setuptools");
    Strings libraries;
    for (const auto& library : needs.libraries) libraries.push_back(linker_name(library));
    const std::vector<std::pair<std::string, Strings>> keywords = {
        {"include_dirs", {out_dir + "/include"}}, {"extra_objects", files},
        {"library_dirs", library_folders(needs)}, {"libraries", libraries},
        {"runtime_library_dirs", needs.run_path}, {"depends", files}};
    Strings lines;
    for (const auto& [keyword, items] : keywords)
        lines.push_back(fmt::format("  \"{}\": {}", keyword, json_list(items)));
    return "{\n" + join(lines, ",\n") + "\n}\n";
}

std::string python_snippet(const std::vector<Artifact>& artifacts, const std::string& out_dir) {
    Strings lines;
    for (const auto& artifact : artifacts) {
        if (artifact.is_library() && !artifact.files.contains("shared"))
            throw usage_error({}, "Python loads a shared object, and `" + artifact.name + "` builds none",
                              "add \"shared\" to its `kind`");
        Strings loaded;
        for (const auto& [role, path] : artifact.files) {
            if (role == "shared" || path.starts_with("modules/")) loaded.push_back(path_join(out_dir, path));
        }
        for (const auto& helper : helper_libraries(artifact)) loaded.push_back(helper.path);
        const bool is_main = artifacts.size() == 1 ||
                             (artifact.group.empty() && artifact.name == replace_all(artifact.package, "-", "_"));
        const bool uses_torch = std::ranges::any_of(
            artifact.link.libraries, [](const NeededLibrary& library) { return library.name == "torch"; });
        const std::string file = artifact.files.at(artifact.is_extension() ? "extension" : "python");
        lines.push_back(fmt::format(R"(  "{}": {{"bindings": {}, "loads": {}, "uses_torch": {}, "is_main": {}}})",
                                    artifact.name, string_literal(path_join(out_dir, file)), json_list(loaded),
                                    uses_torch, is_main));
    }
    return "{\n" + join(lines, ",\n") + "\n}\n";
}

std::string julia_snippet(const std::vector<Artifact>& artifacts, const std::string& out_dir) {
    std::string text;
    for (const auto& artifact : artifacts) {
        if (artifact.is_library() && !artifact.files.contains("shared")) {
            throw usage_error({}, "Julia loads a shared object, and `" + artifact.name + "` builds none",
                              "add \"shared\" to its `kind`");
        }
        for (const auto& [role, path] : artifact.files) {
            if (role != "shared" && !path.starts_with("modules/")) continue;
            text += fmt::format("const {} = {}\n",
                                role == "shared" ? "lib" + artifact.name : artifact.name + "_" + to_identifier(role),
                                julia_literal(path_join(out_dir, path)));
        }
    }
    return text;
}

std::string flags_snippet(const std::vector<Artifact>& artifacts, const std::string& out_dir) {
    const auto [files, needs] = link_inputs(artifacts, out_dir, "flags");
    Strings arguments = {include_argument(out_dir + "/include")};
    append(arguments, files);
    append(arguments, consumer_arguments(needs));
    return shell_join(arguments) + "\n";
}

}  // namespace cudapack
