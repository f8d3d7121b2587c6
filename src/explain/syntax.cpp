// Code that does not parse, as with a bracket or a semicolon too few or too many. The compiler points at where it
// noticed, which is later.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

struct Mark {
    std::string file;
    size_t line = 0;
    size_t column = 0;

    [[nodiscard]] LineEdit replaced(size_t size, const std::string& text) const {
        return {file, line, line_of(file, line).replace(column, size, text)};
    }
    [[nodiscard]] char character() const { return line_of(file, line)[column]; }
    [[nodiscard]] std::string place() const { return fmt::format("{}:{}", file, line); }
};

/// Macros have changed the line that nvcc shows, but seldom on both sides of the caret.
std::optional<Mark> caret_in_source(const Message& error) {
    const auto [before, after] = error.around_caret();
    const std::string line = line_of(error.file, error.line);
    size_t column = after.empty() && !before.empty() ? line.size() : std::string::npos;
    if (!after.empty() && trim(line).starts_with(trim(before)))
        column = line.find_first_not_of(" \t", line.find(trim(before)) + trim(before).size());
    for (size_t size = after.size(); column == std::string::npos && size > 0; --size)
        column = line.rfind(after.substr(0, size));
    return column == std::string::npos ? std::nullopt : std::optional(Mark{error.file, error.line, column});
}

/// The last character of code before the mark, which may be that of a header included there.
std::optional<Mark> code_before(Inquiry& inquiry, const Mark& mark) {
    const Strings lines = lines_of_code(mark.file);
    for (size_t line = std::min(mark.line, lines.size()); line > 0; --line) {
        const std::string text = lines[line - 1].substr(0, line == mark.line ? mark.column : std::string::npos);
        // nvcc takes a mark such as __global__ for the end of what came before.
        if (std::ranges::all_of(split(text, " \t\r"), [](const auto& word) { return matches_glob("__*__", word); }))
            continue;
        if (line < mark.line && !trim(text).starts_with('#') && !conditions_at(mark.file, line).empty() &&
            inquiry.preprocessed().leaves_out(mark.file, line))
            continue;
        if (!trim(text).starts_with('#')) return Mark{mark.file, line, text.find_last_not_of(" \t\r")};
        for (const auto& header : contains(text, "include") ? inquiry.own_files_read() : Strings()) {
            if (header != mark.file && mark.line != std::string::npos && line_that_includes(mark.file, header) == line)
                return code_before(inquiry, {header, std::string::npos, 0});
        }
    }
    return std::nullopt;
}

bool is_in_macro(const std::string& file, size_t line) {
    while (line > 1 && line_of(file, line - 1).ends_with('\\')) --line;
    return trim(line_of(file, line)).starts_with("#define");
}

struct Repair {
    LineEdit edit;
    std::string cause;
    std::string fix;
};

/// The likeliest first.
std::vector<Repair> repairs_for(const Message& error, const Mark& caret, const Mark& last) {
    std::vector<Repair> repairs;
    const auto insert = [&](const std::string& text) {
        repairs.push_back(
            {last.replaced(1, last.character() + text), fmt::format("{} lacks a `{}`", last.place(), text), "add it"});
    };
    const auto remove = [&](const Mark& mark) {
        repairs.push_back({mark.replaced(1, ""), fmt::format("{} has a `{}` too many", mark.place(), mark.character()),
                           mark.character() == ',' && trim(line_of(mark.file, mark.line + 1)).starts_with('#')
                               ? "remove it, and start what the #if below it adds with one"
                               : "remove it"});
    };
    if (error.line > 1 && is_in_macro(error.file, error.line - 1) && !is_in_macro(error.file, error.line))
        repairs.push_back({{error.file, error.line - 1, line_of(error.file, error.line - 1) + " \\"},
                           fmt::format("the macro ends at {}:{}, which has no backslash", error.file, error.line - 1),
                           "end that line with one"});
    if (last.character() == ',' && contains(")>{", std::string(1, caret.character()))) remove(last);
    if (caret.character() == '}' && open_braces(code_in(error.file)) < 0) remove(caret);
    // A `;` before a function's body would compile, and mean something else.
    if (caret.character() != '{' || !contains(error.text, ";")) {
        for (const char wanted : std::string_view(";)]>")) {
            if (match_any(error.text, {fmt::format("expected...\"{}\"", wanted), fmt::format("expected '{}'", wanted),
                                       fmt::format("expected...or '{}'", wanted)}) ||
                (wanted == ';' && (last.line != caret.line || last.file != caret.file)))
                insert(std::string(1, wanted));
        }
    }
    if (is_word_char(caret.character())) insert(",");
    if (contains(",;)]", std::string(1, caret.character()))) remove(caret);
    return repairs;
}

