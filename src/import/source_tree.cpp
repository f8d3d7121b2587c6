#include "cudapack/import/source_tree.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/model/project.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

bool is_cuda_source(const std::string& path) { return language_of(path) == Language::cuda; }

bool is_beside_the_library(const std::string& path) {
    static const Strings folders = split(
        "test tests example examples bench benches benchmark benchmarks samples docs third_party third-party 3rdparty "
        "thirdparty external extern vendor",
        " ");
    return std::ranges::any_of(split(parent_of(path), "/"), [](const auto& part) { return has(folders, part); });
}

size_t shared_length(const std::string& one, const std::string& other) {
    return static_cast<size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

/// A project may have a file of the same name, such as a stand-in for another platform.
bool may_be_systems(const IncludedName& included) {
    if (!included.is_angled) return false;
    const std::string name(included.name);
    return extension_of(name).empty() || name.starts_with("cuda") || name.starts_with("cub/") ||
           name.starts_with("thrust/") || stamp_of("/usr/include/" + name).exists();
}

bool shares_a_word(const std::set<std::string>& few, const std::set<std::string>& many) {
    return std::ranges::any_of(few, [&](const std::string& word) { return many.contains(word); });
}

}  // namespace

SourceTree::SourceTree() {
    FileTable disk;
    const auto enters = [&](const std::string& folder) {
        return !file_name(folder).starts_with('.') && !is_generated_folder(folder, disk);
    };
    for (const auto& path : files_below(".", enters)) {
        if (file_name(path).starts_with('.')) continue;
        paths_.emplace(file_name(path), path);
        if (language_of(path) != Language::unknown && language_of(path) != Language::ptx) candidates_.push_back(path);
    }
    const auto leave_out = [&](const auto& is_unwanted) {
        Strings kept = candidates_;
        std::erase_if(kept, is_unwanted);
        if (std::ranges::any_of(kept, is_cuda_source) || std::ranges::none_of(candidates_, is_cuda_source))
            candidates_ = std::move(kept);
    };
    leave_out(is_beside_the_library);
    leave_out([&](const std::string& path) { return defines_main(text_of(path)); });
    std::set<std::string> included;
    for (const auto& source : candidates_) {
        const Strings reached = with_headers({source});
        included.insert(reached.begin() + 1, reached.end());
    }
    leave_out([&](const std::string& path) { return included.contains(path); });
}

const std::string& SourceTree::text_of(const std::string& path) const {
    const auto [known, is_new] = texts_.try_emplace(path);
    if (is_new) known->second = try_read_file(path).value_or("");
    return known->second;
}

const Entities& SourceTree::entities_of(const std::string& path) const {
    const auto [known, is_new] = entities_.try_emplace(path);
    if (is_new) known->second = declared_entities(text_of(path));
    return known->second;
}

Strings SourceTree::ending_with(const std::string& tail) const {
    Strings found;
    for (auto [entry, end] = paths_.equal_range(file_name(tail)); entry != end; ++entry) {
        if (("/" + entry->second).ends_with("/" + tail)) found.push_back(entry->second);
    }
    return found;
}

Strings SourceTree::named_by(const Strings& strings) const {
    Strings sources;
    for (const auto& text : strings) {
        if (language_of(text) == Language::unknown || language_of(text) == Language::ptx) continue;
        // A script may put the folder before the name itself.
        const Strings found = stamp_of(text).is_file() ? Strings{normalized(text)} : ending_with(normalized(text));
        if (found.size() == 1) append_new(sources, found);
    }
    return sources;
}

PythonRole SourceTree::python_role(const std::string& source) const { return python_role_of(text_of(source)); }

bool SourceTree::imports_missing_module(const std::string& name) const {
    const std::string path = replace_all(name, ".", "/");
    if (!ending_with(path + ".py").empty() || !ending_with(path + "/__init__.py").empty()) return false;
    return std::ranges::any_of(paths_, [&](const auto& entry) {
        return entry.first.ends_with(".py") && (contains(text_of(entry.second), "import " + name) ||
                                                contains(text_of(entry.second), "from " + name + " import"));
    });
}

Strings SourceTree::with_headers(const Strings& sources, Strings& folders) const {
    Strings reached = sources;
    std::set<std::string> seen(sources.begin(), sources.end());
    for (size_t next = 0; next < reached.size(); ++next) {
        const std::string path = reached[next];
        for (const IncludedName& included : included_names(text_of(path))) {
            if (may_be_systems(included)) continue;
            const std::string name(included.name);
            Strings places = folders;
            if (!included.is_angled) places.insert(places.begin(), parent_of(path));
            const auto has_it = [&](const std::string& place) { return stamp_of(path_join(place, name)).is_file(); };
            const auto place = std::ranges::find_if(places, has_it);
            std::string header = place == places.end() ? "" : normalized(path_join(*place, name));
            if (const Strings others = ending_with(name); header.empty() && !others.empty()) {
                header = std::ranges::max(others, {}, [&](const auto& other) { return shared_length(other, path); });
                folders.push_back(normalized(header.substr(0, header.size() - name.size()) + "."));
            }
            if (!header.empty() && seen.insert(header).second) reached.push_back(header);
        }
    }
    return reached;
}

