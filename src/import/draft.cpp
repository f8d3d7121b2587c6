#include "cudapack/import/draft.hpp"

#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

using Files = std::vector<ImportedFile>;

constexpr size_t widest_line = 120;

bool defines_main(const ImportedFile& file) {
    const std::string text = read_file(file.path);
    const Tokens tokens = code_tokens(text);
    for (size_t i = 1; i + 1 < tokens.size(); ++i) {
        const bool follows_type = tokens[i - 1].is("int") || tokens[i - 1].is("auto");
        if (follows_type && tokens[i].is("main") && tokens[i + 1].is("(")) return true;
    }
    return false;
}

/// The broadest pattern for a file that takes in little else, so that new files are picked up as well.
std::string pattern_for(const std::string& path, const std::set<std::string>& wanted, const std::set<std::string>& open,
                        FileTable& disk) {
    std::string best = path;
    size_t best_gain = 1;
    Strings patterns = {path_join(parent_of(path), "*" + extension_of(path))};
    const std::string stem = stem_of(path);
    for (size_t end = stem.find_first_of("-_"); end != std::string::npos; end = stem.find_first_of("-_", end + 1))
        patterns.push_back(path_join(parent_of(path), stem.substr(0, end + 1) + "*" + extension_of(path)));
    for (std::string folder = parent_of(path); folder != "." && !folder.starts_with('/'); folder = parent_of(folder))
        patterns.push_back(folder + "/**/*" + extension_of(path));
    for (const auto& pattern : path.starts_with('/') ? Strings() : patterns) {
        const Strings matches = expand_glob(pattern, disk);
        const auto taken =
            static_cast<size_t>(std::ranges::count_if(matches, [&](const auto& one) { return open.contains(one); }));
        const auto others =
            static_cast<size_t>(std::ranges::count_if(matches, [&](const auto& one) { return !wanted.contains(one); }));
        if (!has(matches, path) || taken <= 3 * others + best_gain) continue;
        best = pattern;
        best_gain = taken - 3 * others;
    }
    return best;
}

Strings patterns_for(const std::set<std::string>& wanted) {
    FileTable disk;
    Strings patterns;
    Strings exclusions;
    for (std::set<std::string> open = wanted; !open.empty();) {
        const std::string path = *open.begin();
        patterns.push_back(pattern_for(path, wanted, open, disk));
        open.erase(path);
        for (const auto& match : patterns.back() == path ? Strings() : expand_glob(patterns.back(), disk)) {
            open.erase(match);
            if (!wanted.contains(match)) append_new(exclusions, {"!" + match});
        }
    }
    append(patterns, exclusions);
    return patterns;
}

Strings quoted(const Strings& texts) {
    Strings literals;
    for (const auto& text : texts) literals.push_back(string_literal(text));
    return literals;
}

std::string define_text(const std::string& define) {
    if (!contains(define, "=")) return define + " = false";
    const std::string value = define.substr(define.find('=') + 1);
    const bool is_number = std::to_string(parse_integer(value).value_or(0)) == value;
    return define.substr(0, define.find('=')) + " = " + (is_number ? value : string_literal(value));
}

/// PTX for the highest plain architecture comes by itself.
Strings tidy_archs(Strings names) {
    std::optional<Arch> highest;
    for (const auto& name : names) {
        if (const auto arch = parse_arch(name); arch && !arch->ptx && arch->suffix == 0)
            highest = std::max(highest, arch);
    }
    if (highest) std::erase(names, highest->as_ptx().name());
    return names;
}

/// A flag and its value share an entry, if the manifest would read that back as the same words.
Strings as_entries(const Strings& flags) {
    Strings entries;
    for (const auto& flag : flags) {
        const Strings words = split(flag, "\n");
        const Strings one_entry = {join(words, " ")};
        append(entries, words_of_entries(Tool::compiler, one_entry) == words ? one_entry : words);
    }
    return entries;
}

