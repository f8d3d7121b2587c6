#include "cudapack/driver/declarations.hpp"

#include <algorithm>
#include <utility>
#include "cudapack/base/text.hpp"

namespace cudapack {
namespace {

bool mentions(std::span<const Token> tokens, std::initializer_list<std::string_view> words) {
    for (const Token& token : tokens) {
        for (const std::string_view word : words) {
            if (token.is(word)) return true;
        }
    }
    return false;
}

bool is_class_key(const Token& token) { return token.is("struct") || token.is("class") || token.is("union"); }

std::vector<std::string_view> words_before_parentheses(std::span<const Token> head) {
    std::vector<std::string_view> words;
    // Only a template's specialisation has arguments after its name.
    const bool may_specialise = !head.empty() && head[0].is("template");
    int depth = 0;
    for (size_t i = 0; i + 1 < head.size(); depth += head[i++].nesting()) {
        const Token& token = head[i];
        if (depth != 0 || !token.is_word() || mentions({&token, 1}, {"__attribute__", "noexcept", "template"}))
            continue;
        if (head[i + 1].is("(") || (may_specialise && head[i + 1].is("<")) || token.is("operator"))
            words.push_back(token.text);
    }
    return words;
}

/// `name` is the text of one of the tokens.
bool is_qualified(std::span<const Token> head, std::string_view name) {
    const auto token = std::ranges::find(head, name.data(), [](const Token& one) { return one.text.data(); });
    return token != head.begin() && mentions({token - 1, 1}, {"::", "~"});
}

/// What follows `template <>` is compiled like any other declaration.
bool has_template_parameters(std::span<const Token> head) {
    for (size_t i = 0; i < head.size(); ++i) {
        if (head[i].is("template") && (i + 2 >= head.size() || !head[i + 2].is(">"))) return true;
    }
    return false;
}

/// The last word before the bases, or before the brace.
std::string_view class_name_in(std::span<const Token> head) {
    std::string_view name;
    for (const Token& token : head.subspan(std::ranges::find_if(head, is_class_key) - head.begin())) {
        if (token.is(":") || token.is("<") || token.is("final")) break;
        if (token.is_word()) name = token.text;
    }
    return name;
}

/// Whether the brace with which `head` ends opens a namespace or a class.
bool opens_scope(std::span<const Token> head) {
    bool has_keyword = false;
    int depth = 0;
    for (size_t i = 0; i < head.size(); depth += head[i++].nesting()) {
        const Token& token = head[i];
        if (depth != 0) continue;
        if (token.is("namespace")) return true;
        const bool is_attribute = i > 0 && (head[i - 1].is("__attribute__") || head[i - 1].is("alignas"));
        if (token.is("(") && !is_attribute) return false;
        if (token.is("[") && !head[i + 1].is("[")) return false;
        has_keyword = has_keyword || is_class_key(token);
    }
    const bool is_linkage = head.size() > 2 && head[head.size() - 3].is("extern");
    return is_linkage || has_keyword;
}

/// A lambda is constexpr without saying so, and its braces are no function's body.
bool may_have_lambda(std::span<const Token> head) {
    int depth = 0;
    for (size_t i = 0; i + 1 < head.size(); depth += head[i++].nesting()) {
        const bool is_operators_name = i > 0 && head[i - 1].is("operator");
        if (depth == 0 && head[i].is("[") && !head[i + 1].is("[") && !is_operators_name) return true;
    }
    return false;
}

/// Whether a parenthesis before this token opens a function's parameters, rather than a pointer's name or a value.
bool starts_parameters(const Token& token) {
    if (token.is_word()) return !mentions({&token, 1}, {"true", "false", "nullptr", "sizeof"});
    return !token || mentions({&token, 1}, {")", "::", "[", "."});
}

}  // namespace

bool has_attribute(std::span<const Token> tokens, std::initializer_list<std::string_view> names) {
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
        if (!tokens[i].is("__attribute__")) continue;
        const size_t end = closing_bracket(tokens, i + 1);
        if (mentions(tokens.subspan(i, end - i), names)) return true;
        i = end;
    }
    return false;
}

const Token& DeclarationReader::peek() {
    if (upcoming_) return upcoming_;
    for (upcoming_ = lexer_.next(); !upcoming_.is_code(); upcoming_ = lexer_.next()) {
        if (upcoming_.kind == Token::Kind::directive) {
            upcoming_directives_.push_back(upcoming_);
            continue;
        }
        const LineMarker marker = read_line_marker(upcoming_);
        if (!marker.file.empty()) file_ = marker.file;
        if (source_.empty()) source_ = file_;
        system_headers_.note(marker);
    }
    return upcoming_;
}

bool DeclarationReader::take() {
    const bool has_more = static_cast<bool>(peek());
    if (!upcoming_directives_.empty()) append(current_.directives, std::exchange(upcoming_directives_, {}));
    if (has_more) current_.tokens.push_back(std::exchange(upcoming_, {}));
    return has_more;
}

/// Reads up to the next brace or semicolon that is in no other bracket. False at the end of the text.
bool DeclarationReader::read_to_brace_or_end() {
    for (int depth = 0; take(); depth += current_.tokens.back().nesting()) {
        const Token& token = current_.tokens.back();
        if (depth <= 0 && (token.is("{") || token.is("}") || token.is(";"))) return true;
    }
    return false;
}

void DeclarationReader::read_block() {
    for (int depth = 1; depth > 0 && take();) depth += current_.tokens.back().nesting();
}

/// Whether what follows a block can only be the start of another declaration.
bool DeclarationReader::is_at_next_declaration() {
    const Token& next = peek();
    if (next.is("}") || next.is("[") || next.is("~") || next.is("::") || !next) return true;
    return next.is_word() && !next.is("and") && !next.is("or") && !next.is("catch");
}

