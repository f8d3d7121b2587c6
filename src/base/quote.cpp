#include "cudapack/base/quote.hpp"

#include <fmt/core.h>

namespace cudapack {

std::string shell_quote(std::string_view word) {
    const bool plain = !word.empty() && std::all_of(word.begin(), word.end(), [](char c) {
        return is_word_char(c) || std::string_view("@%+=:,./-").find(c) != std::string_view::npos;
    });
    return plain ? std::string(word) : "'" + replace_all(word, "'", "'\\''") + "'";
}

std::string shell_join(const Strings& words) {
    Strings quoted;
    for (const auto& word : words) quoted.push_back(shell_quote(word));
    return join(quoted, " ");
}

std::optional<Strings> shell_split(std::string_view line) {
    const auto one_of = [](char c, std::string_view set) { return set.find(c) != std::string_view::npos; };
    Strings words;
    bool in_word = false;
    char quote = 0;
    for (size_t i = 0; i < line.size(); ++i) {
        const char c = line[i];
        if (quote == 0 && one_of(c, " \t")) {
            in_word = false;
            continue;
        }
        if (!in_word) words.emplace_back();
        in_word = true;
        if (quote != 0 && c == quote) {
            quote = 0;
        } else if (quote == 0 && one_of(c, "'\"")) {
            quote = c;
        } else if (quote != '\'' && c == '\\' && i + 1 < line.size() && (quote == 0 || one_of(line[i + 1], "$`\"\\"))) {
            words.back() += line[++i];
        } else if ((quote != '\'' && one_of(c, "$`")) || (quote == 0 && one_of(c, "|&;<>()*?\n"))) {
            return std::nullopt;
        } else {
            words.back() += c;
        }
    }
    if (quote != 0) return std::nullopt;
    return words;
}

std::string response_file(const Strings& words) {
    std::string text;
    for (const auto& word : words) {
        for (const char c : word) {
            if (std::string_view(" \t\r\n\v\f'\"\\").find(c) != std::string_view::npos) text += '\\';
            text += c;
        }
        text += word.empty() ? "''\n" : "\n";
    }
    return text;
}

std::string string_literal(std::string_view text) {
    std::string literal = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') literal += '\\';
        literal += c == '\n' ? "\\n" : c == '\r' ? "\\r" : c == '\t' ? "\\t" : std::string(1, c);
    }
    return literal + '"';
}

std::string julia_literal(std::string_view text) { return replace_all(string_literal(text), "$", "\\$"); }

}  // namespace cudapack