/// The line at which a block's indentation says that it has ended, although no `}` does.
Finding by_indentation(const Message& error) {
    const std::string code = code_in(error.file);
    if (contains(code, "#el") || open_braces(code) <= 0) return std::nullopt;
    std::vector<size_t> open;
    const auto indent_at = [&](size_t at) {
        const size_t start = code.rfind('\n', at) + 1;
        return code.find_first_not_of(" \t", start) - start;
    };
    for (size_t at = 0; (at = code.find_first_of("{}", at)) < start_of_line(code, error.line); ++at) {
        if (code[at] == '{') open.push_back(at);
        if (code[at] == '{' || open.empty()) continue;
        const bool is_lone = trim(line_of(error.file, line_at(code, open.back()))).ends_with('{') &&
                             trim(line_of(error.file, line_at(code, at))).starts_with('}');
        if (is_lone && open.size() > 1 && indent_at(at) == indent_at(open[open.size() - 2]) &&
            indent_at(at) < indent_at(open.back()))
            break;
        open.pop_back();
    }
    return Diagnosis{"unclosed-brace",
                     fmt::format("{} has more {{ than }}{}", error.file,
                                 open.empty() ? ""
                                              : fmt::format("; the last one that is still open is on line {}",
                                                            line_at(code, open.back()))),
                     "close it"};
}

}  // namespace

Finding explain_unclosed_brace(Inquiry& inquiry, const Message& error) {
    if (!match_any(inquiry.raw_output, {"At end of source", "at end of input"})) return std::nullopt;
    for (const auto& file : inquiry.own_files_read()) {
        const std::string code = code_in(file);
        // Each branch of an #if may open the same block.
        if (file != error.file && !contains(code, "#el") && !contains(code, "'{'") && open_braces(code) > 0)
            return Diagnosis{"unclosed-brace", file + " leaves a { open, and all that follows it lands inside",
                             "close it"};
    }
    return std::nullopt;
}

Finding explain_brace_under_condition(Inquiry& inquiry, const Message& error) {
    if (inquiry.follows_edit || inquiry.is_foreign(error.file) || !error.text.starts_with("expected") ||
        !contains(code_in(error.file), "#endif"))
        return std::nullopt;
    const Strings lines = lines_of_code(error.file);
    ptrdiff_t open = 0;
    size_t first_left_out = 0;
    for (size_t line = 1; line <= lines.size(); ++line) {
        const ptrdiff_t braces =
            open_braces(lines[line - 1]) == 0 || is_in_macro(error.file, line) ? 0 : open_braces(lines[line - 1]);
        const bool is_left_out = braces != 0 && inquiry.preprocessed().leaves_out(error.file, line) &&
                                 !conditions_at(error.file, line).empty();
        open += is_left_out ? 0 : braces;
        if (is_left_out && first_left_out == 0) first_left_out = line;
    }
    if (open == 0 || first_left_out == 0 || open_braces(code_in(error.file)) != 0) return std::nullopt;
    return Diagnosis{"unclosed-brace",
                     fmt::format("the brace at {}:{} is left out by `{}`, and its partner is not", error.file,
                                 first_left_out, conditions_at(error.file, first_left_out).back()),
                     "put both under that condition"};
}

Finding explain_open_quote(Inquiry& inquiry, const Message& error) {
    const auto said = match_sign(inquiry.raw_output, fmt::format("{}:{}:...missing terminating {{quote}} character",
                                                                 file_name(error.file), error.line));
    if (!said || said->at("quote").size() != 1 || contains(error.lines[0], "#error") || inquiry.follows_edit)
        return std::nullopt;
    return Diagnosis{"open-quote", fmt::format("{} opens a {} and does not close it", error.place(), said->at("quote")),
                     inquiry.is_others(error.file) ? "that file may be damaged; restore it from its library"
                                                   : "close it, or restore the line"};
}

Finding explain_punctuation(Inquiry& inquiry, const Message& error) {
    if (inquiry.follows_edit || inquiry.is_foreign(error.file) ||
        !match_any(error.text, {"expected ", "function-definition is not allowed", "two or more data types",
                                "invalid combination of type", "may not be defined in a return type"}))
        return std::nullopt;
    const auto caret = caret_in_source(error);
    const auto last = caret ? code_before(inquiry, *caret) : std::nullopt;
    if (!caret || !last) return by_indentation(error);
    // A ; would only make a statement of it.
    if (match_sign(inquiry.raw_output, fmt::format("{}({}): warning #174-D", file_name(last->file), last->line)))
        return Diagnosis{"punctuation",
                         last->place() + " ends with an expression that does nothing, and belongs to no statement",
                         "put it where it is meant to be, or remove it"};
    for (const auto& repair : repairs_for(error, *caret, *last)) {
        if (Diagnosis diagnosis{"punctuation", repair.cause, repair.fix}; try_edits(inquiry, {repair.edit}, diagnosis))
            return diagnosis;
    }
    if (Finding finding = by_indentation(error)) return finding;
    if (match_any(error.text, {"expected an expression", "expected primary-expression"}) &&
        contains("&*+-/%=!~?|,", std::string(1, last->character())) &&
        contains("),;]", std::string(1, caret->character())))
        return Diagnosis{"punctuation",
                         fmt::format("{} has a `{}` with no operand after it", last->place(), last->character()),
                         "write the name or value that is missing; if a generator or a macro was to put it there, see "
                         "why that gave nothing"};
    if (caret->character() != '{' || last->character() != ')' ||
        !match_any(error.text, {"expected a \";\"", "function-definition"}))
        return std::nullopt;
    return Diagnosis{"nested-function", error.place() + " defines a function inside another, which C++ does not allow",
                     "move it out, or make it a lambda"};
}

