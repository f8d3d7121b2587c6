// A depfile lists what a compiler read. Its result also rests on what it looked for and did not find, and on a few
// things that it read and does not list. This works those out, and errs towards too many: an extra one costs a `stat`.

#include "cudapack/exec/dependencies.hpp"

#include <array>
#include <set>

#include "cudapack/base/codec.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/model/project.hpp"
#include "cudapack/os/environment.hpp"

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
    return folder == "." ? path : path.substr(std::min(path.find_first_not_of('/', folder.size()), path.size()));
}

bool asks_date(std::string_view text) { return uses_word(text, "__DATE__") || uses_word(text, "__TIME__"); }

/// Whether a flag does, on the command line or in a file of flags.
bool flags_ask_date(const Action& action) {
    const auto mentions = [](const std::string& text) {
        return contains(text, "__DATE__") || contains(text, "__TIME__");
    };
    const std::string command = join(action.argv, " ");
    return mentions(command) || std::ranges::any_of(action.inputs, [&](const std::string& path) {
               const bool holds_flags =
                   path != action.origin.source && language_of(path) == Language::unknown && contains(command, path);
               return holds_flags && mentions(try_read_file(path).value_or(""));
           });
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
    HiddenReads reads{.unknown = has_assembler_reads(source), .asks_time = contains(source, "__TIMESTAMP__")};
    reads.asks_date = asks_date(source);
    // As text, so comments and `#if 0` count too.
    for (size_t at = source.find("include"); at != std::string_view::npos; at = source.find("include", at + 1)) {
        const size_t line_start = source.rfind('\n', at) + 1;
        if (trim(source.substr(line_start, at - line_start)) != "#") continue;
        std::string_view rest = source.substr(at + std::string_view("include").size());
        if (rest.starts_with("_next")) rest.remove_prefix(5);
        if (const auto included = read_header_name(rest)) reads.included.emplace_back(included->name);
    }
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
                reads.unknown = true;  // a macro names the file
            }
        }
    }
    return reads;
}

