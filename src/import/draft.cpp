#include "cudapack/import/draft.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/driver/source_roles.hpp"
#include "cudapack/import/common_settings.hpp"
#include "cudapack/import/manifest_text.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

std::vector<ImportedFile*> pointers_to(ImportedFiles& files) {
    std::vector<ImportedFile*> pointers;
    for (auto& file : files) pointers.push_back(&file);
    return pointers;
}

struct Targets {
    ImportedFiles library;
    std::map<std::string, ImportedFiles> programs;
};

Targets sort_into_targets(const std::string& name, ImportedBuild& build) {
    std::map<std::string, size_t> mains;  // by owner
    std::set<std::string> with_main;
    for (const auto& file : build.files) {
        if (!defines_main(read_file(file.path))) continue;
        ++mains[file.owner];
        with_main.insert(file.path);
    }
    Targets targets;
    for (const auto& file : build.files) {
        // Make does not show its targets, so there a program is one file.
        const bool is_owned = !file.owner.empty() && mains.contains(file.owner);
        std::string program = is_owned ? file.owner : with_main.contains(file.path) ? stem_of(file.path) : "";
        if (!is_identifier(replace_all(program, "-", "_")) && !program.empty())
            program = "program_" + to_identifier(program);
        ImportedFiles& files =
            program.empty() ? targets.library : targets.programs[program == name ? program + "-main" : program];
        const auto same = std::ranges::find(files, file.path, &ImportedFile::path);
        if (same == files.end()) {
            files.push_back(file);
        } else if (assignments(same->settings) != assignments(file.settings)) {
            append_new(build.not_carried,
                       {file.path + ": it is compiled more than once, with other flags; the first way is kept"});
        }
    }
    // A program gets the library's objects, and must not have them twice.
    for (auto& [program, files] : targets.programs) {
        std::erase_if(files, [&](const ImportedFile& file) {
            const auto same = std::ranges::find(targets.library, file.path, &ImportedFile::path);
            if (same == targets.library.end()) return false;
            if (assignments(same->settings) != assignments(file.settings))
                append_new(
                    build.not_carried,
                    {file.path + ": a program compiles it with other flags than the library; it gets the library's"});
            return true;
        });
    }
    return targets;
}

bool is_in_build_folder(const std::string& path, FileTable& disk) {
    for (std::string folder = path; folder != "." && folder != "/"; folder = parent_of(folder)) {
        if (is_generated_folder(folder, disk) || disk.exists(folder + "/meson-private")) return true;
    }
    return false;
}

bool may_hold_headers(const std::string& build_folder) {
    return std::ranges::any_of(files_below(build_folder), [](const auto& path) {
        const std::string extension = extension_of(path);
        return !contains(path, "CMakeFiles/") && matches_glob(".*[hic]*", extension) && extension != ".cmake" &&
               extension != ".ninja";
    });
}

/// Files that the other build wrote are used where they lie, until a generator makes them.
void note_generated(ImportedBuild& build) {
    FileTable disk;
    Strings paths;
    for (auto& file : build.files) {
        // Meson names its own folders in every command.
        std::erase_if(file.settings["include-dirs"], [&](const auto& folder) {
            return is_in_build_folder(folder, disk) && !may_hold_headers(folder);
        });
        append_new(paths, file.settings["include-dirs"]);
        paths.push_back(file.path);
    }
    std::erase_if(paths, [&](const std::string& path) { return !is_in_build_folder(path, disk); });
    if (!paths.empty())
        build.not_carried.push_back(
            join(paths, ", ") +
            ": the other build made these, and they are used where they lie; a [[generate]] can make them");
}

bool has_c_interface(const ImportedFiles& files) {
    return std::ranges::any_of(files, [](const ImportedFile& file) {
        Strings near = {file.path};
        for (const auto& folder :
             file.settings.contains("include-dirs") ? file.settings.at("include-dirs") : Strings()) {
            for (const auto& entry : folder.starts_with('/') ? std::vector<FolderEntry>() : list_folder(folder))
                near.push_back(path_join(folder, entry.name));
        }
        return file.language == Language::c || std::ranges::any_of(near, [](const auto& path) {
                   return contains(try_read_file(path).value_or(""), "extern \"C\"");
               });
    });
}

/// That of the other build's library with the most CUDA sources, since programs ask for its file by name.
std::string choose_library_name(const OuterProject& project, ImportedBuild& build) {
    std::map<std::string, size_t> counts;
    for (const auto& file : build.files) counts[file.owner] += file.language == Language::cuda ? 1 : 0;
    for (const auto& file : build.files) {
        if (defines_main(read_file(file.path))) counts.erase(file.owner);
    }
    counts.erase("");
    if (counts.empty()) return project.library;
    const std::string& owner = std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; })->first;
    std::string name = library_name_for(owner);
    if (name != owner)
        build.not_carried.push_back(fmt::format("the name {}: it becomes part of C symbols, so it is {}", owner, name));
    return name;
}

}  // namespace

std::string draft_manifest(const OuterProject& project, ImportedBuild& build) {
    const std::string name = choose_library_name(project, build);
    note_generated(build);
    if (std::ranges::count(build.files, Language::cuda, &ImportedFile::language) == 0)
        build.not_carried.emplace_back(
            "the CUDA sources: the database has none, as with CMake's old cuda_add_library; add them to `sources`");
    if (std::ranges::count(build.files, Language::c, &ImportedFile::language) > 0)
        build.not_carried.emplace_back(
            "C without -fexceptions: cudapack adds it, so that exceptions can pass through C code");
    Targets targets = sort_into_targets(name, build);
    const bool is_internal = !targets.programs.empty() && !targets.library.empty() && !has_c_interface(targets.library);
    std::vector<ImportedFile*> all = pointers_to(targets.library);
    for (auto& program : targets.programs) append(all, pointers_to(program.second));
    std::string text = package_text(project);
    KeyedValues common = take_common(
        all, {"archs", "std", "rdc", "lto", "cudart", "include-dirs", "defines", "nvcc-flags", "host-flags"});
    add_flags_for_all_files(build, common);
    std::erase(common["std"], Target().compile.standard);
    std::string shared = lines_of(common);
    if (!targets.programs.empty() && !shared.empty()) text += "\n[build]\n" + std::exchange(shared, {});
    // A program starts from its library's settings, so what is the library's alone stays in the tables of its files.
    if (!targets.library.empty()) {
        text += "\n[library." + name + "]\n" + (is_internal ? "kind = [\"internal\"]\n" : "") +
                sources_text(targets.library) + shared;
    }
    for (auto& [program, files] : targets.programs) {
        Strings keys = {"std", "defines", "nvcc-flags", "host-flags"};
        // A target's folders come after those of [build], and these must come before.
        if (common["include-dirs"].empty()) keys.emplace_back("include-dirs");
        const KeyedValues own = take_common(pointers_to(files), keys);
        const bool is_test = contains(lower(program), "test") || files.at(0).path.starts_with("test");
        text += fmt::format("\n[{}.{}]\n{}{}{}", is_test ? "test" : "program", program, sources_text(files),
                            targets.library.empty() ? "" : "deps = [" + string_literal(name) + "]\n", lines_of(own));
    }
    if (is_internal)
        build.not_carried.push_back(
            "the library's exports: it has no extern \"C\" function, so it is internal; to ship it, remove `kind` and "
            "list `exports`");
    build.not_carried.emplace_back(
        "the links: the database does not show them; the toolkit's libraries are found by themselves, and others go in "
        "`links`");
    return text;
}

}  // namespace cudapack
