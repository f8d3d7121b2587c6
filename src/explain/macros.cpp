// Where the macros of a condition get their values, and what would change them.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

/// What is known of one macro, and the way out that follows from it.
std::optional<MacroFacts> facts_of(Inquiry& inquiry, const Message& error, const std::string& condition,
                                   const std::string& macro) {
    const bool asks_if_defined =
        match_any(replace_all(condition, " ", ""), {"def" + macro, "defined(" + macro, "defined" + macro}).has_value();
    if (const auto value = inquiry.value_in_flags(macro)) {
        const std::string fact = fmt::format("the manifest sets {} to {}", macro, value->empty() ? "nothing" : *value);
        if (asks_if_defined)
            return MacroFacts{fact + (*value == "0" ? ", which still counts as defined" : ""),
                              "take " + macro + " out of `defines`"};
        if (is_identifier(*value) && condition.starts_with('#') && *value != "true" &&
            find_in(inquiry.read, *value, Mention::macro).empty())
            return MacroFacts{fact + ", a word that #if takes for 0", "set " + macro + " = 1 in `defines`"};
        return MacroFacts{fact, "give " + macro + " another value in `defines`"};
    }
    if (const auto places = find_in(inquiry.read, macro, Mention::macro); !places.empty()) {
        const CodePlace& place = places[0];
        if (place.tail.starts_with('(') && contains(condition, macro + "(")) return std::nullopt;
        const std::string fact = fmt::format("{} defines {}{}", place.text(), macro,
                                             place.tail.empty() ? "" : " as " + place.tail.substr(0, 80));
        if (contains(macro, "VER") || contains(macro, "MAJOR") || contains(macro, "MINOR"))
            return MacroFacts{fact, fmt::format("build with a version of {} that passes that test, or with a version "
                                                "of this code that accepts this one",
                                                file_name(place.file))};
        if (asks_if_defined && place.file != error.file && is_header_name(error.file))
            return MacroFacts{fact,
                              fmt::format("include {} before {}, or only one of the two; or remove that definition",
                                          file_name(error.file), file_name(place.file))};
        return MacroFacts{fact, inquiry.is_others(place.file)
                                    ? "use that library as it was configured, or a build of it with another " + macro
                                    : "change that definition"};
    }
    for (const auto& place : find_in(inquiry.surroundings.project_headers(), macro, Mention::macro)) {
        if (asks_if_defined && place.conditions.empty())
            return MacroFacts{fmt::format("{} would define {}, and is not included", place.text(), macro),
                              fmt::format("include {} first, or in place of {}", place.file, file_name(error.file))};
    }
    return std::nullopt;
}

}  // namespace

MacroFacts macros_behind(Inquiry& inquiry, const Message& error, const std::string& condition) {
    constexpr size_t most = 3;
    Strings facts;
    MacroFacts all;
    for (const auto& word : words_of(condition)) {
        const auto one = facts.size() < most && word == upper(word) && !word.starts_with("__")
                             ? facts_of(inquiry, error, condition, word)
                             : std::nullopt;
        if (!one) continue;
        facts.push_back(one->text);
        if (!contains(all.fix, one->fix)) all.fix += (all.fix.empty() ? "" : "; or ") + one->fix;
    }
    all.text = facts.empty() ? "" : "; " + listed(facts);
    return all;
}

void offer_to_switch_off(Inquiry& inquiry, const Message& error, Diagnosis& diagnosis) {
    if (diagnosis.was_tried || diagnosis.edit || inquiry.follows_edit || contains(diagnosis.fix, "out of `defines`") ||
        diagnosis.kind == "error-directive")
        return;
    for (const auto& macro : words_of(join(conditions_at(error.file, error.line), " "))) {
        const auto value = macro.starts_with("__") ? std::nullopt : inquiry.value_in_flags(macro);
        if (!value ||
            inquiry.trials.run({.dropped = {{"-D" + macro + "=" + *value}, {"-D" + macro}}}) != Trial::compiles)
            continue;
        diagnosis.fix += fmt::format("{}take {} out of `defines`, to do without that code",
                                     diagnosis.fix.empty() ? "" : "; or ", macro);
        return;
    }
}

}  // namespace cudapack
