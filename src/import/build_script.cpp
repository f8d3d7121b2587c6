#include "cudapack/import/build_script.hpp"
#include <map>
#include <set>

namespace cudapack {
namespace {

size_t end_of_string(std::string_view text, size_t start, std::string_view quote) {
    size_t at = start;
    while (at < text.size() && !text.substr(at).starts_with(quote)) at += text[at] == '\\' ? 2 : 1;
    return std::min(at, text.size());
}

bool is_mark(const BuildScript::Pieces& pieces, size_t at, std::string_view mark) {
    return at < pieces.size() && !pieces[at].is_string && pieces[at].text == mark;
}

/// Puts its text in the place of each Python variable that is assigned once, and to a plain string.
void expand_constants(BuildScript::Pieces& pieces, const std::set<size_t>& statement_starts) {
    std::map<std::string, std::string> constants;
    std::map<std::string, int> assignments;
    for (const size_t at : statement_starts) {
        if (at + 2 >= pieces.size() || pieces[at].is_string || !is_mark(pieces, at + 1, "=")) continue;
        ++assignments[pieces[at].text];
        if (pieces[at + 2].is_string && statement_starts.contains(at + 3))
            constants[pieces[at].text] = pieces[at + 2].text;
    }
    std::erase_if(constants, [&](const auto& constant) { return assignments[constant.first] > 1; });

    BuildScript::Pieces expanded;
    for (size_t at = 0; at < pieces.size(); ++at) {
        BuildScript::Piece piece = pieces[at];
        if (is_mark(pieces, at, "f") && at + 1 < pieces.size() && pieces[at + 1].is_string) {
            piece = pieces[++at];
            for (const auto& [name, text] : constants) piece.text = replace_all(piece.text, "{" + name + "}", text);
        } else if (!piece.is_string && constants.contains(piece.text) && !is_mark(pieces, at + 1, "=")) {
            piece = {constants[piece.text], true};
        }
        expanded.push_back(std::move(piece));
    }
    pieces = std::move(expanded);
}

/// These CMake commands run another program or print, so their options are not a compiler's until they name one.
bool has_foreign_options(const std::string& command) {
    return has(split("execute_process add_custom_command add_custom_target add_test externalproject_add message", " "),
               command);
}

/// A word of a CMake argument, without the condition of a generator expression around it.
std::string without_condition(std::string word) {
    if (word.starts_with("$<") && contains(word, ">:")) word.erase(0, word.rfind(">:") + 2);
    while (word.ends_with('>') && !contains(word, "<")) word.pop_back();
    return word.starts_with("SHELL:") ? word.substr(6) : word;
}

}  // namespace

BuildScript::BuildScript(std::string_view text, ScriptLanguage language) : language_(language) {
    const bool is_cmake = language == ScriptLanguage::cmake;
    const std::string_view comment = language == ScriptLanguage::rust ? "//" : "#";
    const auto is_in_word = [&](char c) { return is_cmake ? !contains(" \t\r\n()\"#", {&c, 1}) : is_word_char(c); };
    std::set<size_t> statement_starts = {0};
    int open_brackets = 0;
    for (size_t at = 0; at < text.size();) {
        const std::string_view rest = text.substr(at);
        if (contains("([{", rest.substr(0, 1))) ++open_brackets;
        if (contains(")]}", rest.substr(0, 1))) --open_brackets;
        if (rest[0] == '\n' && open_brackets == 0) statement_starts.insert(pieces_.size());
        if (rest.starts_with(comment)) {
            at = text.find('\n', at);
        } else if (rest[0] == '"' || (rest[0] == '\'' && language == ScriptLanguage::python)) {
            const bool is_triple = language == ScriptLanguage::python && rest.starts_with(std::string(3, rest[0]));
            const std::string_view quote = rest.substr(0, is_triple ? 3 : 1);
            const size_t end = end_of_string(rest, quote.size(), quote);
            pieces_.push_back({std::string(rest.substr(quote.size(), end - quote.size())), true});
            at += end + quote.size();
        } else {
            const auto length = static_cast<size_t>(std::ranges::find_if_not(rest, is_in_word) - rest.begin());
            const std::string_view piece = rest.substr(0, std::max<size_t>(length, 1));
            at += piece.size();
            const bool is_argument = is_cmake && length > 0 && !trim(text.substr(at, 8)).starts_with('(');
            // CMake's commands may be written in either case.
            if (!trim(piece).empty())
                pieces_.push_back({is_cmake && !is_argument ? lower(piece) : std::string(piece), is_argument});
        }
    }
    if (language == ScriptLanguage::python) expand_constants(pieces_, statement_starts);
}

std::vector<BuildScript::Pieces> BuildScript::calls_of(const std::string& pattern) const {
    std::vector<Pieces> calls;
    for (size_t at = 0; at < pieces_.size(); ++at) {
        if (pieces_[at].is_string || !is_mark(pieces_, at + 1, "(") || !matches_glob(pattern, pieces_[at].text))
            continue;
        Pieces& call = calls.emplace_back();
        int depth = 1;
        for (at += 2; at < pieces_.size(); ++at) {
            if (is_mark(pieces_, at, "(")) ++depth;
            if (is_mark(pieces_, at, ")") && --depth == 0) break;
            call.push_back(pieces_[at]);
        }
    }
    return calls;
}

std::vector<Strings> BuildScript::lists() const {
    std::vector<Strings> lists;
    std::optional<Strings> open;
    for (size_t at = 0; at < pieces_.size(); ++at) {
        if (is_mark(pieces_, at, "[")) open.emplace();
        if (!open) continue;
        if (pieces_[at].is_string) open->push_back(pieces_[at].text);
        if (!is_mark(pieces_, at, "]")) continue;
        lists.push_back(std::move(*open));
        open.reset();
    }
    return lists;
}

Strings BuildScript::flag_words() const {
    const bool is_cmake = language_ == ScriptLanguage::cmake;
    Strings words;
    bool is_foreign = false;
    for (const Piece& piece : pieces_) {
        if (!piece.is_string && is_identifier(piece.text)) is_foreign = is_cmake && has_foreign_options(piece.text);
        if (contains(lower(piece.text), "nvcc") || contains(piece.text, "CUDA_COMPILER")) is_foreign = false;
        if (!piece.is_string || is_foreign) continue;
        Strings parts = split(piece.text, " \t\r\n;");
        if (is_cmake) std::ranges::transform(parts, parts.begin(), without_condition);
        // A string may hold several flags, after a variable too. Other strings of several words are sentences.
        if (parts.size() > 1 && !parts[0].starts_with('-') && !contains(parts[0], "{")) continue;
        append(words, parts);
    }
    return words;
}

Strings BuildScript::strings_in(const Pieces& pieces) {
    Strings strings;
    for (const auto& piece : pieces) {
        if (piece.is_string) strings.push_back(piece.text);
    }
    return strings;
}

std::string BuildScript::argument(const Pieces& call, const std::string& keyword) {
    size_t value = 0;
    int depth = 0;
    for (size_t at = 0; at < call.size(); ++at) {
        if (is_mark(call, at, "(")) ++depth;
        if (is_mark(call, at, ")")) --depth;
        if (depth == 0 && is_mark(call, at, keyword) && is_mark(call, at + 1, "=")) value = at + 2;
    }
    const bool is_whole = value + 1 == call.size() || is_mark(call, value + 1, ",");
    return is_whole && call[value].is_string ? call[value].text : "";
}

}  // namespace cudapack
