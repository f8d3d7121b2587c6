// Names that are declared, but only where an #if leaves them out.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {

Finding explain_opt_in(Inquiry& inquiry, const Message& error) {
    if (unknown_name_in(error).empty() || inquiry.follows_edit) return std::nullopt;
    // A library may open its namespaces through macros, so any word of the line may be the one that it has.
    Strings words = words_of(line_of(error.file, error.line));
    std::erase_if(words, [](const auto& word) { return word.size() < 6; });
    Strings tried;
    for (const auto& file : inquiry.read) {
        const std::string code = inquiry.is_others(file) ? code_if_it_has(file, "_ENABLE_") : "";
        for (const auto& word : code.empty() ? Strings() : words) {
            const size_t at = find_word(code, word);
            for (const auto& condition : at == std::string::npos ? Strings() : conditions_at(file, line_at(code, at))) {
                for (const auto& macro : words_of(condition)) {
                    if (!contains(macro, "_ENABLE_") || macro.starts_with('_') || has(tried, macro) ||
                        tried.size() == 2)
                        continue;
                    tried.push_back(macro);
                    const std::string cause =
                        fmt::format("{} has what {} uses only under `{}`", file, error.place(), condition);
                    if (Finding finding = try_macro(inquiry, macro, condition, true, cause)) return finding;
                }
            }
        }
    }
    return std::nullopt;
}

std::optional<SkippedInclude> skipped_include_of(const Inquiry& inquiry, const std::string& header) {
    for (const auto& file : inquiry.was_read(header) ? Strings() : inquiry.own_files_read()) {
        const size_t line = line_that_includes(file, header).value_or(0);
        const auto branches = line == 0 ? std::vector<Condition>() : branches_at(file, line);
        if (!branches.empty()) return SkippedInclude{{file, line}, branches.back()};
    }
    return std::nullopt;
}

Finding try_to_include(Inquiry& inquiry, const SkippedInclude& include, const std::string& cause) {
    const std::string& condition = include.condition.text;
    size_t tried = 0;
    for (const auto& macro : words_of(condition)) {
        if (!is_settable_macro(macro) || ++tried > 2) continue;
        if (Finding finding = try_macro(inquiry, macro, condition, true, cause + include.only_under())) return finding;
    }
    return std::nullopt;
}

Finding explain_template_not_defined(Inquiry& inquiry, const Message& error) {
    if (!match_any(error.text, {"is used but never defined", "was referenced but not defined"})) return std::nullopt;
    const std::string word = callee_at_end(error.text.substr(0, error.text.find('(') + 1));
    for (const auto& place : find_in(inquiry.surroundings.project_headers(), word, Mention::definition)) {
        if (!inquiry.was_read(place.file))
            return Diagnosis{
                "missing-include",
                fmt::format("`{}` is defined at {}, which is not included, and no other file can make this "
                            "instance of it",
                            word, place.text()),
                fmt::format("include {} in {}", place.file, inquiry.action.source)};
    }
    return std::nullopt;
}

Finding explain_header_left_out(Inquiry& inquiry, const Message& error) {
    const std::string word = unqualified(unknown_name_in(error));
    for (const auto& place :
         find_in(word.size() < 4 ? Strings() : inquiry.surroundings.project_headers(), word, Mention::declaration)) {
        const auto include = skipped_include_of(inquiry, place.file);
        if (!include) continue;
        const MacroFacts macros =
            macros_behind(inquiry, {include->place.file, include->condition.line}, include->condition.text);
        return Diagnosis{
            "condition-not-met",
            fmt::format("`{}` is declared in {}{}{}", word, place.file, include->only_under(), macros.text),
            fmt::format("if {} is for that configuration alone, leave it out of this one; if not, meet the condition{}",
                        error.file, macros.fix.empty() ? "" : ": " + macros.fix)};
    }
    return std::nullopt;
}

Finding explain_name_left_out(Inquiry& inquiry, const Message& error) {
    const std::string word = unqualified(unknown_name_in(error));
    const auto places = find_in(word.size() < 4 ? Strings() : inquiry.read, word, Mention::declaration, 4);
    const auto is_left_out = [&](const CodePlace& place) {
        // A macro's later lines are not among the preprocessor's, even where it is defined.
        return !branches_at(place.file, place.line).empty() && !line_of(place.file, place.line - 1).ends_with('\\') &&
               inquiry.preprocessed().leaves_out(place.file, place.line);
    };
    if (places.empty() || !std::ranges::all_of(places, is_left_out)) return std::nullopt;
    const CodePlace& place = places[0];
    if (place.file == error.file && is_in_function(place.file, place.line)) return std::nullopt;
    const auto branches = branches_at(place.file, place.line);
    Strings texts;
    for (const auto& branch : branches) texts.push_back(branch.text);
    const MacroFacts macros = macros_behind(inquiry, {place.file, branches.back().line}, join(texts, " "));
    return Diagnosis{
        "condition-not-met",
        fmt::format("`{}` is declared at {} only under `{}`, which does not hold here{}", word, place.text(),
                    join(texts, "` and `"), macros.text),
        (inquiry.is_others(error.file) ? "meet that" : "put its use under the same condition, or meet that") +
            (macros.fix.empty() ? "" : ": " + macros.fix)};
}

}  // namespace cudapack