std::string value_text(const std::string& key, Strings values) {
    if (key == "std" || key == "language") return string_literal(values[0]);
    if (key == "rdc" || key == "lto" || key == "cudart") return values[0];
    if (key == "defines") {
        std::ranges::transform(values, values.begin(), define_text);
        return "{ " + join(values, ", ") + " }";
    }
    if (key == "archs") values = tidy_archs(values);
    return "[" + join(quoted(as_entries(values)), ", ") + "]";
}

Strings assignments(const KeyedValues& settings) {
    Strings lines;
    for (const std::string key :
         {"language", "archs", "std", "rdc", "lto", "cudart", "include-dirs", "defines", "nvcc-flags", "host-flags"}) {
        if (settings.contains(key) && !settings.at(key).empty())
            lines.push_back(fmt::format("{} = {}", key, value_text(key, settings.at(key))));
    }
    return lines;
}

bool applies(const std::string& key, const ImportedFile& file) {
    if (key == "std") return file.language != Language::c;
    return file.language == Language::cuda || has(Strings{"include-dirs", "defines", "host-flags"}, key);
}

using Lists = std::vector<Strings*>;

bool all_have_one(const Lists& lists) {
    return !lists.empty() && std::ranges::none_of(lists, [](const Strings* list) { return list->empty(); });
}

/// A file's flags come after the target's, so only those with which every list starts can move there.
Strings take_common_start(const Lists& lists) {
    Strings shared;
    const auto starts_alike = [&](const Strings* list) { return list->front() == lists[0]->front(); };
    while (all_have_one(lists) && std::ranges::all_of(lists, starts_alike)) {
        shared.push_back(lists[0]->front());
        for (Strings* list : lists) list->erase(list->begin());
    }
    return shared;
}

/// A file's folders come before the target's.
Strings take_common_end(const Lists& lists) {
    for (Strings* list : lists) std::ranges::reverse(*list);
    Strings shared = take_common_start(lists);
    for (Strings* list : lists) std::ranges::reverse(*list);
    std::ranges::reverse(shared);
    return shared;
}

/// For the keys whose order does not matter.
Strings take_common_values(const std::string& key, const Lists& lists) {
    Strings shared;
    for (const Strings* list : lists) append_new(shared, *list);
    // A file that has none left goes by the level above, which a value here would replace.
    if (key == "archs" && all_have_one(lists)) {
        for (Strings* list : lists) {
            if (list->size() == shared.size()) list->clear();
        }
        return shared;
    }
    const auto users_of = [&](const std::string& value) {
        return static_cast<size_t>(
            std::ranges::count_if(lists, [&](const Strings* list) { return has(*list, value); }));
    };
    if (key == "std" && all_have_one(lists)) {
        shared = {std::ranges::max(shared, {}, users_of)};
    } else if (!has(Strings{"rdc", "lto", "cudart"}, key)) {
        std::erase_if(shared, [&](const auto& value) { return users_of(value) < lists.size(); });
    }
    for (Strings* list : lists) std::erase_if(*list, [&](const auto& value) { return has(shared, value); });
    return shared;
}

/// Takes from the files what all of them share, and what only a whole target can have.
KeyedValues take_common(const std::vector<ImportedFile*>& files, const Strings& keys) {
    KeyedValues common;
    for (const auto& key : keys) {
        Lists lists;
        for (ImportedFile* file : files) {
            if (applies(key, *file)) lists.push_back(&file->settings[key]);
        }
        if (key == "include-dirs") {
            common[key] = take_common_end(lists);
        } else if (key == "nvcc-flags" || key == "host-flags") {
            common[key] = take_common_start(lists);
        } else {
            common[key] = take_common_values(key, lists);
        }
    }
    return common;
}

void add_flags_for_all_files(ImportedBuild& build, KeyedValues& common) {
    for (const std::string key : {"nvcc-flags", "host-flags"}) {
        Strings flags;
        for (auto& file : build.files) append_new(flags, file.for_all_files[key]);
        for (const auto& flag : flags) {
            const auto lacks_it = [&](ImportedFile& file) { return !has(file.for_all_files[key], flag); };
            if (std::ranges::any_of(build.files, lacks_it))
                build.not_carried.push_back(replace_all(flag, "\n", " ") +
                                            ": it cannot differ by file, so all files get it");
        }
        append(common[key], flags);
    }
}

