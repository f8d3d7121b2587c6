#pragma once

// Cuts preprocessed C++ into the declarations of its namespaces and classes, and finds the functions' bodies. It is no
// parser: what is not plainly a function's definition stays one piece, and is called something else.

#include <set>

#include "cudapack/driver/lexer.hpp"

namespace cudapack {

/// After preprocessing, an execution space or a memory space is an attribute, as in `__attribute__((device))`.
bool has_attribute(std::span<const Token> tokens, std::initializer_list<std::string_view> names);

struct Declaration {
    enum class Kind : uint8_t { other, function, scope_start, scope_end };

    Kind kind = Kind::other;
    Tokens tokens;
    /// Those that were met since the last declaration was read, without line markers.
    Tokens directives;
    size_t body = 0;  ///< the index of the brace that opens a function's body
    /// The words that stand before an outermost `(`. A function's name is among them.
    std::vector<std::string_view> names;
    size_t depth = 0;                ///< how many scopes are open after it
    bool is_template = false;        ///< or a member of one
    bool is_for_device = false;      ///< it mentions the device, or an earlier declaration of its name did
    bool is_special_member = false;  ///< it stands in its class, and has that class's name among its names
    bool is_constant = false;        ///< a function that the compiler may run
    bool is_system_header = false;   ///< where it starts
    bool is_in_source = false;       ///< it starts in the file that is compiled, rather than in a header
    std::string_view class_name;     ///< of the class in which it stands

    [[nodiscard]] std::span<const Token> head() const { return std::span(tokens).first(body); }
};

class DeclarationReader {
  public:
    explicit DeclarationReader(std::string_view preprocessed) : lexer_(preprocessed) {}

    /// Null at the end of the text. The next call replaces the result.
    const Declaration* next();

  private:
    struct Scope {
        std::string_view outermost_namespace;
        std::string_view class_name;
        bool is_template = false;
    };

    const Token& peek();
    bool take();
    bool read_to_brace_or_end();
    void read_block();
    bool is_at_next_declaration();
    void read_definition();
    void note_device_names();
    void open_scope();

    Lexer lexer_;
    Token upcoming_;
    Tokens upcoming_directives_;
    Declaration current_;
    std::vector<Scope> scopes_ = {{}};
    // Each name, its outermost namespace, and whether it is a member's.
    std::set<std::tuple<std::string_view, std::string_view, bool>> declared_for_device_;
    SystemHeaders system_headers_;
    std::string_view file_;
    std::string_view source_;
};

struct DeviceVariable {
    std::string_view name;
    bool is_extern = false;
    bool has_c_linkage = false;
    bool has_value = false;
};

/// The variable in the GPU's global or constant memory that the statement declares, if it declares one.
std::optional<DeviceVariable> device_variable_in(std::span<const Token> statement);

}  // namespace cudapack
