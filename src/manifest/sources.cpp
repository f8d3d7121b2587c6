#include "cudapack/manifest/sources.hpp"

#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/manifest/checks.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

constexpr size_t most_sources = 100'000;

/// Tables know their files by name, so a file of the project must have one name however a pattern has reached it.
std::string from_project_folder(const std::string& path) {
    if (is_generated(path) || (!path.starts_with('/') && !contains(path, "../"))) return path;
    const std::string real = path_join(real_path(parent_of(path)), file_name(path));
    return is_within(real, current_folder()) ? relative_to(real, current_folder()) : path;
}

Strings matches_of(const std::string& pattern, const FieldReader& fields) {
    Strings matches = fields.matches(pattern);
    if (is_glob(pattern))
        std::erase_if(matches, [](const auto& path) { return language_of(path) == Language::unknown; });
    for (auto& path : matches) {
        path = from_project_folder(path);
        if (path.starts_with('-') || path.starts_with('@')) path.insert(0, "./");
    }
    return matches;
}

/// The files that it names, and those in the folders that it names.
Strings excluded_by(const std::string& pattern, const FieldReader& fields) {
    Strings matches = matches_of(pattern, fields);
    // The last `*` of `src/*.cu` or `src/*` stays in its folder, as it does where it adds files.
    if (!pattern.empty() && (pattern.ends_with('/') || !pattern.ends_with('*')))
        append(matches, matches_of(path_join(pattern, "**"), fields));
    return matches;
}

[[noreturn]] void refuse_exclusion(const Located& entry, const std::set<std::string>& found) {
    const std::string pattern = entry.text.substr(1);
    const bool is_further_down =
        std::ranges::any_of(found, [&](const auto& path) { return matches_glob("*/" + pattern, path); });
    throw usage_error(entry.where, "`" + entry.text + "` leaves nothing out, since it matches no source file",
                      is_further_down ? "write `!**/" + pattern + "` for that name in any folder"
                                      : "remove it, or correct it: " + path_help(pattern));
}

/// A file's or a folder's, below the manifest. Empty if there is none.
std::string path_that_ends_with(const std::string& given) {
    const std::string tail = normalized(given);
    FileTable files;
    if (const Strings found = expand_glob("**/" + tail, files); !found.empty()) return found[0];
    const Strings inside = expand_glob("**/" + tail + "/**/*", files);
    return inside.empty() ? "" : inside[0].substr(0, ("/" + inside[0]).find("/" + tail + "/")) + tail;
}

}  // namespace

std::string path_help(const std::string& path) {
    if (contains(path, "\\")) return "write paths with /";
    // Cargo keeps the original manifest beside the one that it rewrites.
    if (normalized(path).starts_with("../") && stamp_of("Cargo.toml.orig").exists())
        return "`cargo package` left it out, since it lies outside the crate; move it into the crate, or put a "
               "symbolic link to it there";
    if (is_generated(path)) return "`${out}` holds the `outputs` of [[generate]], and nothing else";
    std::string folder = path.starts_with('/') ? "/" : ".";
    for (const auto& part : split(path, "/")) {
        Strings names;
        for (const auto& entry : list_folder(folder)) names.push_back(entry.name);
        if (stamp_of(folder).is_folder() && names.empty())
            return folder + " is empty; if it is a Git submodule, run `git submodule update --init --recursive`";
        if (contains(part, "{")) return "none of the paths that its braces stand for has a source file";
        if (is_glob(part)) return "`*` stays in one folder, and `**` goes through all below it";
        if (stamp_of(path_join(folder, part)).exists()) {
            folder = path_join(folder, part);
            continue;
        }
        if (path.starts_with('/') && contains(lower(path), "/cuda"))
            return "if it is meant to be the toolkit's, remove it: cudapack finds those folders by itself";
        const auto versioned =
            std::ranges::find_if(names, [&](const auto& name) { return matches_glob(part + "-[0-9]*", name); });
        if (versioned != names.end()) return "did you mean `" + path_join(folder, *versioned) + "`?";
        const bool can_search = !path.starts_with('/') && !is_glob(path);
        // The whole path in another folder is a surer sign than a like name for one of its parts.
        std::string elsewhere = can_search && contains(path, "/") ? path_that_ends_with(path) : "";
        const Strings nearest = near_matches(part, names, 1);
        if (elsewhere.empty() && !nearest.empty() && extension_of(nearest[0]) == extension_of(part))
            return "did you mean `" + path_join(folder, nearest[0]) + "`?";
        if (elsewhere.empty() && can_search)
            elsewhere = path_that_ends_with(extension_of(path).empty() ? path : file_name(path));
        if (!elsewhere.empty()) return "paths start at the manifest's folder; did you mean `" + elsewhere + "`?";
        names.resize(std::min<size_t>(names.size(), 12));
        return fmt::format("{} has no {}; it has {}", folder == "." ? "the manifest's folder" : folder, part,
                           join(names, ", "));
    }
    return {};
}

Strings expand_sources(const std::vector<SourceEntry>& entries, const std::string& where, const FieldReader& fields) {
    std::set<std::string> found;
    std::map<std::string, const Located*> excluded_too_early;
    for (const auto& [entry, of_table] : entries) {
        const std::string& pattern = entry.text;
        if (pattern.starts_with('!')) {
            const Strings matches = excluded_by(pattern.substr(1), fields);
            // An sdist does not hold what its manifest leaves out.
            if (matches.empty() && !fields.files().exists("PKG-INFO")) refuse_exclusion(entry, found);
            // One file may be reached by two paths, such as `a/../b.cu` and `b.cu`.
            std::set<std::string> unwanted;
            for (const auto& path : matches) unwanted.insert(normalized(absolute_path(path)));
            if (std::erase_if(found,
                              [&](const auto& path) { return unwanted.contains(normalized(absolute_path(path))); }) > 0)
                continue;
            for (const auto& path : matches) excluded_too_early[path] = &entry;
            continue;
        }
        const Strings matches = of_table.empty() ? matches_of(pattern, fields) : of_table;
        if (matches.empty()) {
            throw usage_error(entry.where, "`" + pattern + "` matches no source file",
                              stamp_of(pattern).is_folder()
                                  ? "it is a folder; write `" + path_join(pattern, "**/*.cu") + "`"
                                  : path_help(pattern));
        }
        for (const auto& path : matches) {
            if (language_of(path) == Language::unknown) {
                throw usage_error(entry.where, path + " is not a source file",
                                  "sources end in .cu, .cpp, .cc, .cxx, .c or .ptx; headers are found by themselves");
            }
            found.insert(path);
        }
        if (found.size() > most_sources)
            throw usage_error(entry.where, fmt::format("a target may have at most {} sources", most_sources),
                              "split it");
    }
    for (const auto& path : found) {
        if (const auto early = excluded_too_early.find(path); early != excluded_too_early.end()) {
            throw usage_error(early->second->where,
                              "`" + early->second->text + "` leaves nothing out, since a later entry adds " + path,
                              "move it to the end of `sources`");
        }
        if (language_of(path) != Language::cuda && language_of(path) != Language::ptx) continue;
        check_nvcc_can_take(path, false, where);
        check_nvcc_can_take(file_name(path), true, where);
    }
    return {found.begin(), found.end()};
}

}  // namespace cudapack
