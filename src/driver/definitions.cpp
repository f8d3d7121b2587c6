#include "cudapack/driver/definitions.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "cudapack/driver/lexer.hpp"

namespace cudapack {
namespace {

using MacroBodies = std::map<std::string_view, Tokens>;

/// Puts each macro's body in place of its name, and drops the arguments. Where `#if` gives a macro several bodies, it
/// has them all, so that `__device__` in any of them counts.
class RoughExpansion {
  public:
    explicit RoughExpansion(const Strings& texts) {
        for (const auto& text : texts) {
            Lexer lexer(text);
            while (const Token token = lexer.next()) {
                if (token.kind != Token::Kind::directive) continue;
                const auto macro = read_definition(read_directive(token));
                if (!macro) continue;
                append(bodies_[macro->name], code_tokens(macro->body, false));
                if (macro->name.end() != macro->body.begin()) takes_arguments_.insert(macro->name);
            }
        }
    }

    void expand(const Tokens& tokens, Tokens& result) {
        constexpr size_t most_tokens = 4'000'000;
        constexpr size_t deepest = 16;
        for (size_t i = 0; i < tokens.size(); ++i) {
            const std::string_view name = tokens[i].text;
            const bool may_expand = result.size() < most_tokens && active_.size() < deepest;
            if (!may_expand || !bodies_.contains(name) || !active_.insert(name).second) {
                result.push_back(tokens[i]);
                continue;
            }
            expand(bodies_.at(name), result);
            active_.erase(name);
            if (takes_arguments_.contains(name) && i + 1 < tokens.size() && tokens[i + 1].is("("))
                i = closing_bracket(tokens, i + 1);
        }
    }

  private:
    MacroBodies bodies_;
    std::set<std::string_view> takes_arguments_;
    std::set<std::string_view> active_;
};

/// The words of a declaration that are in no bracket, up to its brace.
struct DeclarationHead {
    std::set<std::string_view> words;
    bool has_parameters = false;
    bool has_initialiser = false;
    bool has_c_linkage = false;

    [[nodiscard]] bool has_any(std::initializer_list<std::string_view> wanted) const {
        return std::ranges::any_of(wanted, [&](std::string_view word) { return words.contains(word); });
    }

    [[nodiscard]] bool is_host_function() const {
        if (!has_parameters || has_initialiser) return false;
        if (has_any({"__global__", "static", "inline", "__inline__", "__forceinline__", "constexpr", "template"}))
            return false;
        // Without C linkage, a function for both sides is the kernels' helper.
        return !has_any({"__device__"}) || (has_any({"__host__"}) && has_c_linkage);
    }
};

bool takes_attribute_arguments(const Token& token) {
    return token.is("alignas") || token.is("__align__") || token.is("__attribute__") || token.is("decltype");
}

}  // namespace

Definitions find_definitions(const Strings& texts) {
    RoughExpansion expansion(texts);
    Tokens tokens;
    for (const auto& text : texts) expansion.expand(code_tokens(text), tokens);

    Definitions found;
    DeclarationHead head;
    for (size_t i = 0; i < tokens.size(); ++i) {
        const Token& token = tokens[i];
        found.has_kernel = found.has_kernel || token.is("__global__");
        if (token.is_word()) head.words.insert(token.text);
        if (token.is("\"C\"")) head.has_c_linkage = true;
        if (token.is("=") && !head.words.contains("operator")) head.has_initialiser = true;
        if (token.is("(") && i > 0 && !takes_attribute_arguments(tokens[i - 1])) head.has_parameters = true;
        if (token.is("(") || token.is("[")) i = closing_bracket(tokens, i);
        if (token.is("{")) {
            const bool is_named_namespace = head.words.contains("namespace") && !tokens[i - 1].is("namespace");
            const bool is_linkage = i > 0 && tokens[i - 1].kind == Token::Kind::literal;
            if (!is_named_namespace && !is_linkage) {
                found.has_host_function = found.has_host_function || head.is_host_function();
                i = closing_bracket(tokens, i);
            }
        }
        if (token.is("{") || token.is("}") || token.is(";")) head = {};
    }
    return found;
}

}  // namespace cudapack
