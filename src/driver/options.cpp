#include "cudapack/driver/options.hpp"

#include <array>
#include <unordered_map>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/driver/option_table.hpp"
#include "cudapack/model/platform.hpp"
#include "cudapack/model/project.hpp"

namespace cudapack {
namespace {

struct OptionMatch {
    Tool tool;
    const OptionRow* row;
    std::optional<std::string> value;  ///< if the word itself has it
};

/// One tool's table, ready for look-up. A plan reads the arguments of every compile, so this must be quick.
class OptionIndex {
  public:
    explicit OptionIndex(Tool tool) : tool_(tool) {
        for (const OptionRow& row : option_table(tool)) {
            for (auto& spelling : split(row.spellings, " ")) add(std::move(spelling), row);
        }
        std::ranges::stable_sort(prefixes_, std::greater(), [](const auto& prefix) { return prefix.first.size(); });
    }

    /// By `NAME` or `NAME=VALUE`.
    [[nodiscard]] std::optional<OptionMatch> by_name(const std::string& word) const {
        if (const auto found = names_.find(word); found != names_.end()) return OptionMatch{tool_, found->second, {}};
        const size_t equals = word.find('=');
        const auto found = names_.find(word.substr(0, equals));
        if (found == names_.end() || found->second->form == ValueForm::no_value) return std::nullopt;
        return OptionMatch{tool_, found->second, word.substr(equals + 1)};
    }

    /// By the longest spelling with which the word starts.
    [[nodiscard]] std::optional<OptionMatch> by_start(const std::string& word) const {
        for (const auto& [start, row] : prefixes_) {
            if (!word.starts_with(start)) continue;
            if (row->form == ValueForm::no_value) return OptionMatch{tool_, row, {}};
            return OptionMatch{tool_, row, word.substr(start.size())};
        }
        return std::nullopt;
    }

  private:
    void add(std::string spelling, const OptionRow& row) {
        if (spelling.ends_with('*')) {
            spelling.pop_back();
            prefixes_.emplace_back(spelling, &row);
            return;
        }
        const bool is_long = spelling.starts_with("--");
        if (row.form == ValueForm::joined || (row.form == ValueForm::attached && !is_long))
            prefixes_.emplace_back(spelling, &row);
        if (row.form != ValueForm::joined) names_.emplace(spelling, &row);
    }