Finding explain_early_parenthesis(Inquiry& inquiry, const Message& error) {
    const auto said = match_sign(error.text, R"(macro "{name}" passed {given} arguments, but takes just 1)");
    if (!said) return std::nullopt;
    const std::string code = code_in(error.file);
    const size_t use = code.rfind(said->at("name"), start_of_line(code, error.line + 1));
    const Strings arguments =
        split_arguments(enclosed(trim(code.substr(std::min(use + said->at("name").size(), code.size())))));
    if (use == std::string::npos || arguments.size() < 2 || !arguments[0].ends_with(')')) return std::nullopt;
    const size_t open = arguments[0].find('(');
    const std::string callee = callee_at_end(arguments[0].substr(0, open + 1));
    const size_t all = split_arguments(enclosed(arguments[0].substr(open))).size() + arguments.size() - 1;
    for (const auto& place : find_in(inquiry.read, unqualified(callee), Mention::function)) {
        if (split_arguments(enclosed(place.tail)).size() == all)
            return Diagnosis{"punctuation",
                             fmt::format("a `)` at {}:{} ends the call of `{}` early, and the rest of its {} arguments "
                                         "go to the macro `{}`",
                                         error.file, line_at(code, use), callee, all, said->at("name")),
                             "move that `)` after the last argument"};
    }
    return std::nullopt;
}

Finding explain_statement_outside(Inquiry& inquiry, const Message& error) {
    if (!match_any(error.text,
                   {"expected constructor, destructor", "expected unqualified-id before", "expected a declaration",
                    "has no storage class or type specifier", "does not name a type", "expected a type specifier"}))
        return std::nullopt;
    // GCC puts the error in the macro, and its use in a note.
    CodePlace place{error.file, error.line};
    for (const auto& note : error.lines) {
        if (const auto use = match_sign(note, "{file}:{line}:...note: in expansion of macro"))
            place = {use->at("file"), static_cast<size_t>(parse_integer(use->at("line")).value_or(0))};
    }
    const std::string code = code_in(place.file);
    const std::string line(trim(line_of(place.file, place.line)));
    const std::string first(line.begin(),
                            std::ranges::find_if(line, [](char c) { return !is_word_char(c) && c != ':'; }));
    const bool is_statement = has(Strings{"if", "for", "while", "do", "return", "switch"}, first) ||
                              (contains("(=.[", trim(line.substr(first.size()) + "_").substr(0, 1)) &&
                               !find_in(inquiry.read, unqualified(first), Mention::declaration).empty());
    if (!is_statement || inquiry.is_foreign(place.file) || is_in_function(place.file, place.line)) return std::nullopt;
    return Diagnosis{"statement-outside",
                     fmt::format("{} is a statement, and stands outside any function", place.text()),
                     open_braces(code) < 0 ? "remove the } too many that has ended the function above it"
                                           : "move it into a function"};
}

Finding explain_undefined_mark(Inquiry& inquiry, const Message& error) {
    if (error.file.empty() || inquiry.is_foreign(error.file) || inquiry.follows_edit) return std::nullopt;
    const std::string code = code_in(error.file);
    const size_t end = start_of_line(code, error.line + 1);
    // It may stand on a line of its own.
    const size_t start = start_of_line(code, std::max<size_t>(error.line, 2) - 1);
    for (const auto& word : words_of(code.substr(start, end - start))) {
        const bool is_mark =
            word.size() > 3 && (word == upper(word) || (word.starts_with("__") && !word.ends_with("__")));
        const auto place =
            is_mark ? place_on_line(error.file, line_at(code, find_word(code, word, start)), word) : std::nullopt;
        if (!place || place->is_macro() || place->tail.empty() || contains(place->head, "=") ||
            (!is_word_char(place->tail[0]) && place->tail != "{") ||
            !find_in(inquiry.read, word, Mention::macro).empty())
            continue;
        const Trial trial = inquiry.trials.run({.host_flags = {"-D" + word + "="}});
        if (!helps(trial)) continue;
        const auto elsewhere = find_in(inquiry.surroundings.project_headers(), word, Mention::macro);
        const std::string cause = fmt::format(
            "`{}` stands in a declaration as a macro for an attribute would, and nothing that {} includes defines it",
            word, inquiry.action.source);
        if (!elsewhere.empty())
            return Diagnosis{"undefined-mark", cause + "; " + elsewhere[0].text() + " does", "include that header"};
        return Diagnosis{"undefined-mark", cause, fmt::format("add {} = \"\" to `defines`", word),
                         trial == Trial::compiles};
    }
    return std::nullopt;
}

}  // namespace cudapack
