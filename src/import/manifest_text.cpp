#include "cudapack/import/manifest_text.hpp"

#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/import/common_settings.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

constexpr size_t widest_line = 120;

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

using Table = std::pair<std::set<std::string>, KeyedValues>;

/// A table for the files that agree in everything.
std::vector<Table> tables_by_file(const ImportedFiles& files) {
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
std::vector<Table> tables_by_flag(const ImportedFiles& files) {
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

std::string entries_line(const Strings& entries) {
    std::string text = "sources = [" + join(entries, ", ") + "]\n";
    if (text.size() <= widest_line) return text;
    return "sources = [\n  " + join(entries, ",\n  ") + ",\n]\n";
}

}  // namespace

Strings assignments(const KeyedValues& settings) {
    Strings lines;
    for (const std::string key :
         {"language", "archs", "std", "rdc", "lto", "cudart", "include-dirs", "defines", "nvcc-flags", "host-flags"}) {
        if (settings.contains(key) && !settings.at(key).empty())
            lines.push_back(fmt::format("{} = {}", key, value_text(key, settings.at(key))));
    }
    return lines;
}

std::string sources_text(ImportedFiles& files) {
    for (auto& file : files) {
        std::erase_if(file.settings, [&](const auto& setting) { return !applies(setting.first, file); });
        if (file.language != language_of(file.path) && file.language != Language::c)
            file.settings["language"] = {file.language == Language::cuda ? "cuda" : "c++"};
    }
    std::string shortest;
    for (const auto& tables : {tables_by_file(files), tables_by_flag(files)}) {
        Strings entries;
        for (const auto& table : tables) entries.push_back(entry_text(table));
        std::string text = entries_line(entries);
        if (shortest.empty() || text.size() < shortest.size()) shortest = std::move(text);
    }
    return shortest;
}

std::string lines_of(const KeyedValues& settings) {
    std::string text;
    for (const auto& line : assignments(settings)) text += line + "\n";
    return text;
}

std::string open_sources_text(const Strings& sources) {
    FileTable disk;
    Strings patterns;
    Strings exclusions;
    for (const auto& path : sources) {
        const bool is_in_folder = language_of(path) == Language::cuda && contains(path, "/") && !path.starts_with("..");
        const std::string pattern =
            is_in_folder ? escape_glob(path.substr(0, path.find('/'))) + "/**/*.cu" : escape_glob(path);
        if (has(patterns, pattern)) continue;
        patterns.push_back(pattern);
        for (const auto& match : expand_glob(pattern, disk)) {
            if (!has(sources, match)) exclusions.push_back("!" + escape_glob(match));
        }
    }
    constexpr size_t most_exclusions = 3;
    if (exclusions.size() > most_exclusions)
        return entries_line(quoted(patterns_for({sources.begin(), sources.end()})));
    append(patterns, exclusions);
    return entries_line(quoted(patterns));
}

std::string package_text(const OuterProject& project) {
    std::string text = "[package]\nname = " + string_literal(project.name) + "\n";
    if (!project.version.empty()) text += "version = " + string_literal(project.version) + "\n";
    return text;
}

}  // namespace cudapack
