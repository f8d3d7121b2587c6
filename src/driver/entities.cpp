#include "cudapack/driver/entities.hpp"

#include <array>

#include "cudapack/driver/doc_comments.hpp"
#include "cudapack/driver/lexer.hpp"

namespace cudapack {
namespace {

bool is_never_true(const Directive& directive) {
    if (directive.name != "if") return false;
    const Tokens words = code_tokens(directive.rest, false);
    return words.size() == 1 && words[0].is("0");
}

/// Reads on to the directive that ends the branch, or to the end of the text.
Token end_of_branch(Lexer& lexer) {
    int depth = 0;
    for (Token token = lexer.next();; token = lexer.next()) {
        const std::string_view name = token.kind == Token::Kind::directive ? read_directive(token).name : "";
        if (!token || (depth == 0 && (name == "endif" || name.starts_with("el")))) return token;
        if (name.starts_with("if")) ++depth;
        if (name == "endif") --depth;
    }
}

/// Whether the parentheses after this word hold something other than a function's parameters.
bool opens_no_parameters(std::string_view word) {
    return (word.starts_with("__") && word.ends_with("__")) ||
           has(std::array<std::string_view, 8>{"alignas", "decltype", "noexcept", "throw", "requires", "static_assert",
                                               "__declspec", "asm"},
               word);
}

bool looks_like_macro(std::string_view word) { return word.size() > 1 && upper(word) == word; }

/// A comment may stand before a pragma, or the `#ifdef __cplusplus` that guards an `extern "C"`. One that follows its
/// member may stand before any directive.
bool lets_comment_pass(const Directive& directive, std::string_view gap) {
    const bool is_for_code = directive.name == "pragma" && trim(directive.rest) != "once";
    return directive.name.starts_with("if") || is_for_code || (!trailing_doc(gap).empty() && leading_doc(gap).empty());
}

class EntityReader {
  public:
    explicit EntityReader(std::string_view text) {
        Lexer lexer(text);
        const char* previous_end = text.begin();
        std::string_view before_directive;
        for (Token token = lexer.next();; token = lexer.next()) {
            std::string_view gap(previous_end, token.text.begin());
            if (token.kind == Token::Kind::directive && is_never_true(read_directive(token)))
                token = end_of_branch(lexer);
            previous_end = token.text.end();
            if (!contains(gap, "/") && !before_directive.empty()) gap = before_directive;
            before_directive = {};
            if (token.kind == Token::Kind::directive && lets_comment_pass(read_directive(token), gap))
                before_directive = gap;
            if (!token.is_code()) continue;
            gaps_.push_back(gap);
            if (!token) return;
            tokens_.push_back(token);
        }
    }

    Entities read() {
        read_scope(0, tokens_.size(), {});
        return std::move(found_);
    }

  private:
    struct Scope {
        std::string prefix;
        bool has_c_linkage = false;
        bool is_class = false;
        size_t depth = 0;
    };

    /// A declaration, as far as its `;` or its first `{`.
    struct Head {
        size_t start = 0;
        size_t end = 0;
        Strings words;                     ///< outside brackets, and before any initialiser or list of bases
        std::optional<size_t> parameters;  ///< where they open
        bool has_c_linkage = false;
        bool has_initialiser = false;
    };

    [[nodiscard]] size_t after_angles(size_t open, size_t end) const {
        size_t depth = 0;
        for (size_t at = open; at < end && !tokens_[at].is(";") && !tokens_[at].is("{"); ++at) {
            if (tokens_[at].is("(")) at = std::min(closing_bracket(tokens_, at), end - 1);
            if (tokens_[at].is("<")) ++depth;
            if (tokens_[at].is(">") && --depth == 0) return at + 1;
            if (at - open > longest_template_list) break;
        }
        return open + 1;
    }

