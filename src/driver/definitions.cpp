#include "cudapack/driver/definitions.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "cudapack/driver/lexer.hpp"

namespace cudapack {
namespace {

using MacroBodies = std::map<std::string_view, Tokens>;

/// Puts each macro's body in place of its name, followed by its arguments. Where `#if` gives a macro several bodies, it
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
                add_body(macro->name, code_tokens(macro->body, false));
                if (macro->name.end() != macro->body.begin()) takes_arguments_.insert(macro->name);
            }
        }
    }

    void expand(const Tokens& tokens, Tokens& result) {
        constexpr size_t most_tokens = 4'000'000;
        constexpr size_t deepest = 16;
        for (size_t i = 0; i < tokens.size(); ++i) {
            const std::string_view name = tokens[i].text;
            const bool may_expand = result.size() < most_tokens && active_.size() + open_arguments_ < deepest;
            if (!may_expand || !bodies_.contains(name) || !active_.insert(name).second) {
                result.push_back(tokens[i]);
                continue;
            }
            expand(bodies_.at(name), result);
            active_.erase(name);
            if (!takes_arguments_.contains(name) || i + 1 == tokens.size() || !tokens[i + 1].is("(")) continue;
            const auto close = static_cast<ptrdiff_t>(closing_bracket(tokens, i + 1));
            ++open_arguments_;
            expand(Tokens(tokens.begin() + static_cast<ptrdiff_t>(i) + 2, tokens.begin() + close), result);
            --open_arguments_;
            i = static_cast<size_t>(close);
        }
    }

  private:
    /// A word that keeps a function private counts only if every body has it.
    void add_body(std::string_view name, const Tokens& body) {
        const auto [known, is_first] = bodies_.try_emplace(name, body);
        if (is_first) return;
        const auto is_private_mark = [](const Token& token) { return token.is("static") || token.is("inline"); };
        const bool all_have_one =
            std::ranges::any_of(known->second, is_private_mark) && std::ranges::any_of(body, is_private_mark);
        append(known->second, body);
        if (!all_have_one) std::erase_if(known->second, is_private_mark);
    }

    MacroBodies bodies_;
    size_t open_arguments_ = 0;
    std::set<std::string_view> takes_arguments_;
    std::set<std::string_view> active_;
};

/// The words of a declaration that are in no bracket, up to its brace.
struct DeclarationHead {
    std::set<std::string_view> words;
    bool has_parameters = false;
    bool has_initialiser = false;
    bool has_c_linkage = false;
    bool is_instance = false;  ///< of a template, which has code as a plain function does

    [[nodiscard]] bool has_any(std::initializer_list<std::string_view> wanted) const {
        return std::ranges::any_of(wanted, [&](std::string_view word) { return words.contains(word); });
    }

    [[nodiscard]] bool is_host_function() const {
        if (!has_parameters || has_initialiser) return false;
        if (has_any({"__global__", "static", "inline", "__inline__", "__forceinline__", "constexpr"})) return false;
        if (has_any({"template"}) && !is_instance) return false;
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
    std::vector<bool> scopes_have_c_linkage = {false};
    for (size_t i = 0; i < tokens.size(); ++i) {
        const Token& token = tokens[i];
        if (token.is("__global__")) found.has_kernel = true;
        if (token.is_word()) head.words.insert(token.text);
        if (token.is("\"C\"") || scopes_have_c_linkage.back()) head.has_c_linkage = true;
        if (token.is("template") && i + 2 < tokens.size())
            head.is_instance = !tokens[i + 1].is("<") || tokens[i + 2].is(">");
        if (token.is("=") && !head.words.contains("operator")) head.has_initialiser = true;
        if (token.is("(") && i > 0 && !takes_attribute_arguments(tokens[i - 1])) head.has_parameters = true;
        if (token.is("(") || token.is("[")) i = closing_bracket(tokens, i);
        if (token.is(";") && head.is_instance && head.is_host_function()) found.has_host_function = true;
        if (token.is("}") && scopes_have_c_linkage.size() > 1) scopes_have_c_linkage.pop_back();
        if (token.is("{")) {
            const bool is_named_namespace = head.words.contains("namespace") && !tokens[i - 1].is("namespace");
            if (is_named_namespace || (i > 0 && tokens[i - 1].kind == Token::Kind::literal)) {
                scopes_have_c_linkage.push_back(head.has_c_linkage);
            } else {
                i = closing_bracket(tokens, i);
                // Where the branches of an #if each open a brace, what follows cannot be read, and may be anything.
                if (head.is_host_function() || i >= tokens.size()) found.has_host_function = true;
            }
        }
        if (token.is("{") || token.is("}") || token.is(";")) head = {};
    }
    return found;
}

}  // namespace cudapack
