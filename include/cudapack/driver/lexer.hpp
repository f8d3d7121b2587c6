#pragma once

// The one reader of C and C++ text, for sources and for what the preprocessor and nvcc's front ends print. It takes
// linear time on any input. It never fails: what is not closed runs to the end of its line, or of the text.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace cudapack {

struct Token {
    enum class Kind : uint8_t {
        end,
        word,
        number,       ///< with its digit separators and its suffix
        literal,      ///< a string or a character, raw or not, with its prefix
        punctuation,  ///< one character, or `::` or `->`
        directive,    ///< a whole logical line that starts with `#`, unless it is a line marker
        line_marker,  ///< `# 12 "file" 3` or `#line 12`
    };

    Kind kind = Kind::end;
    std::string_view text;  ///< lies inside the text that is being read

    explicit operator bool() const { return kind != Kind::end; }
    [[nodiscard]] bool is(std::string_view spelling) const {
        // Most differ in their first character, which is quicker to compare.
        return !text.empty() && text.starts_with(spelling.substr(0, 1)) && text == spelling;
    }
    [[nodiscard]] bool is_word() const { return kind == Kind::word; }
    [[nodiscard]] bool is_code() const { return kind != Kind::directive && kind != Kind::line_marker; }
    /// 1 for `(`, `[` and `{`, -1 for what closes them, and otherwise 0.
    [[nodiscard]] int nesting() const;
};
using Tokens = std::vector<Token>;

/// Passes over comments and white space.
class Lexer {
  public:
    /// With `has_directives` false, `#` is punctuation, as it is inside a macro's body.
    explicit Lexer(std::string_view text, bool has_directives = true);

    Token next();
    /// Passes over directives and line markers too.
    Token next_code();

  private:
    void skip_blanks();
    Token::Kind scan_token();
    Token::Kind scan_directive();

    std::string_view text_;
    size_t at_ = 0;
    bool has_directives_;
    bool is_at_line_start_ = true;
};

/// Without directives and line markers.
Tokens code_tokens(std::string_view text, bool has_directives = true);
/// The index of the token that closes the bracket at `open`, or the number of tokens.
size_t closing_bracket(std::span<const Token> tokens, size_t open);
ptrdiff_t count_of(std::string_view spelling, std::span<const Token> tokens);
/// The text from the start of `first` to the end of `last`, which must be of the same text and in order.
std::string_view text_between(const Token& first, const Token& last);
/// Whether the word stands in code or in a directive, rather than in a comment or a literal.
bool uses_word(std::string_view text, std::string_view word);

struct Directive {
    std::string_view name;  ///< such as "include"
    std::string_view rest;  ///< what follows the name
};
Directive read_directive(const Token& token);

struct MacroDefinition {
    std::string_view name;
    std::string_view body;  ///< after the parameters, if there are any
};
std::optional<MacroDefinition> read_definition(const Directive& directive);

/// The number in a header's `#define NAME NUMBER`.
std::optional<int> defined_number(std::string_view header, std::string_view name);

struct IncludedName {
    std::string_view name;
    bool is_angled = false;
};
/// The `<name>` or `"name"` with which `text` starts, blanks and comments aside. Nothing if a macro names the file.
std::optional<IncludedName> read_header_name(std::string_view text);
/// Of every `#include`, whatever `#if` it stands under.
std::vector<IncludedName> included_names(std::string_view text);

struct LineMarker {
    uint32_t line = 0;
    std::string_view file;   ///< with its quotes; empty if the marker names none
    std::string_view flags;  ///< what follows the file, with its leading space
};
LineMarker read_line_marker(const Token& token);

/// The files that line markers have shown to be system headers. The markers' text must outlive this.
class SystemHeaders {
  public:
    void note(const LineMarker& marker) {
        // Without the flag for entering a file, a 3 also marks a system header's macro that another file expands.
        if (marker.flags.starts_with(" 1 3")) files_.insert(marker.file);
    }
    [[nodiscard]] bool contains(std::string_view file) const { return files_.contains(file); }

  private:
    std::unordered_set<std::string_view> files_;
};

}  // namespace cudapack
