#include "cudapack/import/database.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/import/command.hpp"
#include "cudapack/model/platform.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

/// CMake leaves a dollar doubled, as its Makefiles and Ninja files have it.
std::optional<Strings> words_of(const std::string& command) { return shell_split(replace_all(command, "\\$$", "\\$")); }

/// CMake puts a target's objects in NAME.dir, and Meson in libNAME.so.p.
std::string owner_in(const Strings& words) {
    for (const auto& word : words) {
        for (const auto& part : word.ends_with(".o") ? split(word, "/") : Strings()) {
            if (part.ends_with(".dir")) return stem_of(part);
            if (part.ends_with(".so.p") || part.ends_with(".a.p")) return library_name(stem_of(part));
            if (part.ends_with(".p")) return part.substr(0, part.find('.'));
        }
    }
    return {};
}

std::string why_left_out(const std::string& source, bool has_plain_command) {
    if (!has_plain_command) return "their commands hold shell syntax";
    if (language_of(source) == Language::unknown) return "cudapack does not compile such files";
    if (!stamp_of(source).is_file()) return "these sources do not exist; if the build makes them, add a [[generate]]";
    return {};
}

nlohmann::json parse_database(const std::string& path) {
    const std::string help =
        "CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, Meson always does, and `bear -- make` does for Make";
    const auto text = try_read_file(path);
    if (!text) throw usage_error(path, "there is no such file", help);
    try {
        nlohmann::json entries = nlohmann::json::parse(*text);
        const auto is_entry = [](const nlohmann::json& entry) {
            const auto is_text = [](const nlohmann::json& value) { return value.is_string(); };
            const auto has_text = [&](const char* key) { return entry.contains(key) && is_text(entry[key]); };
            if (!has_text("file") || (entry.contains("directory") && !has_text("directory"))) return false;
            if (!entry.contains("arguments")) return has_text("command");
            return entry["arguments"].is_array() &&
                   std::all_of(entry["arguments"].begin(), entry["arguments"].end(), is_text);
        };
        if (!entries.is_array() || !std::all_of(entries.begin(), entries.end(), is_entry))
            throw usage_error(path, "it is not a list of entries with `file` and `command` or `arguments`", help);
        return entries;
    } catch (const nlohmann::json::exception& error) {
        throw usage_error(path, std::string("it is not JSON: ") + error.what(), help);
    }
}

}  // namespace

ImportedBuild read_compile_commands(const std::string& path) {
    const std::string database = stamp_of(path).is_folder() ? path_join(path, "compile_commands.json") : path;
    ImportedBuild build;
    Dropped dropped;
    for (const auto& entry : parse_database(database)) {
        const auto words = entry.contains("arguments") ? entry["arguments"].get<Strings>()
                                                       : words_of(entry["command"].get<std::string>());
        ImportedFile file{.owner = owner_in(words.value_or(Strings()))};
        const std::string folder = path_join(absolute_path(parent_of(database)), entry.value("directory", "."));
        file.path = place_in_project(folder, entry["file"].get<std::string>());
        // `bear` also records what nvcc itself runs.
        if (contains(file.path, "tmpxft_") || contains(file.path, "CompilerId") || contains(file.path, "cmake_pch"))
            continue;
        if (const std::string why = why_left_out(file.path, words.has_value()); !why.empty()) {
            append_new(dropped[why], {file.path});
            continue;
        }
        const Strings command = words.value_or(Strings());
        if (std::ranges::none_of(command, [&](const auto& word) { return file_name(word) == file_name(file.path); }))
            append_new(dropped["their commands do not name them, so check their settings"], {file.path});
        read_command(command, folder, file, dropped);
        build.files.push_back(std::move(file));
    }
    for (auto& [why, what] : dropped) {
        const size_t more = what.size() > 6 ? what.size() - 6 : 0;
        what.resize(what.size() - more);
        build.not_carried.push_back(
            fmt::format("{}{}: {}", join(what, ", "), more == 0 ? "" : fmt::format(" and {} more", more), why));
    }
    if (build.files.empty())
        throw usage_error(database, "it compiles no source that is here", join(build.not_carried, "\n"));
    return build;
}

}  // namespace cudapack
