#include "cudapack/exec/dependencies.hpp"

#include <array>

#include "cudapack/base/codec.hpp"
#include "cudapack/base/path.hpp"

namespace cudapack {
namespace {

/// The index of the innermost system folder that holds the file.
std::optional<size_t> system_folder_of(const std::string& path, const Strings& folders) {
    std::optional<size_t> innermost;
    for (size_t i = 0; i < folders.size(); ++i) {
        if (is_within(path, folders[i]) && (!innermost || folders[i].size() > folders[*innermost].size()))
            innermost = i;
    }
    return innermost;
}

std::string name_below(const std::string& folder, const std::string& path) {
    return folder == "." ? path : path.substr(folder.size() + (folder.ends_with('/') ? 0 : 1));
}

/// A macro whose own name has the operator's is followed to where it is used; any other is not.
bool defines_known_wrapper(std::string_view line) {
    const Strings words = split(line, "# \t(");
    return words.size() > 1 && words[0] == "define" &&
           (words[1].ends_with("has_include") || words[1].ends_with("HAS_INCLUDE") ||
            words[1].ends_with("has_include_next"));
}

}  // namespace

bool has_assembler_reads(std::string_view source) {
    return contains(source, ".incbin") || contains(source, ".include \\\"") || contains(source, ".include \"");
}

HiddenReads scan_for_hidden_reads(std::string_view source) {
    HiddenReads reads{.unknown = has_assembler_reads(source)};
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
            } else if (!defines_known_wrapper(source.substr(line_start, at + name.size() + 1 - line_start))) {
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

void Dependencies::add_lookups(const std::string& name, std::span<const std::string> folders, DependencySet& set) {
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
    // `#include "x"` looks beside the includer first, and `-include x` in the current folder.
    Strings own_folders = action.search_dirs;
    own_folders.emplace_back(".");
    for (const auto& path : read) {
        if (!system_folder_of(path, action.system_dirs) && !is_within(path, work_dir_))
            own_folders.push_back(parent_of(path));
    }
    sort_unique(own_folders);
    Strings all_folders = own_folders;
    append(all_folders, action.system_dirs);

    Discovered discovered;
    std::array<DependencySet, 2> groups;  // the project's files, and the system's
    for (const auto& path : read) {
        if (is_within(path, work_dir_)) continue;  // generated, and so among the inputs
        const auto system = system_folder_of(path, action.system_dirs);
        const bool is_input = has(action.inputs, path);
        DependencySet& group = groups.at(system ? 1 : 0);
        const Aspect aspect = !action.reads_libraries ? Aspect::content
                              : path.ends_with('/')   ? Aspect::listing
                                                      : Aspect::identity;
        discovered.raced = files_.changed_since(path, aspect, start_ns) || discovered.raced;
        if (!is_input) group.push_back({path, aspect, files_.observe(path, aspect)});
        if (action.reads_libraries) continue;

        const HiddenReads& hidden = hidden_reads(path);
        discovered.partial = discovered.partial || (hidden.unknown && !system);
        for (const auto& name : hidden.probed) add_lookups(name, all_folders, group);
        if (is_input) continue;
        // A depfile does not say how a header was spelt, so every spelling that could have found it counts.
        for (const auto& folder : own_folders) {
            if (folder == "." ? !path.starts_with('/') : is_within(path, folder))
                add_lookups(name_below(folder, path), all_folders, group);
        }
        if (system)
            add_lookups(name_below(action.system_dirs[*system], path),
                        std::span(all_folders).first(own_folders.size() + *system), group);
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
