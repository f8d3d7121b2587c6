#include "cudapack/driver/device_text.hpp"

#include <charconv>
#include <unordered_map>

#include "cudapack/driver/declarations.hpp"

namespace cudapack {
namespace {

/// The declaration without its line breaks and line markers, and with each directive in its place.
std::string spelling_of(const Declaration& declaration) {
    std::string text;
    auto directive = declaration.directives.begin();
    const char* last_end = nullptr;
    for (const Token& token : declaration.tokens) {
        for (; directive != declaration.directives.end() && directive->text.data() < token.text.data(); ++directive)
            text.append(directive->text).push_back('\n');
        // `a+ +b` must differ from `a++b`.
        if (token.text.begin() != last_end) text += ' ';
        text += token.text;
        last_end = token.text.end();
    }
    return text;
}

/// An operator is used without its name, `asm` gives a function another one, and one in parentheses is not found.
bool is_known_by_its_name(const Declaration& function) {
    const auto hides_name = [](const Token& one, const Token& next) { return one.is(")") && next.is("("); };
    if (std::ranges::adjacent_find(function.head(), hides_name) != function.head().end()) return false;
    return !has(function.names, "operator") && !has(function.names, "asm") && !has(function.names, "__asm__");
}

/// Every word, and whatever could be a part of a mangled one. Each part stands behind its length.
std::unordered_set<std::string_view> names_in(std::string_view device_program) {
    std::unordered_set<std::string_view> names;
    Lexer lexer(device_program);
    while (const Token token = lexer.next_code()) {
        if (!token.is_word() || !names.insert(token.text).second) continue;
        for (size_t at = token.text.find("_Z"); at < token.text.size(); ++at) {
            size_t length = 0;
            const auto [name, error] = std::from_chars(token.text.begin() + at, token.text.end(), length);
            if (error == std::errc() && length <= static_cast<size_t>(token.text.end() - name))
                names.emplace(name, length);
        }
    }
    return names;
}

Digest digest_of_device_program(std::string_view lowered) {
    constexpr std::string_view local = "__cuda_local_var_";
    std::string kept;
    kept.reserve(lowered.size());
    // A local's name has its line and column. Which of them are the same is all that matters.
    std::unordered_map<std::string_view, size_t> places;
    Lexer lexer(lowered);
    const char* last_end = nullptr;
    while (const Token token = lexer.next()) {
        if (token.kind == Token::Kind::line_marker) continue;
        if (token.text.begin() != last_end) kept += ' ';
        last_end = token.text.end();
        std::string_view text = token.text;
        if (const size_t at = token.is_word() ? text.find(local) : std::string_view::npos;
            at != std::string_view::npos) {
            const size_t end = std::min(text.find_first_not_of("0123456789_", at + local.size()), text.size());
            const size_t ordinal = places.emplace(text.substr(at, end - at), places.size()).first->second;
            kept.append(text.substr(0, at)).append("@" + std::to_string(ordinal) + "@");
            text.remove_prefix(end);
        }
        kept += text;
    }
    return hash_bytes(kept);
}

}  // namespace

DeviceText::DeviceText(std::string_view preprocessed) {
    Hasher outline;
    DeclarationReader reader(preprocessed);
    while (const Declaration* declaration = reader.next()) {
        // A directive counts wherever it stands, since a pragma in a function may reach beyond it.
        for (const Token& directive : declaration->directives) outline.bytes(directive.text).bytes("\n");
        const bool is_function = declaration->kind == Declaration::Kind::function && !declaration->is_constant;
        if (is_function && !declaration->is_for_device) continue;
        if (is_function && is_known_by_its_name(*declaration)) {
            device_functions_.push_back(
                {{declaration->names.begin(), declaration->names.end()}, hash_bytes(spelling_of(*declaration))});
        } else {
            outline.bytes(spelling_of(*declaration));
        }
    }
    outline_ = outline.digest();
}

Digest DeviceText::used_by(std::string_view device_program) const {
    const auto names = names_in(device_program);
    Hasher used;
    used.field("program", digest_of_device_program(device_program));
    for (const Function& function : device_functions_) {
        const bool is_used =
            std::ranges::any_of(function.names, [&](const auto& name) { return names.contains(name); });
        if (is_used) used.field("function", function.text);
    }
    return used.digest();
}

}  // namespace cudapack
