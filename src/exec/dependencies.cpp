#include "cudapack/exec/dependencies.hpp"

#include <array>

#include "cudapack/base/codec.hpp"
#include "cudapack/base/path.hpp"

namespace cudapack {

HiddenReads scan_for_hidden_reads(std::string_view source) {
    HiddenReads reads{.unknown = contains(source, ".incbin")};
    // Libraries wrap the operator in macros such as _CCCL_HAS_INCLUDE.
    for (const std::string_view name : {"has_include", "HAS_INCLUDE"}) {
        for (size_t at = source.find(name); at != std::string_view::npos; at = source.find(name, at + 1)) {
            std::string_view rest = source.substr(at + name.size(), 400);
            if (rest.starts_with("_next")) rest.remove_prefix(5);
            if (rest = trim(rest); !rest.starts_with('(')) continue;
            rest = trim(rest.substr(1));
            const size_t line_start = source.rfind('\n', at) + 1;
            if (rest.starts_with('<') || rest.starts_with('"')) {
                reads.probed.emplace_back(between(rest, rest.substr(0, 1), rest.starts_with('<') ? ">" : "\""));
            } else if (find_word(source.substr(line_start, at - line_start), "define") == std::string_view::npos) {
                reads.unknown = true;
            }
        }
    }
    return reads;
}

const HiddenReads& Dependencies::hidden_reads(const std::string& path) {
    const Digest content = files_.observe(path);
    {
        const std::lock_guard lock(mutex_);
        if (const auto found = hidden_by_content_.find(content); found != hidden_by_content_.end())
            return found->second;
    }
    HiddenReads reads = scan_for_hidden_reads(try_read_file(path).value_or(""));
    const std::lock_guard lock(mutex_);
    return hidden_by_content_.emplace(content, std::move(reads)).first->second;
}

void Dependencies::add_lookups(const std::string& name, const Strings& folders, DependencySet& set) {
    for (const auto& folder : folders) {
        // A missing folder answers for all below it.
        const std::string path = path_join(folder, name);
        size_t end = path.size() > name.size() ? path.size() - name.size() - 1 : path.find('/', 1);
        while (end != std::string::npos && files_.exists(path.substr(0, std::max<size_t>(end, 1))))
            end = path.find('/', end + 1);
        const std::string looked_at = path.substr(0, end);
        set.push_back({looked_at, Aspect::presence, files_.observe(looked_at, Aspect::presence)});
    }
}

Discovered Dependencies::discover(const Action& action, const Strings& read, int64_t start_ns) {
    const auto is_system = [&](const std::string& path) {
        return std::any_of(action.system_dirs.begin(), action.system_dirs.end(),
                           [&](const auto& folder) { return is_within(path, folder); });
    };
    // `#include "x"` looks beside the includer first, and `-include x` in the current folder.
    Strings folders = action.search_dirs;
    append(folders, action.system_dirs);
    folders.emplace_back(".");
    for (const auto& path : read) {
        if (!is_system(path) && !is_within(path, work_dir_)) folders.push_back(parent_of(path));
    }
    sort_unique(folders);

    Discovered discovered;
    std::array<DependencySet, 2> groups;  // the project's files, and the system's
    for (const auto& path : read) {
        if (is_within(path, work_dir_)) continue;  // generated, and so among the inputs
        const bool system = is_system(path);
        DependencySet& group = groups.at(system ? 1 : 0);
        const Aspect aspect = action.reads_libraries ? Aspect::identity : Aspect::content;
        discovered.raced = files_.changed_since(path, aspect, start_ns) || discovered.raced;
        if (!has(action.inputs, path)) group.push_back({path, aspect, files_.observe(path, aspect)});
        if (action.reads_libraries) continue;

        const HiddenReads& hidden = hidden_reads(path);
        discovered.partial = discovered.partial || (hidden.unknown && !system);
        for (const auto& name : hidden.probed) add_lookups(name, folders, group);
        for (const auto& folder : has(action.inputs, path) ? Strings() : folders) {
            if (folder == "." ? !path.starts_with('/') : is_within(path, folder)) {
                add_lookups(folder == "." ? path : path.substr(folder.size() + (folder.ends_with('/') ? 0 : 1)),
                            folders, group);
            }
        }
    }
    for (auto& group : groups) {
        sort_unique(group);
        for (const auto& seen : group) {
            if (seen.aspect == Aspect::presence)
                discovered.raced = files_.changed_since(seen.path, seen.aspect, start_ns) || discovered.raced;
        }
        if (!group.empty()) discovered.sets.push_back(add(std::move(group)));
    }
    return discovered;
}

std::optional<std::string> Dependencies::first_change(Digest set) {
    {
        const std::lock_guard lock(mutex_);
        if (const auto found = changes_.find(set); found != changes_.end()) return found->second;
    }
    std::optional<std::string> change;
    for (const auto& seen : *find(set)) {
        const Digest now = files_.observe(seen.path, seen.aspect);
        if (now == seen.digest) continue;
        change = seen.path + (now.absent() ? " is gone" : seen.digest.absent() ? " appeared" : " changed");
        break;
    }
    const std::lock_guard lock(mutex_);
    return changes_[set] = change;
}

const DependencySet* Dependencies::find(Digest set) const {
    const std::lock_guard lock(mutex_);
    const auto found = sets_.find(set);
    return found == sets_.end() ? nullptr : &found->second;
}

Digest Dependencies::add(DependencySet set) {
    const Digest digest = hash_bytes(encode(set));
    set.shrink_to_fit();
    const std::lock_guard lock(mutex_);
    sets_.emplace(digest, std::move(set));
    return digest;
}

}  // namespace cudapack
