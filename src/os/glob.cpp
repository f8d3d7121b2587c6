#include "cudapack/os/glob.hpp"

#include <span>

#include <set>
#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"

namespace cudapack {
namespace {

void match_below(const std::string& folder, std::span<const std::string> parts, FileTable& files, Strings& matches) {
    const std::string& part = parts.front();
    const auto descend = [&](const std::string& path, bool is_folder) {
        if (parts.size() == 1 && !is_folder) matches.push_back(path);
        if (parts.size() > 1 && is_folder) match_below(path, parts.subspan(1), files, matches);
    };
    // A name such as `run[1]` means the entry that has it, if there is one, as it would if a shell had completed it.
    if (!is_glob(part) || (part.find_first_of("*?") == std::string::npos && files.exists(path_join(folder, part)))) {
        const std::string path = path_join(folder, part);
        if (files.exists(path)) descend(path, stamp_of(path).is_folder());
        return;
    }
    if (part == "**") match_below(folder, parts.subspan(1), files, matches);
    for (const auto& entry : files.list(folder)) {
        const std::string path = path_join(folder, entry.name);
        if (part != "**") {
            if (entry.name == part || matches_glob(part, entry.name)) descend(path, entry.is_folder);
        } else if (entry.is_folder && !entry.is_link && !entry.name.starts_with('.') &&
                   !is_generated_folder(path, files)) {
            match_below(path, parts, files, matches);
        }
    }
}

Strings parts_of(const std::string& pattern) {
    Strings parts = split(pattern, "/");
    std::erase(parts, ".");
    if (!parts.empty() && parts.back() == "**") parts.emplace_back("*");
    return parts;
}

bool match_parts(std::span<const std::string> pattern, std::span<const std::string> path) {
    if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
    if (pattern[0] == "**") return match_parts(pattern.subspan(1), path) || match_parts(pattern, path.subspan(1));
    return (pattern[0] == path[0] || matches_glob(pattern[0], path[0])) &&
           match_parts(pattern.subspan(1), path.subspan(1));
}

/// `a/{b,c}/d` gives `a/b/d` and `a/c/d`. Braces without a comma are text, and so is all inside square brackets.
Strings alternatives_of(const std::string& pattern) {
    constexpr size_t most_alternatives = 1000;
    std::vector<std::vector<size_t>> open;  // for each open brace, its own place and those of its commas
    for (size_t at = 0; at < pattern.size(); ++at) {
        const char c = pattern[at];
        if (c == '[' && pattern.find(']', at + 2) != std::string::npos) at = pattern.find(']', at + 2);
        if (c == '{') open.push_back({at});
        if (open.empty() || (c != ',' && c != '}')) continue;
        open.back().push_back(at);
        if (c == ',') continue;
        const std::vector<size_t> marks = std::move(open.back());
        open.pop_back();
        if (marks.size() == 2) continue;
        Strings all;
        for (size_t i = 1; i < marks.size(); ++i) {
            const std::string choice = pattern.substr(marks[i - 1] + 1, marks[i] - marks[i - 1] - 1);
            append(all, alternatives_of(pattern.substr(0, marks[0]) + choice + pattern.substr(at + 1)));
            if (all.size() > most_alternatives)
                throw usage_error({}, "the braces of a pattern stand for too many paths", "use `*` or `**`");
        }
        return all;
    }
    return {pattern};
}

}  // namespace

bool matches_path(const std::string& pattern, const std::string& path) {
    return std::ranges::any_of(alternatives_of(pattern),
                               [&](const std::string& one) { return match_parts(parts_of(one), split(path, "/")); });
}

bool is_generated_folder(const std::string& folder, FileTable& files) {
    const Strings markers = {".cudapack", "CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", "conda-meta"};
    return std::any_of(markers.begin(), markers.end(),
                       [&](const auto& marker) { return files.exists(path_join(folder, marker)); });
}

Strings expand_glob(const std::string& pattern, FileTable& files) {
    Strings matches;
    const auto add_matches = [&](const std::string& one) {
        const Strings parts = parts_of(one);
        if (!parts.empty()) match_below(one.starts_with('/') ? "/" : ".", parts, files, matches);
    };
    add_matches(pattern);
    // A name that really has such braces means itself.
    if (matches.empty() && contains(pattern, "{")) std::ranges::for_each(alternatives_of(pattern), add_matches);
    sort_unique(matches);
    return matches;
}

Strings every_file_below(const std::string& folder, FileTable& files) {
    Strings found;
    Strings folders = {folder};
    std::set<std::string> entered;
    for (size_t next = 0; next < folders.size(); ++next) {
        const std::string current = folders[next];
        files.observe(current, Aspect::whole_listing);
        for (const auto& entry : list_folder(current)) {
            std::string path = path_join(current, entry.name);
            if (!entry.is_folder) {
                if (stamp_of(path).is_file()) found.push_back(std::move(path));
                continue;
            }
            if (entry.name == ".git" || entry.name == "__pycache__" || is_generated_folder(path, files)) continue;
            const bool leads_in_a_circle = entry.is_link && is_within(real_path(current), real_path(path));
            if (!leads_in_a_circle && entered.insert(path_join(real_path(current), entry.name)).second)
                folders.push_back(std::move(path));
        }
    }
    sort_unique(found);
    return found;
}

}  // namespace cudapack
