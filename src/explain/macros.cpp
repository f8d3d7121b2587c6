// Where the macros of a condition get their values, and what would change them.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

bool asks_if_defined(const std::string& condition, const std::string& macro) {
    return match_any(replace_all(condition, " ", ""), {"def" + macro, "defined(" + macro, "defined" + macro})
        .has_value();
}

MacroFacts of_the_manifest(Inquiry& inquiry, const std::string& condition, const std::string& macro,
                           const std::string& value) {
    const std::string fact = fmt::format("the manifest sets {} to {}", macro, value.empty() ? "nothing" : value);
    if (asks_if_defined(condition, macro))
        return {fact + (value == "0" ? ", which still counts as defined" : ""), "take " + macro + " out of `defines`"};
    if (is_identifier(value) && condition.starts_with('#') && value != "true" &&
        find_in(inquiry.read, value, Mention::macro).empty())
        return {fact + ", a word that #if takes for 0",
                find_word(condition, value) == std::string::npos
                    ? "set " + macro + " = 1 in `defines`"
                    : "make " + value + " and its kin macros, each with a number of its own"};
    return {fact, "give " + macro + " another value in `defines`"};
}

MacroFacts of_a_file(const Inquiry& inquiry, const CodePlace& place, const std::string& condition,
                     const std::string& macro, const CodePlace& definition) {
    const std::string value = definition.tail.empty() ? "" : " as " + definition.tail.substr(0, 80);
    if (definition.file.starts_with('<')) {
        const bool is_nvccs = contains(macro, "CUDA") || contains(macro, "NVCC");
        const bool is_cuda = inquiry.unit->language == Language::cuda;
        return {fmt::format("{} defines {}{}",
                            is_nvccs  ? "nvcc"
                            : is_cuda ? "the host compiler, even under nvcc,"
                                      : "the compiler",
                            macro, value),
                ""};
    }
    const std::string fact = fmt::format("{} defines {}{}", definition.text(), macro, value);
    if (inquiry.is_toolkits(definition.file)) return {fact, ""};
    if (match_any(macro, {"VER", "MAJOR", "MINOR"}))
        return {fact, fmt::format("build with a version of {} that passes that test, or with a version of this code "
                                  "that accepts this one",
                                  file_name(definition.file))};
    if (inquiry.is_others(definition.file)) return {fact, "use a build of that library which is configured otherwise"};
    if (!asks_if_defined(condition, macro)) return {fact, "change that definition"};
    if (definition.file == normalized(place.file) || !is_header_name(place.file) || inquiry.is_foreign(place.file))
        return {fact, "remove the #define at " + definition.text()};
    return {fact, fmt::format("include {} before {}, or only one of the two; or remove that definition",
                              file_name(place.file), file_name(definition.file))};
}

std::optional<MacroFacts> of_an_undefined_one(Inquiry& inquiry, const CodePlace& place, const std::string& condition,
                                              const std::string& macro) {
    const std::string zero = asks_if_defined(condition, macro) ? "" : ", so it counts as 0";
    const auto later = inquiry.preprocessed().first_definition(macro);
    if (later && later->file != normalized(place.file))
        return MacroFacts{fmt::format("{} is not defined there{}, although {} defines it", macro, zero, later->text()),
                          fmt::format("include {} before {}", file_name(later->file), place.text())};
    for (const auto& other : find_in(inquiry.surroundings.project_headers(), macro, Mention::macro)) {
        if (other.conditions.empty() && !inquiry.was_read(other.file))
            return MacroFacts{fmt::format("{} would define {}, and is not included{}", other.text(), macro, zero),
                              fmt::format("include {} first, or in place of {}", other.file, file_name(place.file))};
    }
    if (zero.empty() || !condition.starts_with('#') || inquiry.preprocessed().is_empty()) return std::nullopt;
    return MacroFacts{"nothing defines " + macro + zero, ""};
}

/// What is known of one macro, and the way out that follows from it.
std::optional<MacroFacts> facts_of(Inquiry& inquiry, const CodePlace& place, const std::string& condition,
                                   const std::string& macro) {
    const auto definition = inquiry.preprocessed().macro_at(macro, place.file, place.line);
    const auto value = inquiry.value_in_flags(macro);
    if (value && (!definition || definition->file.starts_with('<')))
        return of_the_manifest(inquiry, condition, macro, *value);
    if (!definition) return of_an_undefined_one(inquiry, place, condition, macro);
    if (definition->tail.starts_with('(') && contains(condition, macro + "(")) return std::nullopt;
    return of_a_file(inquiry, place, condition, macro, *definition);
}

}  // namespace

std::optional<MacroUse> macro_that_brings(Inquiry& inquiry, const Message& error, const std::string& word) {
    const std::string line = line_of(error.file, error.line);
    if (word.empty() || word.starts_with("__") || inquiry.unit == nullptr || inquiry.is_foreign(error.file) ||
        inquiry.follows_edit || find_word(line, word) != std::string::npos)
        return std::nullopt;
    constexpr size_t most_words = 100;
    Strings words = words_of(line);
    for (size_t i = 0; i < std::min(most_words, words.size()); ++i) {
        const std::string name = words[i];
        auto macro = inquiry.preprocessed().macro_at(name, error.file, error.line);
        if (!macro) continue;
        if (find_word(macro->tail, word) == std::string::npos) {
            append_new(words, words_of(macro->tail));
            continue;
        }
        while (find_word(line_of(macro->file, macro->line), word) == std::string::npos &&
               line_of(macro->file, macro->line).ends_with('\\'))
            ++macro->line;
        return MacroUse{name, *macro};
    }
    return std::nullopt;
}

