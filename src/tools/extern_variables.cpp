#include "cudapack/tools/extern_variables.hpp"

#include <set>
#include <utility>

#include "cudapack/base/path.hpp"

namespace cudapack {
namespace {

/// Without directives, and without the headers of the toolkit and the compiler.
std::string users_text(std::string_view text, const Strings& system_dirs) {
    std::string kept;
    bool is_users = true;
    std::string_view file;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        // A line marker, which names the file that the following text came from.
        if (line.starts_with("# ")) {
            const std::string_view previous = std::exchange(file, between(line, "\"", "\""));
            if (file == previous) continue;
            is_users = std::none_of(system_dirs.begin(), system_dirs.end(),
                                    [&](const auto& folder) { return is_within(file, folder); });
        } else if (is_users && !line.starts_with('#')) {
            kept.append(line).append(" ");
        }
    }
    return kept;
}

}  // namespace

std::optional<std::string> unreported_extern_variable(const Action& call, std::string_view preprocessed) {
    if (has(call.argv, "-dc") || has(call.argv, "-rdc=true")) return std::nullopt;
    // No parser is needed. After preprocessing, a memory space is an attribute, and a variable's name is the last word
    // before its brackets or its initialiser. A wrong guess costs only separate compilation, which is always right.
    // Where that warning is no error, the source is a whole module, and extern "C" gives a loader the variable's name.
    const bool is_whole_module = std::ranges::none_of(call.argv, [](const auto& word) {
        return word.starts_with("-diag-error=") && contains(word, extern_variable_warning);
    });
    std::set<std::string> declared;
    std::set<std::string> defined;
    for (const auto& statement : split(users_text(preprocessed, call.system_dirs), ";{}")) {
        std::string rest = statement;
        for (const char* space : {"__attribute__((device))", "__attribute__((constant))", "__attribute__((managed))"})
            rest = replace_all(rest, space, " ");
        const Strings words = split(rest.substr(0, rest.find_first_of("[=")), " \t*&");
        // A parenthesis means a function, or shared memory.
        if (rest == statement || words.empty() || contains(rest.substr(0, rest.find('=')), "(")) continue;
        const bool is_only_named = is_whole_module && has(words, "\"C\"");
        (has(words, "extern") && !contains(rest, "=") && !is_only_named ? declared : defined).insert(words.back());
    }
    // In nvcc's words, so that the planner takes it as the verdict that it is.
    for (const auto& name : declared) {
        if (!defined.contains(name))
            return "error: extern declaration of the entity " + name + " is treated as a static definition\n";
    }
    return std::nullopt;
}

}  // namespace cudapack