    [[nodiscard]] Head read_head(size_t start, size_t end) const {
        Head head{start, start};
        bool is_named = false;
        for (size_t& at = head.end; at < end && !tokens_[at].is(";") && !tokens_[at].is("{");) {
            const Token& token = tokens_[at];
            // A macro needs no semicolon, so a comment or a line break may be all that ends it.
            const bool follows_macro = at > start && head.parameters == start + 1 && head.words.size() == 1 &&
                                       tokens_[at - 1].is(")") && looks_like_macro(head.words[0]) &&
                                       contains(gaps_[at], "\n");
            const bool follows_label = at == start + 2 && tokens_[start + 1].is(":");
            if (follows_macro || follows_label || (at > start && !leading_doc(gaps_[at]).empty())) {
                head = {at, at};
                start = at;
                is_named = false;
            }
            if (token.is("=")) head.has_initialiser = !head.parameters;
            if (token.is("=") || token.is(":") || token.is("->")) is_named = true;
            if (token.is("\"C\"")) head.has_c_linkage = true;
            const bool follows_word = at > start && tokens_[at - 1].is_word();
            if (token.is("(") && follows_word && !is_named) note_parentheses(at, head);
            if (token.is_word() && !is_named) head.words.emplace_back(token.text);
            if (token.is("<") && follows_word && !is_named) {
                at = after_angles(at, end);
            } else {
                at = token.nesting() > 0 ? closing_bracket(tokens_, at) + 1 : at + 1;
            }
        }
        head.end = std::min(head.end, end);
        return head;
    }

    void note_parentheses(size_t open, Head& head) const {
        const std::string_view word = tokens_[open - 1].text;
        const bool is_pointer = open + 1 < tokens_.size() && tokens_[open + 1].is("*");
        if (opens_no_parameters(word)) {
            head.words.pop_back();
        } else if (!is_pointer && !(head.parameters && looks_like_macro(word))) {
            head.parameters = open;
        }
    }

    void read_scope(size_t at, size_t end, const Scope& scope) {
        constexpr size_t deepest = 32;
        while (at < end && scope.depth < deepest) {
            const Head head = read_head(at, end);
            const bool has_body = head.end < end && tokens_[head.end].is("{");
            const size_t close = has_body ? std::min(closing_bracket(tokens_, head.end), end) : head.end;
            at = close + 1;
            const auto says = [&](std::string_view word) { return has(head.words, word); };
            const bool is_type = says("struct") || says("class") || says("union") || says("enum");
            if (has_body && says("namespace")) {
                Scope inner{scope.prefix, scope.has_c_linkage, false, scope.depth + 1};
                for (auto name = std::ranges::find(head.words, "namespace") + 1; name != head.words.end(); ++name)
                    inner.prefix += *name + "::";
                read_scope(head.end + 1, close, inner);
            } else if (has_body && head.words == Strings{"extern"}) {
                read_scope(head.end + 1, close, {scope.prefix, head.has_c_linkage, false, scope.depth + 1});
            } else if (head.parameters && !head.has_initialiser && !says("typedef")) {
                add_function(head, *head.parameters, has_body, scope);
            } else if (has_body && is_type && !head.has_initialiser) {
                at = add_type(head, close, end, scope);
            } else if (scope.is_class) {
                add_fields(head, std::min(has_body ? close + 1 : close, end), scope);
            }
        }
    }