/// Reads on from a brace that opens no scope.
void DeclarationReader::read_definition() {
    const Tokens& tokens = current_.tokens;
    size_t last_block = tokens.size() - 1;
    read_block();
    // Those braces may have been an initialiser's, and then the body is still to come.
    while (!is_at_next_declaration() && read_to_brace_or_end()) {
        if (!tokens.back().is("{")) return;
        last_block = tokens.size() - 1;
        read_block();
    }
    const auto head = std::span(tokens).first(last_block);
    if (!tokens.back().is("}") || !mentions(head, {"("}) || may_have_lambda(head)) return;
    if (mentions(head, {"try", "requires", "typedef"}) || words_before_parentheses(head).empty()) return;
    if (!current_.is_template && mentions(head.first(1), {"struct", "class", "union", "enum"})) return;
    current_.kind = Declaration::Kind::function;
    current_.body = last_block;
    current_.is_constant = mentions(head, {"constexpr", "consteval"});
}

/// A definition need not repeat the `__device__` of its declaration. It stands in the same outermost namespace as that
/// declaration, or in none. A member's has its class before its name.
void DeclarationReader::note_device_names() {
    const Tokens& tokens = current_.tokens;
    const bool is_function = current_.kind == Declaration::Kind::function;
    current_.is_for_device = has_attribute(tokens, {"device", "device_builtin", "global"});
    if (!is_function && !current_.is_for_device) return;
    const std::span<const Token> head = is_function ? current_.head() : tokens;
    current_.names = words_before_parentheses(head);
    const Scope& scope = scopes_.back();
    const bool is_member = !scope.class_name.empty() && !mentions(head, {"friend"});
    current_.is_special_member = is_member && has(current_.names, scope.class_name);
    if (is_function && is_member) return;
    for (const std::string_view name : current_.names) {
        if (!is_function) {
            declared_for_device_.emplace(name, scope.outermost_namespace, is_member);
            declared_for_device_.emplace(name, "", is_member);
        } else if (declared_for_device_.contains({name, scope.outermost_namespace, false}) ||
                   (is_qualified(head, name) &&
                    declared_for_device_.contains({name, scope.outermost_namespace, true}))) {
            current_.is_for_device = true;
        }
    }
}

void DeclarationReader::open_scope() {
    const Tokens& head = current_.tokens;
    Scope scope{scopes_.back().outermost_namespace, class_name_in(head), current_.is_template};
    const auto keyword = std::ranges::find(head, "namespace", &Token::text);
    if (scope.outermost_namespace.empty() && keyword != head.end() && keyword[1].is_word() &&
        !keyword[1].is("__attribute__"))
        scope.outermost_namespace = keyword[1].text;
    scopes_.push_back(scope);
}

const Declaration* DeclarationReader::next() {
    peek();
    Tokens room = std::move(current_.tokens);
    room.clear();
    current_ = {.tokens = std::move(room),
                .is_system_header = system_headers_.contains(file_),
                .is_in_source = file_ == source_,
                .class_name = scopes_.back().class_name};
    const bool is_whole = read_to_brace_or_end();
    const Tokens& tokens = current_.tokens;
    if (tokens.empty()) return current_.directives.empty() ? nullptr : &current_;
    current_.is_template = scopes_.back().is_template || has_template_parameters(tokens);
    if (is_whole && tokens.back().is("}")) {
        current_.kind = Declaration::Kind::scope_end;
        if (scopes_.size() > 1) scopes_.pop_back();
    } else if (is_whole && tokens.back().is("{") && opens_scope(tokens)) {
        current_.kind = Declaration::Kind::scope_start;
        open_scope();
    } else {
        if (is_whole && tokens.back().is("{")) read_definition();
        note_device_names();
    }
    current_.depth = scopes_.size() - 1;
    return &current_;
}

std::optional<DeviceVariable> device_variable_in(std::span<const Token> statement) {
    DeviceVariable variable;
    bool is_on_device = false;
    bool is_past_name = false;
    int open_angles = 0;
    for (size_t i = 0; i < statement.size() && !variable.has_value; ++i) {
        const Token& token = statement[i];
        const Token next = i + 1 < statement.size() ? statement[i + 1] : Token();
        if (token.is("__attribute__") && i + 3 < statement.size()) {
            const Token& space = statement[i + 3];
            if (space.is("shared")) return std::nullopt;
            if (space.is("device") || space.is("constant") || space.is("managed")) is_on_device = true;
            i = closing_bracket(statement, i + 1);
        } else if (mentions({&token, 1}, {"alignas", "decltype", "typeof", "__typeof__"})) {
            i = closing_bracket(statement, i + 1);
        } else if (token.is("[") || (token.is("(") && (open_angles > 0 || is_past_name))) {
            i = closing_bracket(statement, i);
        } else if (token.is("<") || token.is(">")) {
            open_angles += token.is("<") ? 1 : -1;
        } else if (open_angles > 0) {
            continue;
        } else if (token.is("operator") || (token.is("(") && starts_parameters(next))) {
            return std::nullopt;
        } else if (token.is(")")) {
            is_past_name = true;  // as in `(*name)(int)`
        } else if (token.is("=") || (token.is("(") && !next.is("*") && !next.is("&"))) {
            variable.has_value = true;
        } else if (token.is("extern")) {
            variable.is_extern = true;
        } else if (token.is("\"C\"")) {
            variable.has_c_linkage = true;
        } else if (token.is_word() && !is_past_name) {
            variable.name = token.text;
        }
    }
    if (!is_on_device || variable.name.empty() || open_angles != 0) return std::nullopt;
    return variable;
}

}  // namespace cudapack