const HiddenReads& Dependencies::hidden_reads(const std::string& path) {
    // By content, so a header is scanned once however many sources read it, and again if it is saved meanwhile.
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

// Under `#pragma once`, GCC takes a header for one that it has read if their text and time are the same. It then leaves
// it out of the depfile, although an edit to it would count.
std::map<std::string, std::string> Dependencies::skipped_twins(const Action& action, const Strings& includers,
                                                               const Strings& read) {
    const std::set<std::string> listed(read.begin(), read.end());
    std::map<Digest, std::string> by_content;
    for (const auto& path : includers) by_content[files_.observe(path)] = path;
    std::set<std::string> candidates;
    std::set<std::string> names;
    for (const auto& path : includers) {
        for (const auto& name : hidden_reads(path).included) {
            candidates.insert(path_join(parent_of(path), name));
            names.insert(name);
        }
    }
    for (const auto& folder : action.discovery.search_dirs) {
        for (const auto& name : names) candidates.insert(path_join(folder, name));
    }
    std::map<std::string, std::string> twins;
    for (const auto& path : candidates) {
        if (listed.contains(path) || !files_.exists(path)) continue;
        // Not through the table, which would make every header behind an `#if` a dependency of the whole build.
        const auto same = by_content.find(hash_file(path));
        const auto second_of = [](const std::string& file) { return stamp_of(file).modified_ns / 1'000'000'000; };
        if (same != by_content.end() && second_of(path) == second_of(same->second)) twins[path] = same->second;
    }
    return twins;
}

Strings Dependencies::headers_named_by(const Action& action) {
    Strings names;
    for (size_t i = 0; i + 1 < action.argv.size(); ++i) {
        if (action.argv[i] == "-include") names.push_back(action.argv[i + 1]);
    }
    for (const auto& input : action.inputs) {
        if (!is_within(input, work_dir_)) append(names, hidden_reads(input).included);
    }
    return names;
}

Discovered Dependencies::discover(const Action& action, const Strings& read, FileTable::Moment start) {
    Strings own_files = read;
    std::erase_if(own_files, [&](const std::string& path) {
        return action.discovery.reads_libraries || system_folder_of(path, action.discovery.system_dirs) ||
               is_within(path, work_dir_);
    });
    const auto twins = skipped_twins(action, own_files, read);
    Strings all_read = read;
    for (const auto& twin : twins) all_read.push_back(twin.first);

    // `#include "x"` looks beside the includer first, and `-include x` in the current folder.
    Strings own_folders = action.discovery.search_dirs;
    own_folders.emplace_back(".");
    for (const auto& path : own_files) own_folders.push_back(parent_of(path));
    sort_unique(own_folders);
    Strings all_folders = own_folders;
    append(all_folders, action.discovery.system_dirs);

    Discovered discovered;
    // Apart, since most sources read the same system headers and so share that set.
    std::array<DependencySet, 2> groups;  // the project's files, and the system's
    const auto depend_on = [&](const std::string& path, Aspect aspect, DependencySet& group) {
        discovered.raced = files_.changed_since(path, aspect, start) || discovered.raced;
        // An input's content is in the fingerprint already.
        if (aspect != Aspect::content || !has(action.inputs, path))
            group.push_back({path, aspect, files_.observe(path, aspect)});
    };
    // Where a file's time decides the result, its stamp counts too.
    const bool asks_time =
        std::ranges::any_of(own_files, [&](const auto& path) { return hidden_reads(path).asks_time; }) ||
        std::ranges::any_of(action.argv, [](const auto& word) { return contains(word, "__TIMESTAMP__"); });
    for (const auto& path : asks_time ? own_files : Strings()) depend_on(path, Aspect::identity, groups[0]);
    for (const auto& [twin, original] : twins) {
        if (stamp_of(twin).inode == stamp_of(original).inode) continue;
        for (const auto& path : {twin, original}) depend_on(path, Aspect::identity, groups[0]);
    }

    // GCC reads NAME.gch, if it is there, in place of a source's first header, and then may list neither.
    for (const auto& name : own_files.empty() ? Strings() : headers_named_by(action)) {
        for (const auto& folder : own_folders) {
            const std::string precompiled = path_join(folder, name + ".gch");
            add_lookups(name + ".gch", {&folder, 1}, groups[0]);
            if (!files_.exists(precompiled)) continue;
            discovered.partial = discovered.partial || stamp_of(precompiled).is_folder();
            depend_on(precompiled, Aspect::content, groups[0]);
            all_read.push_back(path_join(folder, name));
        }
    }

    for (const auto& path : all_read) {
        if (is_within(path, work_dir_)) continue;  // generated, and so among the inputs
        const auto system = system_folder_of(path, action.discovery.system_dirs);
        DependencySet& group = groups.at(system ? 1 : 0);
        // Libraries run to hundreds of megabytes, so their stamps stand for their content.
        if (action.discovery.reads_libraries) {
            const Aspect of_file = action.discovery.has_small_files ? Aspect::content : Aspect::identity;
            depend_on(path, path.ends_with('/') ? Aspect::listing : of_file, group);
            continue;
        }
        depend_on(path, Aspect::content, group);
        const HiddenReads& hidden = hidden_reads(path);
        // The system's headers change only with the toolchain, which is in every key.
        discovered.partial = discovered.partial || (hidden.unknown && !system);
        discovered.is_dated = discovered.is_dated || hidden.asks_date;
        for (const auto& name : hidden.probed) add_lookups(name, all_folders, group);
        if (has(action.inputs, path)) continue;
        // A depfile does not say how a header was spelt, so every spelling that could have found it counts.
        for (const auto& folder : own_folders) {
            if (folder == "." ? !path.starts_with('/') : is_within(path, folder))
                add_lookups(name_below(folder, path), all_folders, group);
        }
        // The system's folders are searched in a known order, so only those before its own could shadow it.
        if (system)
            add_lookups(name_below(action.discovery.system_dirs[*system], path),
                        std::span(all_folders).first(own_folders.size() + *system), group);
    }
    if (!action.origin.source.empty()) discovered.is_dated = discovered.is_dated || flags_ask_date(action);
    if (!env("SOURCE_DATE_EPOCH").empty()) discovered.is_dated = false;
    for (auto& group : groups) {
        sort_unique(group);
        for (const auto& seen : group) {
            if (seen.aspect == Aspect::presence)
                discovered.raced = files_.changed_since(seen.path, seen.aspect, start) || discovered.raced;
        }
        if (!group.empty()) discovered.sets.push_back(add(std::move(group)));
    }
    return discovered;
}

std::optional<std::string> Dependencies::first_change(Digest set) {
    // Thousands of actions may share a set, and the table's answers hold for the whole build.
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