    Tool tool_;
    std::unordered_map<std::string, const OptionRow*> names_;
    std::vector<std::pair<std::string, const OptionRow*>> prefixes_;
};

const OptionIndex& index_of(Tool tool) {
    static const std::array indexes = {OptionIndex(Tool::nvcc), OptionIndex(Tool::compiler), OptionIndex(Tool::linker)};
    return indexes.at(static_cast<size_t>(tool));
}

/// Both tools have `-Werror`. nvcc's needs the name of one of its own warnings.
bool is_hosts_werror(const std::string& word, const std::string& next) {
    if (word == "-Werror") return next.empty() || next.starts_with('-') || contains(next, ".");
    if (!word.starts_with("-Werror=")) return false;
    const std::string kind = word.substr(word.find('=') + 1);
    return std::ranges::none_of(
        std::array{"all-", "cross-", "default-stream-", "missing-launch-", "ext-", "reorder", "deprecated-"},
        [&](const char* start) { return kind.starts_with(start); });
}

/// CMake, pkg-config and MPI's wrappers put the host compiler's flags among nvcc's.
std::optional<OptionMatch> match_option(Tool tool, const std::string& word, const std::string& next) {
    const OptionIndex& host = index_of(Tool::compiler);
    if (tool == Tool::nvcc && is_hosts_werror(word, next)) return host.by_start(word);
    if (auto match = index_of(tool).by_name(word)) return match;
    if (auto match = host.by_name(word); match && tool == Tool::nvcc) return match;
    if (auto match = index_of(tool).by_start(word)) return match;
    if (tool == Tool::nvcc) return host.by_start(word);
    return std::nullopt;
}

bool could_be_input(const std::string& word) {
    return language_of(word) != Language::unknown || is_library_name(word) || word.ends_with(".o");
}

/// Reads the flag that starts at `at`, and moves past it.
Flag read_flag(Tool tool, const Strings& words, size_t& at) {
    const std::string& word = words[at++];
    const bool has_next = at < words.size();
    const std::string next = has_next ? words[at] : "";
    Flag flag{.tool = tool, .words = {word}};
    const auto take_next = [&] {
        flag.value = next;
        flag.words.push_back(words[at++]);
    };
    const auto match = match_option(tool, word, next);
    if (!match && !word.starts_with('-')) {
        flag.role = Role::input;
        flag.value = word;
        return flag;
    }
    if (!match) {
        const size_t equals = word.find('=');
        flag.name = word.substr(0, equals);
        if (equals != std::string::npos) {
            flag.value = word.substr(equals + 1);
        } else if (has_next && !next.starts_with('-') && !next.starts_with('@') && !could_be_input(next)) {
            take_next();
        }
        return flag;
    }
    const OptionRow& row = *match->row;
    flag.tool = match->tool;
    flag.role = row.role;
    flag.traits = row.traits;
    flag.name = row.spellings.substr(0, row.spellings.find(' '));
    if (match->value) {
        flag.value = *match->value;
    } else if (row.form != ValueForm::no_value) {
        if (has_next) take_next();
        // An unset variable leaves `-I` bare, and it would take the next flag for its value.
        const bool takes_any_word = row.role >= Role::for_compiler && row.role <= Role::for_device_tool;
        flag.lacks_value = !has_next || (next.starts_with('-') && !takes_any_word && row.role != Role::other);
    }
    // A row of several options has no one name.
    if (std::ranges::count(row.spellings, ' ') > 1 || row.spellings.ends_with('*'))
        flag.name = match->value ? word.substr(0, word.find('=')) : word;
    return flag;
}

std::string tidy_folder(std::string folder) {
    if (folder.starts_with("./") && folder.size() > 2) folder.erase(0, 2);
    if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
    return folder;
}

}  // namespace

Strings Flag::values() const {
    if (!has(Trait::comma_list)) return {value};
    if (tool != Tool::nvcc) return split(value, ",");
    // nvcc leaves a comma alone after a backslash, or between double quotes.
    Strings parts = {""};
    bool is_quoted = false;
    for (size_t i = 0; i < value.size(); ++i) {
        if (value[i] == '"') is_quoted = !is_quoted;
        if (value.compare(i, 2, "\\,") == 0) {
            parts.back() += value[++i];
        } else if (value[i] == ',' && !is_quoted) {
            parts.emplace_back();
        } else {
            parts.back() += value[i];
        }
    }
    std::erase(parts, "");
    return parts;
}

Invocation parse_flags(Tool tool, const Strings& words) {
    Invocation flags;
    for (size_t at = 0; at < words.size();) flags.push_back(read_flag(tool, words, at));
    return flags;
}

Strings render_flags(const Invocation& flags) {
    Strings words;
    for (const Flag& flag : flags) append(words, flag.words);
    return words;
}

Strings words_of_entries(Tool tool, const Strings& entries) {
    Strings words;
    for (const auto& entry : entries) {
        const size_t space = entry.find(' ');
        const std::string first = entry.substr(0, space);
        const bool takes_any_text = entry.starts_with("-D") || entry.starts_with("-I");
        if (!takes_any_text && contains(entry, tool == Tool::nvcc ? " " : " -")) {
            append(words, split(entry, " "));
        } else if (space != std::string::npos && !first.empty() && parse_flags(tool, {first})[0].lacks_value) {
            words.push_back(first);
            if (const std::string_view value = trim(std::string_view(entry).substr(space)); !value.empty())
                words.emplace_back(value);
        } else {
            words.push_back(entry);
        }
    }
    return words;
}

Invocation unwrapped(const Invocation& flags) {
    Invocation all;
    // An option and its value may stand in two wrappers, so the words are read together.
    Strings for_compiler;
    for (const Flag& flag : flags) {
        if (flag.role == Role::for_compiler) {
            // nvcc pastes these into a shell's command.
            for (const auto& value : flag.values()) append(for_compiler, shell_split(value).value_or(Strings{value}));
        } else if (flag.tool == Tool::nvcc) {
            all.push_back(flag);
        } else {
            append(for_compiler, flag.words);
        }
    }
    Strings for_preprocessor;
    for (const Flag& flag : parse_flags(Tool::compiler, for_compiler)) {
        if (flag.role == Role::for_preprocessor) {
            append(for_preprocessor, flag.values());
        } else {
            all.push_back(flag);
        }
    }
    append(all, parse_flags(Tool::compiler, for_preprocessor));
    return all;
}

bool may_be_predefined(const std::string& macro) {
    return macro.starts_with('_') || macro == "linux" || macro == "unix";
}

Strings include_folders_in(const Invocation& flags, FolderKind kind) {
    Strings folders;
    for (const Flag& flag : unwrapped(flags)) {
        const bool is_wanted =
            flag.role == Role::include_dir || (flag.role == Role::other_include_dir && kind == FolderKind::any);
        if (!is_wanted) continue;
        for (const auto& folder : flag.values()) append_new(folders, {tidy_folder(folder)});
    }
    return folders;
}

}  // namespace cudapack