std::vector<ImportedFile*> pointers_to(Files& files) {
    std::vector<ImportedFile*> pointers;
    for (auto& file : files) pointers.push_back(&file);
    return pointers;
}

using Table = std::pair<std::set<std::string>, KeyedValues>;

/// A table for the files that agree in everything.
std::vector<Table> tables_by_file(const Files& files) {
    std::map<Strings, Table> tables;
    for (const auto& file : files) {
        Table& table = tables[assignments(file.settings)];
        table.first.insert(file.path);
        table.second = file.settings;
    }
    std::vector<Table> list;
    list.reserve(tables.size());
    for (auto& table : tables) list.push_back(std::move(table.second));
    return list;
}

/// A table for the flags that the same files have, so that each is said once.
std::vector<Table> tables_by_flag(const Files& files) {
    std::map<std::pair<std::string, Strings>, std::set<std::string>> users;
    std::map<std::set<std::string>, KeyedValues> tables;
    for (const auto& file : files) {
        if (assignments(file.settings).empty()) tables[{}]["files"].push_back(file.path);
        for (const auto& [key, values] : file.settings) {
            // The order of folders matters, and so may that of flags.
            if (key != "defines" && !values.empty()) users[{key, values}].insert(file.path);
            for (const auto& value : key == "defines" ? values : Strings()) users[{key, {value}}].insert(file.path);
        }
    }
    for (const auto& [setting, paths] : users) append(tables[paths][setting.first], setting.second);
    std::vector<Table> list(tables.begin(), tables.end());
    if (!list.empty() && list[0].first.empty())
        list[0] = {{list[0].second["files"].begin(), list[0].second["files"].end()}, {}};
    return list;
}

std::string entry_text(const Table& table) {
    const Strings patterns = quoted(patterns_for(table.first));
    const Strings settings = assignments(table.second);
    const auto listed = [&](const std::string& between) { return join(patterns, between); };
    if (settings.empty()) return listed(listed(", ").size() < widest_line ? ", " : ",\n  ");
    const std::string files = patterns.size() == 1                ? patterns[0]
                              : listed(", ").size() < widest_line ? "[" + listed(", ") + "]"
                                                                  : "[\n    " + listed(",\n    ") + ",\n  ]";
    return fmt::format("{{ files = {}, {} }}", files, join(settings, ", "));
}

std::string sources_text(Files& files) {
    for (auto& file : files) {
        std::erase_if(file.settings, [&](const auto& setting) { return !applies(setting.first, file); });
        if (file.language != language_of(file.path) && file.language != Language::c)
            file.settings["language"] = {file.language == Language::cuda ? "cuda" : "c++"};
    }
    std::string shortest;
    for (const auto& tables : {tables_by_file(files), tables_by_flag(files)}) {
        Strings entries;
        for (const auto& table : tables) entries.push_back(entry_text(table));
        std::string text = "sources = [" + join(entries, ", ") + "]\n";
        if (text.size() > widest_line) text = "sources = [\n  " + join(entries, ",\n  ") + ",\n]\n";
        if (shortest.empty() || text.size() < shortest.size()) shortest = std::move(text);
    }
    return shortest;
}

std::string lines_of(const KeyedValues& settings) {
    std::string text;
    for (const auto& line : assignments(settings)) text += line + "\n";
    return text;
}

struct Targets {
    Files library;
    std::map<std::string, Files> programs;
};

Targets sort_into_targets(const std::string& name, ImportedBuild& build) {
    std::map<std::string, size_t> mains;  // by owner
    std::set<std::string> with_main;
    for (const auto& file : build.files) {
        if (!defines_main(file)) continue;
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
        Files& files =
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

bool has_c_interface(const Files& files) {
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

}  // namespace

std::string draft_manifest(const std::string& name, ImportedBuild& build) {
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
    std::string text = "[package]\nname = " + string_literal(name) + "\n";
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
