#include "cudapack/os/glob.hpp"

#include <span>

#include <set>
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

}  // namespace

bool matches_path(const std::string& pattern, const std::string& path) {
    return match_parts(parts_of(pattern), split(path, "/"));
}

bool is_generated_folder(const std::string& folder, FileTable& files) {
    const Strings markers = {".cudapack", "CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", "conda-meta"};
    return std::any_of(markers.begin(), markers.end(),
                       [&](const auto& marker) { return files.exists(path_join(folder, marker)); });
}

Strings expand_glob(const std::string& pattern, FileTable& files) {
    const Strings parts = parts_of(pattern);
    Strings matches;
    if (!parts.empty()) match_below(pattern.starts_with('/') ? "/" : ".", parts, files, matches);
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