    void add_function(const Head& head, size_t open, bool has_body, const Scope& scope) {
        Entity function{.name = std::string(tokens_[open - 1].text), .doc = leading_doc(gaps_[head.start])};
        for (size_t at = open - 1; at >= head.start + 2 && tokens_[at - 1].is("::"); at -= 2)
            function.name.insert(0, std::string(tokens_[at - 2].text) + "::");
        function.has_c_linkage = head.has_c_linkage || scope.has_c_linkage;
        if (!function.has_c_linkage) function.name.insert(0, scope.prefix);
        int depth = 0;
        bool is_in_default = false;
        const size_t close = closing_bracket(tokens_, open);
        for (size_t at = open + 1; at < close; ++at) {
            const Token& token = tokens_[at];
            if (depth == 0 && (token.is("=") || token.is(","))) is_in_default = token.is("=");
            depth += token.nesting();
            if (!is_in_default) function.parameters.append(token.text).append(" ");
        }
        if (function.doc.empty() && !has_body) function.doc = doc_after(head.end);
        function.has_body = has_body;
        function.is_private = has(head.words, "static") && !has(head.words, "__global__") && !scope.is_class;
        function.is_for_device = has(head.words, "__device__");
        found_.push_back(std::move(function));
    }

    /// Returns where the next declaration starts.
    size_t add_type(const Head& head, size_t close, size_t end, const Scope& scope) {
        const Head rest = read_head(std::min(close + 1, end), end);
        Strings words = head.words;
        std::erase(words, "final");
        std::string name = has(Strings{"struct", "class", "union", "enum"}, words.back()) ? "" : words.back();
        // An unnamed type is known by its typedef.
        if (name.empty() && has(words, "typedef") && !rest.words.empty()) name = rest.words[0];
        if (!name.empty()) {
            found_.push_back({Entity::Kind::type, scope.prefix + name, leading_doc(gaps_[head.start])});
            const Scope inner{scope.prefix + name + "::", false, true, scope.depth + 1};
            if (has(words, "enum")) {
                add_enumerators(head.end + 1, close, inner);
            } else {
                read_scope(head.end + 1, close, inner);
            }
        }
        return rest.end + 1;
    }

    [[nodiscard]] std::string doc_after(size_t token) const {
        return token < tokens_.size() ? trailing_doc(gaps_[token + 1]) : "";
    }

    void add_member(size_t name, const std::string& doc, const Scope& scope) {
        found_.push_back({Entity::Kind::member, scope.prefix + std::string(tokens_[name].text), doc});
    }

    void add_enumerators(size_t at, size_t end, const Scope& scope) {
        while (at < end) {
            const size_t name = at;
            while (at < end && !tokens_[at].is(",")) at = tokens_[at].is("(") ? closing_bracket(tokens_, at) : at + 1;
            at = std::min(at, end);
            std::string doc = leading_doc(gaps_[name]);
            if (doc.empty()) doc = doc_after(at - 1);
            if (doc.empty() && at < end) doc = doc_after(at);
            add_member(name, doc, scope);
            ++at;
        }
    }

    /// `float x, y[2] = {}, (*z)(int);` has three, and the comment is for all that have none of their own.
    void add_fields(const Head& head, size_t end, const Scope& scope) {
        std::string doc = leading_doc(gaps_[head.start]);
        if (doc.empty()) doc = doc_after(end);
        bool is_in_initialiser = false;
        for (size_t at = head.start; at < end && at + 1 < tokens_.size(); ++at) {
            const Token& token = tokens_[at];
            if (token.is("=") || token.is(",")) is_in_initialiser = token.is("=");
            if (token.is("(") && at + 2 < end && tokens_[at + 1].is("*")) add_member(at + 2, doc, scope);
            const std::string_view next = tokens_[at + 1].text;
            if (token.is_word() && !is_in_initialiser && next.size() == 1 && contains(";,=[{:", next))
                add_member(at, next == "," && !doc_after(at + 1).empty() ? doc_after(at + 1) : doc, scope);
            if (token.is("<") && !is_in_initialiser) at = after_angles(at, end) - 1;
            if (token.nesting() > 0) at = closing_bracket(tokens_, at);
        }
    }

    static constexpr size_t longest_template_list = 2000;

    Tokens tokens_;
    std::vector<std::string_view> gaps_;  // before each token, and after the last
    Entities found_;
};

}  // namespace

Entities declared_entities(std::string_view text) { return EntityReader(text).read(); }

}  // namespace cudapack