Finding explain_macro_in_the_way(Inquiry& inquiry, const Message& error) {
    if (inquiry.follows_edit || inquiry.is_foreign(error.file) || error.file.empty()) return std::nullopt;
    const std::string line = line_of(error.file, error.line);
    size_t tried = 0;
    for (const auto& word : words_of(line)) {
        const auto macro =
            word.starts_with("__") ? std::nullopt : inquiry.preprocessed().macro_at(word, error.file, error.line);
        if (!macro || macro->file == normalized(error.file) || ++tried > 2) continue;
        const LineEdit edit{error.file, error.line, "#undef " + word + "\n" + line};
        if (inquiry.trials.run_edited(inquiry.read, edit) != Trial::compiles) continue;
        return Diagnosis{
            "macro-clash",
            fmt::format("{} makes `{}` a macro, and {} means something else by that name",
                        macro->file.starts_with('<') ? "the compiler or a flag" : macro->text(), word, error.place()),
            fmt::format("write #undef {} above that line; or rename one of the two", word), true};
    }
    return std::nullopt;
}

Finding explain_pasted_name(Inquiry& inquiry, const Message& error) {
    const std::string word = unqualified(unknown_name_in(error));
    const auto has_it = [&](const auto& file) {
        return find_word(code_if_it_has(file, word), word) != std::string::npos;
    };
    const auto pastes = [](const auto& file) { return contains(code_if_it_has(file, "##"), "##"); };
    const Strings files = inquiry.own_files_read();
    if (word.size() < 3 || inquiry.follows_edit || inquiry.is_foreign(error.file) || !error.is_front_ends() ||
        std::ranges::any_of(files, has_it) || std::ranges::none_of(files, pastes))
        return std::nullopt;
    for (size_t size = word.size() - 1; size > 1; --size) {
        for (const auto& part : {word.substr(0, size), word.substr(word.size() - size)}) {
            const auto macro = inquiry.preprocessed().macro_at(part, error.file, error.line);
            if (macro && !macro->tail.starts_with('(') && !inquiry.is_foreign(macro->file))
                return Diagnosis{
                    "pasted-name",
                    fmt::format("`{}` is pasted with ## from the macro `{}`, and ## takes its name and not its value",
                                word, part),
                    "pass it through a second macro, which expands it before the one that pastes"};
        }
    }
    return std::nullopt;
}

Finding explain_header_left_out(Inquiry& inquiry, const Message& error) {
    const std::string word = unqualified(unknown_name_in(error));
    for (const auto& place :
         find_in(word.size() < 4 ? Strings() : inquiry.surroundings.project_headers(), word, Mention::declaration)) {
        for (const auto& file : inquiry.was_read(place.file) ? Strings() : inquiry.own_files_read()) {
            const std::string text = try_read_file(file).value_or("");
            const size_t at = std::min(text.find(file_name(place.file) + "\""), text.find(file_name(place.file) + ">"));
            const auto branches =
                at == std::string::npos ? std::vector<Condition>() : branches_at(file, line_at(text, at));
            if (branches.empty()) continue;
            const MacroFacts macros = macros_behind(inquiry, {file, branches.back().line}, branches.back().text);
            return Diagnosis{
                "condition-not-met",
                fmt::format("`{}` is declared in {}, which {}:{} includes only under `{}`{}", word, place.file, file,
                            line_at(text, at), branches.back().text, macros.text),
                fmt::format(
                    "if {} is for that configuration alone, leave it out of this one; if not, meet the condition{}",
                    error.file, macros.fix.empty() ? "" : ": " + macros.fix)};
        }
    }
    return std::nullopt;
}

Finding explain_name_left_out(Inquiry& inquiry, const Message& error) {
    const std::string word = unqualified(unknown_name_in(error));
    const auto places = find_in(word.size() < 4 ? Strings() : inquiry.read, word, Mention::declaration, 4);
    const auto is_left_out = [&](const CodePlace& place) {
        return !place.conditions.empty() && inquiry.preprocessed().leaves_out(place.file, place.line);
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
        "put its use under the same condition, or meet that" + (macros.fix.empty() ? "" : ": " + macros.fix)};
}

MacroFacts macros_behind(Inquiry& inquiry, const CodePlace& place, const std::string& condition) {
    constexpr size_t most = 3;
    Strings facts;
    MacroFacts all;
    for (const auto& word : words_of(condition)) {
        const bool is_macro_name = (word == upper(word) || word.starts_with("__")) && !word.starts_with("__has_");
        const auto one =
            facts.size() < most && is_macro_name ? facts_of(inquiry, place, condition, word) : std::nullopt;
        if (!one) continue;
        facts.push_back(one->text);
        // Where either of two macros meets the condition, both must go.
        const std::string joint =
            asks_if_defined(condition, word) && contains(condition, "||") && !contains(condition, "!defined(" + word)
                ? ", and "
                : "; or ";
        if (!contains(all.fix, one->fix)) all.fix += (all.fix.empty() ? "" : joint) + one->fix;
    }
    all.text = facts.empty() ? "" : "; " + listed(facts);
    return all;
}

}  // namespace cudapack
