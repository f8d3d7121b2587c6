#include "cudapack/driver/host_functions.hpp"

#include <array>
#include <utility>

#include "cudapack/base/text.hpp"

namespace cudapack {
namespace {

bool is_known_to_end_the_program(std::string_view symbol) {
    const auto is_in_name = [&](const char* part) { return contains(symbol, part); };
    return has(std::array{"abort", "exit", "_exit", "quick_exit"}, symbol) ||
           std::ranges::any_of(std::array{"_throw", "throw_", "assert_fail", "AssertFail", "CheckFail", "9terminate"},
                               is_in_name);
}

/// Those that a parenthesis can follow.
bool is_keyword_of_c(std::string_view word) {
    return has(std::array{"sizeof", "alignof", "typeof", "asm", "volatile", "const", "void", "char", "short", "int",
                          "long", "unsigned", "float", "double"},
               word);
}

/// Whether a statement that is reached ends the program or throws.
bool leaves_for_good(const Tokens& statement) {
    size_t first = 0;
    while (first < statement.size() && (statement[first].is("std") || statement[first].is("::"))) ++first;
    return first < statement.size() &&
           has(std::array{"throw", "abort", "exit", "_exit", "quick_exit", "terminate"}, statement[first].text);
}

/// The function whose body is being read.
struct OpenBody {
    std::string_view name;
    size_t depth;
    bool may_return = false;
};

}  // namespace

std::string_view HostFunctions::note_declaration(const Tokens& statement) {
    std::string_view name;
    bool is_on_device = false;
    bool is_marked_noreturn = false;
    for (size_t i = 0; i < statement.size(); ++i) {
        const Token& token = statement[i];
        if (token.is("return") || token.is("else") || (token.is("=") && name.empty())) return {};
        if (token.is("noreturn") || token.is("__noreturn__")) is_marked_noreturn = true;
        if (token.is("device") && i >= 3 && statement[i - 3].is("__attribute__")) is_on_device = true;
        if (token.is("namespace")) return {};
        if (!name.empty() || i < 2 || !token.is("(") || !statement[i - 1].is_word()) continue;
        const Token& before = statement[i - 2];
        const bool follows_type =
            before.is_word() || before.is("*") || before.is("&") || before.is(">") || before.is(")");
        if (follows_type && !statement[i - 1].is("__attribute__")) name = statement[i - 1].text;
    }
    if (name.empty()) return {};
    declared_.insert(name);
    if (is_on_device) on_device_.insert(name);
    if (is_marked_noreturn) never_returning_.insert(name);
    return name;
}

void HostFunctions::read() {
    if (std::exchange(is_read_, true)) return;
    Lexer lexer(preprocessed_);
    Tokens statement;
    size_t depth = 0;
    std::optional<OpenBody> body;
    while (const Token token = lexer.next_code()) {
        if (body && token.is("return")) body->may_return = true;
        if (!token.is(";") && !token.is("{") && !token.is("}")) {
            statement.push_back(token);
            continue;
        }
        if (!body) {
            const std::string_view name = note_declaration(statement);
            const bool has_parameters = !statement.empty() && statement.back().is(")");
            const bool is_namespace =
                std::ranges::any_of(statement, [](const Token& one) { return one.is("namespace"); });
            if (token.is("{") && !is_namespace && (!name.empty() || has_parameters)) body = OpenBody{name, depth + 1};
        } else if (depth == body->depth && !body->name.empty() && !body->may_return && leaves_for_good(statement)) {
            never_returning_.insert(body->name);
        }
        statement.clear();
        if (token.is("{")) ++depth;
        if (token.is("}") && depth > 0) --depth;
        if (body && depth < body->depth) body.reset();
    }
}

bool HostFunctions::is_hosts(std::string_view symbol) {
    // The arithmetic of C's complex numbers is in the host's library.
    if (symbol.starts_with("_Z") || symbol.starts_with("__c99_")) return true;
    if (symbol.starts_with("__") || is_keyword_of_c(symbol)) return false;
    // cicc prints these of its built-in functions under the C library's names.
    if (has(std::array{"alloca", "ffs", "ffsl", "ffsll"}, symbol)) return false;
    read();
    return declared_.contains(symbol) && !on_device_.contains(symbol);
}

bool HostFunctions::never_returns(std::string_view symbol) {
    if (is_known_to_end_the_program(symbol)) return true;
    if (!is_hosts(symbol)) return false;
    read();
    // A mangled name has each of its parts behind that part's length.
    return std::ranges::any_of(never_returning_, [&](std::string_view name) {
        return symbol == name || contains(symbol, std::to_string(name.size()).append(name));
    });
}

}  // namespace cudapack
