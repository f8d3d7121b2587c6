#include "cudapack/binary/struct_text.hpp"

#include "cudapack/driver/lexer.hpp"

namespace cudapack {
namespace {

constexpr size_t nowhere = std::string_view::npos;

/// Removes a bracketed part from the start of `text`, if it has one.
bool skip_brackets(std::string_view& text, char open, char close) {
    if (!text.starts_with(open)) return false;
    size_t size = 0;
    for (int depth = 0; size < text.size() && (size == 0 || depth > 0); ++size)
        depth += text[size] == open ? 1 : text[size] == close ? -1 : 0;
    text = trim(text.substr(size));
    return true;
}

/// Whether the name at `at` is declared there, with nothing after it but array bounds, parameters or a width.
bool is_bare_declarator(std::string_view body, size_t at, size_t size) {
    const std::string_view before = body.substr(0, at);
    std::string_view rest = trim(body.substr(at + size));
    while (skip_brackets(rest, '[', ']')) {
    }
    if (std::ranges::count(before, '(') > std::ranges::count(before, ')')) {
        // `(*name)(int)`, rather than the argument of a macro.
        if (!trim(before).ends_with('*') || !rest.starts_with(')')) return false;
        rest = trim(rest.substr(1));
        if (!skip_brackets(rest, '(', ')')) skip_brackets(rest, '[', ']');
    }
    if (rest.starts_with(':'))
        rest = trim(rest.substr(std::min(rest.find_first_not_of(": \t0123456789"), rest.size())));
    return rest.starts_with(';') || rest.starts_with(',');
}

}  // namespace

std::optional<std::string> struct_body(std::string_view source, uint64_t line, const std::string& name) {
    for (; line > 1 && source.find('\n') != nowhere; --line) source.remove_prefix(source.find('\n') + 1);
    const std::string_view first_line = source.substr(0, source.find('\n'));
    // Several structs may share the line. A definition is the name, or a keyword alone, before a brace or its bases.
    size_t start = nowhere;
    for (const auto& word : name.empty() ? Strings{"struct", "union", "class"} : Strings{name}) {
        for (size_t at = find_word(first_line, word); at != nowhere; at = find_word(first_line, word, at + 1)) {
            const std::string_view rest = trim(source.substr(at + word.size(), 200));
            if (!rest.starts_with('{') && !rest.starts_with("final") &&
                (!rest.starts_with(':') || rest.starts_with("::")))
                continue;
            if (start != nowhere) return std::nullopt;
            start = at;
        }
    }
    if (start == nowhere) return std::nullopt;
    source.remove_prefix(start);
    std::string body;
    Lexer lexer(source, false);
    int depth = 0;
    for (Token previous, token = lexer.next(); token; previous = token, token = lexer.next()) {
        if (depth == 1 && previous.text.end() != token.text.begin()) body += ' ';
        if (token.is("}") && --depth == 0) return body;
        if (depth == 1 && token.kind != Token::Kind::literal) body += token.text;
        if (token.is("{")) ++depth;
    }
    return std::nullopt;
}

bool rules_out_initialiser(std::string_view body, const std::string& member) {
    size_t at = find_word(body, member);
    if (at == nowhere) return false;
    for (; at != nowhere; at = find_word(body, member, at + 1)) {
        if (!is_bare_declarator(body, at, member.size())) return false;
    }
    return true;
}

bool rules_out_unnamed_bit_fields(std::string_view body, const Strings& members) {
    Strings labels = {"public", "protected", "private"};
    append(labels, members);
    for (const auto& statement : split(replace_all(body, "::", "_"), ";}")) {
        if (statement.ends_with('{') || trim(statement).empty()) continue;  // a function, or an inner type
        const Strings words = split(statement, " \t\r\n*&,()[]:=");
        const bool names_member = std::ranges::any_of(members, [&](const auto& name) { return has(words, name); });
        if (!names_member && !words.empty() && words[0] == upper(words[0])) return false;  // a macro
        const size_t end = statement.find_first_of("(=");
        for (size_t colon = statement.find(':'); colon < end; colon = statement.find(':', colon + 1)) {
            const Strings before = split(statement.substr(0, colon), " \t\r\n:");
            if (before.empty() || !has(labels, before.back())) return false;
        }
    }
    return true;
}

}  // namespace cudapack
