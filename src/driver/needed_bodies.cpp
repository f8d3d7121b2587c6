#include "cudapack/driver/needed_bodies.hpp"

#include <algorithm>

#include "cudapack/base/text.hpp"

namespace cudapack {
namespace {

/// Whether the function could get an address of its own on the device, or has strings or variables that would.
bool takes_device_addresses(const Declaration& function) {
    const auto body = std::span(function.tokens).subspan(function.body);
    // The device may call a constexpr function too, and that can fail an `assert`.
    if (!function.is_for_device) return function.is_constant && count_of("__assert_fail", body) > 0;
    if (has_attribute(function.tokens, {"noinline", "shared"})) return true;
    for (size_t i = 0; i + 1 < body.size(); ++i) {
        const Token& token = body[i];
        // These strings never reach the device, which has no exceptions.
        if (token.is("static_assert") || token.is("asm") || token.is("__asm__") || token.is("throw") ||
            token.text.starts_with("__throw_")) {
            while (i + 1 < body.size() && !body[i].is(";")) ++i;
        } else if (token.text.ends_with('"') || (token.is("static") && !body[i + 1].is("constexpr"))) {
            return true;
        }
    }
    return false;
}

/// The function's name. An operator is called without one, so its class stands for it.
std::string_view word_that_calls(const Declaration& function) {
    const auto head = function.head();
    int depth = 0;
    for (size_t i = 0; i + 1 < head.size(); depth += head[i++].nesting()) {
        if (head[i].is("operator")) break;
        const bool is_keyword = head[i].text.starts_with("__attribute") || head[i].is("decltype");
        if (depth == 0 && head[i].is_word() && head[i + 1].is("(") && !is_keyword) return head[i].text;
    }
    return function.class_name;
}

}  // namespace

bool NeededBodies::note(const Declaration& declaration) {
    if (declaration.is_for_device && has_attribute(declaration.tokens, {"global"}))
        names_.insert(declaration.names.begin(), declaration.names.end());
    if (declaration.is_in_source) note_names_in_source(declaration);
    if (declaration.is_template) note_template(declaration);
    return declaration.kind != Declaration::Kind::other || note_device_variable(declaration);
}

/// False if a body could instantiate the variable, or could use it in a way that cudafe++ must rewrite.
bool NeededBodies::note_device_variable(const Declaration& declaration) {
    const Tokens& tokens = declaration.tokens;
    if (!has_attribute(tokens, {"device", "constant", "managed"})) return true;
    if (has_attribute(tokens, {"managed"})) return false;
    const auto first = std::ranges::find(tokens, "__attribute__", &Token::text);
    const auto variable = device_variable_in(
        {first, std::find_if(first, tokens.end(), [](const Token& token) { return token.is("{"); })});
    if (!variable) return true;
    if (count_of("constexpr", tokens) == 0) names_.insert(variable->name);
    return !declaration.is_template;
}

void NeededBodies::note_names_in_source(const Declaration& declaration) {
    const Tokens& tokens = declaration.tokens;
    int depth = 0;
    for (size_t i = 0; i + 1 < tokens.size(); depth += tokens[i++].nesting()) {
        if (depth == 0 && tokens[i].is_word() && contains("([{=,;", tokens[i + 1].text) &&
            !tokens[i].is("__attribute__"))
            names_.insert(tokens[i].text);
    }
}

void NeededBodies::note_template(const Declaration& function) {
    if (function.kind != Declaration::Kind::function) return;
    if (!takes_device_addresses(function) && !includes(std::span(function.tokens).subspan(function.body))) return;
    names_.insert(word_that_calls(function));
}

bool NeededBodies::includes(std::span<const Token> body) const {
    for (size_t i = 0; i + 1 < body.size(); ++i) {
        if (body[i].is_word() && !body[i + 1].is("::") && names_.contains(body[i].text)) return true;
    }
    return false;
}

}  // namespace cudapack
