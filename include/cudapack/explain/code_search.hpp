#pragma once

// Finds names in source text without compiling it. A find is a lead, which a trial or a symbol table must bear out.

#include "cudapack/base/text.hpp"

namespace cudapack {

struct CodePlace {
    std::string file;
    size_t line = 0;
    std::string head;    ///< its statement, up to the name
    std::string tail;    ///< the rest, up to its body or its end
    Strings conditions;  ///< of the `#if`s around it, but for the include guard

    [[nodiscard]] std::string text() const;
    /// As in `const int size = 3`.
    [[nodiscard]] std::string declaration(const std::string& name) const;
    [[nodiscard]] bool is_macro() const { return head.starts_with('#'); }
};

enum class Mention {
    declaration,  ///< of a type, function, variable, enumerator or macro
    definition,   ///< of a function or a variable
    function,     ///< a declaration with parameters
    macro,
};

std::vector<CodePlace> find_in(const Strings& files, const std::string& name, Mention mention, size_t most_in_each = 1);

/// Each macro of the file's that stands for that name alone.
Strings macros_standing_for(const std::string& file, const std::string& name);

/// The statement on that line that has the name.
std::optional<CodePlace> place_on_line(const std::string& file, size_t line, const std::string& name);
/// Of a variable, a parameter or a member, the last one up to the end of that line.
std::optional<CodePlace> variable_before(const std::string& file, size_t line, const std::string& name);

struct IncludeLine {
    size_t line = 0;
    std::string name;  ///< without its folders
};
std::vector<IncludeLine> includes_in(const std::string& file);
/// The first line of `file` that includes a header of that name.
std::optional<size_t> line_that_includes(const std::string& file, const std::string& header);

/// Of the `#if`s around a line.
Strings conditions_at(const std::string& file, size_t line, bool with_guard = false);

struct Condition {
    size_t line = 0;   ///< of its `#if`
    std::string text;  ///< as `#if A ... #else`

    [[nodiscard]] std::string first_test() const { return text.substr(0, text.find(" ... #")); }
};
std::vector<Condition> branches_at(const std::string& file, size_t line);

/// The namespaces and types that are open at a line, as `a::b`, but for the inline and unnamed ones.
std::string scope_at(const std::string& file, size_t line);
bool is_in_function(const std::string& file, size_t line);
/// `c` for `a::b::c`.
std::string unqualified(const std::string& name);
std::string without_template_arguments(std::string_view code);
/// The function whose arguments are open at the end of `code`.
std::string callee_at_end(std::string_view code);
/// At the commas that no bracket encloses.
Strings split_arguments(std::string_view list);
/// What the bracket at the start of `code` encloses.
std::string_view enclosed(std::string_view code);
std::string with_word_replaced(std::string text, const std::string& from, const std::string& to);
std::string with_line(std::string text, size_t line, const std::string& content);
size_t start_of_line(const std::string& text, size_t line);
size_t line_at(std::string_view text, size_t offset);

/// Comments and literals become spaces.
std::string code_in(const std::string& file);
/// The empty ones too, so that they keep their numbers.
Strings lines_of_code(const std::string& file);
/// Empty otherwise, which is quicker to find out.
std::string code_if_it_has(const std::string& file, const std::string& text);
/// Negative if more are closed than opened.
ptrdiff_t open_braces(std::string_view code);
std::string line_of(const std::string& file, size_t line);
/// The identifiers, each once.
Strings words_of(std::string_view code);

/// As `@NAME@`, `$(NAME)`, `${NAME}` or `$<...>`, which another build tool would fill in.
bool has_placeholder(const std::string& text);
bool is_header_name(const std::string& path);

}  // namespace cudapack