Strings SourceTree::with_headers(const Strings& sources) const {
    Strings folders;
    return with_headers(sources, folders);
}

Strings SourceTree::include_dirs_for(const Strings& sources) const {
    Strings folders;
    if (stamp_of("include").is_folder()) folders.emplace_back("include");
    with_headers(sources, folders);
    return folders;
}

bool SourceTree::include_any(const Strings& sources, const Strings& prefixes) const {
    for (const auto& path : with_headers(sources)) {
        for (const IncludedName& included : included_names(text_of(path))) {
            if (std::ranges::any_of(prefixes, [&](const auto& prefix) { return included.name.starts_with(prefix); }))
                return true;
        }
    }
    return false;
}

bool SourceTree::mention(const Strings& sources, const std::string& word) const {
    return std::ranges::any_of(with_headers(sources), [&](const auto& path) { return uses_word(text_of(path), word); });
}

std::set<std::string> SourceTree::functions_of(const std::string& source) const {
    std::set<std::string> names;
    for (const Entity& entity : entities_of(source)) {
        if (entity.has_body && !entity.is_private) names.insert(entity.name.substr(entity.name.rfind(':') + 1));
    }
    return names;
}

/// But for the names of its own functions, which another source may have too.
std::set<std::string> SourceTree::words_of(const std::string& source) const {
    std::set<std::string> words;
    Lexer lexer(text_of(source), false);
    while (const Token token = lexer.next()) {
        if (token.is_word()) words.emplace(token.text);
    }
    for (const auto& name : functions_of(source)) words.erase(name);
    return words;
}

Strings SourceTree::with_callees(Strings sources, Strings others) const {
    std::map<std::string, std::set<std::string>> functions;
    std::erase_if(others, [&](const std::string& other) { return has(sources, other); });
    for (const auto& other : others) functions[other] = functions_of(other);
    // What the sources define already is not needed again, as from a version for another kind of GPU.
    for (const auto& source : sources) {
        for (const auto& name : functions_of(source)) {
            for (auto& other : functions) other.second.erase(name);
        }
    }
    for (size_t next = 0; next < sources.size(); ++next) {
        const std::set<std::string> words = words_of(sources[next]);
        std::erase_if(functions, [&](const auto& other) {
            const bool is_called = shares_a_word(other.second, words);
            if (is_called) sources.push_back(other.first);
            return is_called;
        });
    }
    return sources;
}

Strings SourceTree::callers_of(const Strings& sources, Strings others) const {
    std::set<std::string> functions;
    for (const auto& source : sources) functions.merge(functions_of(source));
    std::erase_if(others, [&](const std::string& other) { return !shares_a_word(functions, words_of(other)); });
    return others;
}

Strings SourceTree::outside_callers_in_cxx(const Strings& sources) const {
    Strings headers = with_headers(sources);
    std::erase_if(headers, [&](const std::string& path) { return has(sources, path); });
    std::set<std::string> defined;
    for (const auto& source : sources) defined.merge(functions_of(source));
    std::map<std::string, std::set<std::string>> declared;  // by header
    for (const auto& header : headers) {
        for (const Entity& entity : entities_of(header)) {
            const std::string name = entity.name.substr(entity.name.rfind(':') + 1);
            if (defined.contains(name) && !entity.has_c_linkage && !entity.is_for_device) declared[header].insert(name);
        }
    }
    Strings callers;
    for (const auto& [name, path] : paths_) {
        if (has(sources, path) || (language_of(path) != Language::cxx && !is_cuda_source(path))) continue;
        const auto is_called = [&, caller = path](const std::string& header) {
            return declared.contains(header) && shares_a_word(declared.at(header), words_of(caller));
        };
        if (!has(headers, path) && std::ranges::any_of(with_headers({path}), is_called)) callers.push_back(path);
    }
    return callers;
}

bool SourceTree::needs_device_link(const std::string& source) const {
    std::map<std::string, bool> is_defined;
    for (const auto& path : with_headers({source})) {
        const Tokens tokens = code_tokens(text_of(path));
        for (size_t i = 1; i < tokens.size(); ++i) {
            if (tokens[i - 1].is("extern") && (tokens[i].is("__device__") || tokens[i].is("__constant__"))) return true;
        }
        for (const Entity& entity : entities_of(path)) {
            const std::string name = entity.name.substr(entity.name.rfind(':') + 1);
            if (entity.is_for_device) is_defined[name] = is_defined[name] || entity.has_body;
        }
    }
    const auto is_defined_elsewhere = [&](const std::string& name) {
        return std::ranges::any_of(candidates_, [&](const auto& other) { return functions_of(other).contains(name); });
    };
    return std::ranges::any_of(is_defined,
                               [&](const auto& one) { return !one.second && is_defined_elsewhere(one.first); });
}

}  // namespace cudapack
