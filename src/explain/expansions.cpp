// What macros have made of the line that fails.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {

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

void name_the_macro(Inquiry& inquiry, const Message& error, Diagnosis& diagnosis) {
    const std::string word = error.word_at_caret();
    // GCC names it in a note.
    const auto macro = error.is_front_ends() && word != "std" ? macro_that_brings(inquiry, error, word) : std::nullopt;
    if (!macro || contains(diagnosis.cause, "`" + macro->name + "`") || inquiry.is_foreign(macro->place.file)) return;
    diagnosis.cause +=
        fmt::format("; `{}` comes from the macro `{}`, {}", word, macro->name,
                    macro->place.file.starts_with('<') ? "which a flag defines" : "at " + macro->place.text());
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

}  // namespace cudapack
