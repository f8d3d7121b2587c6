// Names that a file which the compile read does declare, but not where the source can see them.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/explain/knowledge.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

bool includes(const std::string& file, const std::string& header) {
    return line_that_includes(file, header).has_value();
}

/// Those of `files` that `start` includes, directly or through others, the nearest first.
Strings reached_from(const std::string& start, const Strings& files) {
    Strings reached = {start};
    for (size_t i = 0; i < reached.size(); ++i) {
        for (const auto& include : includes_in(reached[i])) {
            for (const auto& file : files) {
                if (file_name(file) == include.name) append_new(reached, {file});
            }
        }
    }
    return reached;
}

Finding by_shared_guard(const Inquiry& inquiry, const CodePlace& place) {
    const auto guard = guard_taken_from(inquiry, place);
    if (!guard) return std::nullopt;
    return Diagnosis{
        "shared-guard",
        fmt::format("{} is skipped, since {} has the same guard, {}", place.file, guard->second.file, guard->first),
        "give one of them another guard, or #pragma once"};
}

Finding by_order(Inquiry& inquiry, const Message& error, const std::string& word, const CodePlace& place) {
    if (place.file == error.file) {
        // What is indented may be another function's variable.
        if (place.line <= error.line || line_of(place.file, place.line).starts_with(' ') || contains(place.head, "("))
            return std::nullopt;
        return Diagnosis{"declared-later", fmt::format("`{}` is declared only further down, at {}", word, place.text()),
                         fmt::format("declare it above line {}", error.line)};
    }
    if (place.file != inquiry.action.source && includes(place.file, error.file) && includes(error.file, place.file))
        return Diagnosis{"circular-include",
                         fmt::format("{} and {} include each other, so one of them is read before `{}` is declared",
                                     place.file, error.file, word),
                         fmt::format("declare `{}` ahead in {}, in place of the #include", word, error.file)};
    if (const Strings files = inquiry.own_files_read();
        includes(error.file, place.file) && has(reached_from(place.file, files), error.file))
        return Diagnosis{"circular-include",
                         fmt::format("{} leads through other headers to {}, which includes it again, and so is read "
                                     "before `{}` is declared",
                                     place.file, error.file, word),
                         fmt::format("include the headers in another order, so that {} is not the first; or declare "
                                     "`{}` ahead in {}",
                                     file_name(place.file), word, error.file)};
    const Trial trial = is_header_name(place.file) && !includes(error.file, place.file) && !inquiry.follows_edit
                            ? inquiry.trials.run({.first_header = absolute_path(place.file)})
                            : Trial::unknown;
    if (!helps(trial)) return std::nullopt;
    return Diagnosis{
        "declared-later",
        fmt::format("`{}` is declared at {}, which is included only after {}", word, place.text(), error.place()),
        fmt::format("include {} in {}", file_name(place.file), error.file), trial == Trial::compiles};
}

Finding by_namespace(Inquiry& inquiry, const Message& error, const std::string& name, const std::string& word) {
    Strings spaces = find_standard_name("std::" + word) ? Strings{"std"} : Strings();
    for (const auto& place : find_in(inquiry.read, word, Mention::declaration)) {
        // These open their namespaces through macros.
        const auto library = match_any(
            place.file, {"/include...cuda/std/", "/include.../thrust/", "/include.../cub/", "/cooperative_groups"});
        const std::string space = !library                             ? scope_at(place.file, place.line)
                                  : contains(place.file, "/cuda/std/") ? "cuda::std"
                                  : contains(place.file, "/thrust/")   ? "thrust"
                                  : contains(place.file, "/cub/")      ? "cub"
                                                                       : "cooperative_groups";
        if (!contains(space, "__") && !contains(space, "detail") && (!space.empty() || name != word))
            append_new(spaces, {space});
    }
    // The source may leave out a part of the scope that the message spells.
    const std::string line = line_of(error.file, error.line);
    size_t start = find_word(line, word);
    if (start == std::string::npos) return std::nullopt;
    const size_t end = start + word.size();
    while (start > 0 && (line[start - 1] == ':' || is_word_char(line[start - 1]))) --start;
    spaces.resize(std::min<size_t>(spaces.size(), 3));
    for (const auto& space : spaces) {
        const std::string full = fmt::format("{}::{}", space, word);
        const Trial trial = full == name
                                ? Trial::fails_alike
                                : inquiry.trials.run_edited(inquiry.read, line.substr(start, end - start), full);
        if (helps(trial))
            return Diagnosis{
                "other-namespace",
                fmt::format("`{}` is in {}", word, space.empty() ? "the global namespace" : "`" + space + "`"),
                fmt::format("write {} at {}", full, error.place()), trial == Trial::compiles};
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::pair<std::string, CodePlace>> guard_taken_from(const Inquiry& inquiry, const CodePlace& place) {
    const Strings conditions = conditions_at(place.file, place.line, true);
    if (conditions.size() == place.conditions.size()) return std::nullopt;
    const std::string guard = words_of(conditions[0]).back();
    for (const auto& other : find_in(inquiry.read, guard, Mention::macro)) {
        if (other.file != place.file) return std::pair(guard, other);
    }
    return std::nullopt;
}

Finding explain_name_out_of_sight(Inquiry& inquiry, const Message& error) {
    std::string name = unknown_name_in(error);
    const std::string line = line_of(error.file, error.line);
    // In `a::b`, where neither is known, it is `a` that must be found.
    if (!contains(error.text, unqualified(name))) name = name.substr(0, name.find(':'));
    const std::string word = unqualified(name);
    if (word.size() < 3 || !is_identifier(word) || inquiry.is_foreign(error.file) || contains(line, "." + word) ||
        contains(line, "->" + word))
        return std::nullopt;
    for (const auto& place : find_in(inquiry.own_files_read(), word, Mention::declaration)) {
        if (Finding finding = by_shared_guard(inquiry, place)) return finding;
        if (Finding finding = place.conditions.empty() ? by_order(inquiry, error, word, place) : std::nullopt)
            return finding;
    }
    return inquiry.follows_edit ? std::nullopt : by_namespace(inquiry, error, name, word);
}

}  // namespace cudapack
