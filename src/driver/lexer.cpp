#include "cudapack/driver/lexer.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include <array>
#include "cudapack/base/text.hpp"

namespace cudapack {
namespace {

constexpr size_t not_found = std::string_view::npos;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v'; }

bool is_in_identifier(char c) {
    // A table, since this is asked of every byte of many megabytes.
    static constexpr auto table = [] {
        std::array<bool, 256> result{};
        for (size_t byte = 0; byte < result.size(); ++byte) {
            const bool is_letter = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
            result[byte] = is_letter || (byte >= '0' && byte <= '9') || byte == '_' || byte == '$' || byte >= 0x80;
        }
        return result;
    }();
    return table[static_cast<unsigned char>(c)];
}

/// The length of a backslash at `at` and the line break that it joins, or zero.
size_t splice_length(std::string_view text, size_t at) {
    if (text[at] != '\\') return 0;
    if (text.substr(at).starts_with("\\\n")) return 2;
    return text.substr(at).starts_with("\\\r\n") ? 3 : 0;
}

/// Where the comment at `at` ends, or `at` if none starts there. A line comment leaves its line break.
size_t end_of_comment(std::string_view text, size_t at) {
    if (text[at] != '/') return at;
    if (text.substr(at).starts_with("/*")) {
        const size_t close = text.find("*/", at + 2);
        return close == not_found ? text.size() : close + 2;
    }
    if (!text.substr(at).starts_with("//")) return at;
    while (at < text.size() && text[at] != '\n') at += std::max<size_t>(splice_length(text, at), 1);
    return at;
}

size_t end_of_quoted(std::string_view text, size_t quote) {
    size_t at = quote + 1;
    while (at < text.size() && text[at] != '\n') {
        if (text[at] == text[quote]) return at + 1;
        at += text[at] == '\\' ? std::max<size_t>(splice_length(text, at), 2) : 1;
    }
    return std::min(at, text.size());
}

size_t end_of_raw_string(std::string_view text, size_t quote) {
    constexpr size_t longest_delimiter = 16;
    const std::string_view start = text.substr(quote + 1, longest_delimiter + 1);
    const size_t length = start.find_first_of("( \\)\n");
    if (length == not_found || start[length] != '(') return end_of_quoted(text, quote);
    const std::string closing = ")" + std::string(start.substr(0, length)) + "\"";
    const size_t close = text.find(closing, quote + length + 2);
    return close == not_found ? text.size() : close + closing.size();
}

size_t end_of_number(std::string_view text, size_t at) {
    for (++at; at < text.size(); ++at) {
        const char c = text[at];
        const bool is_exponents_sign =
            (c == '+' || c == '-') && std::string_view("eEpP").find(text[at - 1]) != not_found;
        const bool is_separator = c == '\'' && at + 1 < text.size() && is_in_identifier(text[at + 1]);
        if (!is_in_identifier(c) && c != '.' && !is_exponents_sign && !is_separator) break;
    }
    return at;
}

bool is_encoding_prefix(std::string_view word) { return word == "L" || word == "u" || word == "U" || word == "u8"; }

bool is_raw_prefix(std::string_view word) {
    return word == "R" || (word.ends_with('R') && is_encoding_prefix(word.substr(0, word.size() - 1)));
}

std::string_view text_after(std::string_view whole, const Token& token) {
    return whole.substr(static_cast<size_t>(token.text.end() - whole.begin()));
}

}  // namespace

int Token::nesting() const {
    if (kind != Kind::punctuation) return 0;
    const char c = text[0];
    if (c == '(' || c == '[' || c == '{') return 1;
    return c == ')' || c == ']' || c == '}' ? -1 : 0;
}

Lexer::Lexer(std::string_view text, bool has_directives) : text_(text), has_directives_(has_directives) {
    if (text.starts_with(byte_order_mark)) at_ = byte_order_mark.size();
}

void Lexer::skip_blanks() {
    while (at_ < text_.size()) {
        if (is_blank(text_[at_])) {
            ++at_;
            continue;
        }
        if (text_[at_] != '\\' && text_[at_] != '/') return;
        const size_t after = std::max(at_ + splice_length(text_, at_), end_of_comment(text_, at_));
        if (after == at_) return;
        at_ = after;
    }
}

Token::Kind Lexer::scan_token() {
    const size_t start = at_;
    const char c = text_[at_];
    if (is_digit(c) || (c == '.' && at_ + 1 < text_.size() && is_digit(text_[at_ + 1]))) {
        at_ = end_of_number(text_, at_);
        return Token::Kind::number;
    }
    while (at_ < text_.size() && is_in_identifier(text_[at_])) ++at_;
    const std::string_view word = text_.substr(start, at_ - start);
    const char following = at_ < text_.size() ? text_[at_] : '\0';
    if (following == '"' && is_raw_prefix(word)) {
        at_ = end_of_raw_string(text_, at_);
        return Token::Kind::literal;
    }
    if ((following == '"' || following == '\'') && (word.empty() || is_encoding_prefix(word))) {
        at_ = end_of_quoted(text_, at_);
        return Token::Kind::literal;
    }
    if (!word.empty()) return Token::Kind::word;
    const std::string_view pair = text_.substr(at_, 2);
    at_ += pair == "::" || pair == "->" ? 2 : 1;
    return Token::Kind::punctuation;
}

Token::Kind Lexer::scan_directive() {
    ++at_;
    Token::Kind kind = Token::Kind::directive;
    for (bool is_first = true;; is_first = false) {
        skip_blanks();
        if (at_ == text_.size() || text_[at_] == '\n') return kind;
        const size_t start = at_;
        const bool is_number = scan_token() == Token::Kind::number;
        if (is_first && (is_number || text_.substr(start, at_ - start) == "line")) kind = Token::Kind::line_marker;
    }
}

Token Lexer::next() {
    for (skip_blanks(); at_ < text_.size() && text_[at_] == '\n'; skip_blanks()) {
        ++at_;
        is_at_line_start_ = true;
    }
    const size_t start = at_;
    if (at_ == text_.size()) return {Token::Kind::end, text_.substr(start)};
    const bool is_directive = has_directives_ && is_at_line_start_ && text_[at_] == '#';
    is_at_line_start_ = false;
    const Token::Kind kind = is_directive ? scan_directive() : scan_token();
    return {kind, text_.substr(start, at_ - start)};
}

Token Lexer::next_code() {
    Token token = next();
    while (!token.is_code()) token = next();
    return token;
}

Tokens code_tokens(std::string_view text, bool has_directives) {
    Tokens tokens;
    Lexer lexer(text, has_directives);
    while (const Token token = lexer.next_code()) tokens.push_back(token);
    return tokens;
}

size_t closing_bracket(std::span<const Token> tokens, size_t open) {
    int depth = 0;
    for (size_t i = open; i < tokens.size(); ++i) {
        depth += tokens[i].nesting();
        if (depth == 0) return i;
    }
    return tokens.size();
}

ptrdiff_t count_of(std::string_view spelling, std::span<const Token> tokens) {
    return std::ranges::count(tokens, spelling, &Token::text);
}

std::string_view text_between(const Token& first, const Token& last) { return {first.text.begin(), last.text.end()}; }

bool uses_word(std::string_view text, std::string_view word) {
    if (!contains(text, word)) return false;
    Lexer lexer(text, false);
    while (const Token token = lexer.next()) {
        if (token.is(word)) return true;
    }
    return false;
}

Directive read_directive(const Token& token) {
    const Token name = Lexer(token.text.substr(1), false).next();
    return {name.text, text_after(token.text, name)};
}

std::optional<MacroDefinition> read_definition(const Directive& directive) {
    const Token name = Lexer(directive.rest, false).next();
    if (directive.name != "define" || !name.is_word()) return std::nullopt;
    std::string_view body = text_after(directive.rest, name);
    if (body.starts_with('(')) body.remove_prefix(std::min(body.find(')'), body.size() - 1) + 1);
    return MacroDefinition{name.text, body};
}

std::optional<IncludedName> read_header_name(std::string_view text) {
    const Token first = Lexer(text, false).next();
    const bool is_angled = first.is("<");
    if (!is_angled && !first.text.starts_with('"')) return std::nullopt;
    // A header's name has no escapes, so it ends at the first mark that could end it.
    const std::string_view rest(first.text.begin() + 1, text.end());
    const size_t end = rest.find_first_of(is_angled ? ">\n" : "\"\n");
    if (end == not_found || end == 0 || rest[end] == '\n') return std::nullopt;
    return IncludedName{rest.substr(0, end), is_angled};
}

std::vector<IncludedName> included_names(std::string_view text) {
    std::vector<IncludedName> names;
    Lexer lexer(text);
    while (const Token token = lexer.next()) {
        if (token.kind != Token::Kind::directive) continue;
        const Directive directive = read_directive(token);
        if (!directive.name.starts_with("include")) continue;
        if (const auto name = read_header_name(directive.rest)) names.push_back(*name);
    }
    return names;
}

LineMarker read_line_marker(const Token& token) {
    Lexer lexer(token.text.substr(1), false);
    Token number = lexer.next();
    if (number.is("line")) number = lexer.next();
    LineMarker marker;
    std::from_chars(number.text.begin(), number.text.end(), marker.line);
    if (const Token file = lexer.next(); file.kind == Token::Kind::literal) {
        marker.file = file.text;
        marker.flags = text_after(token.text, file);
    }
    return marker;
}

std::optional<int> defined_number(std::string_view header, std::string_view name) {
    Lexer lexer(header);
    while (const Token token = lexer.next()) {
        if (token.kind != Token::Kind::directive) continue;
        const auto definition = read_definition(read_directive(token));
        if (!definition || definition->name != name) continue;
        if (const auto number = parse_integer(Lexer(definition->body, false).next().text))
            return static_cast<int>(*number);
    }
    return std::nullopt;
}

}  // namespace cudapack
