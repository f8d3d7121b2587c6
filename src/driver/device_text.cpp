#include "cudapack/driver/device_text.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "cudapack/base/text.hpp"
#include "cudapack/driver/lexer.hpp"

namespace cudapack {
namespace {

/// Leaves out only what is plainly the definition of a host function. Whatever is in doubt is kept whole.
class HostFunctionFilter {
  public:
    explicit HostFunctionFilter(std::string_view text) : lexer_(text) {}

    Digest run() {
        while (read_head()) {
            if (!piece_.back().is("{")) {
                note_device_declaration();
            } else if (!opens_scope()) {
                const bool has_plain_head = is_plain_function_head();
                read_block();
                if (has_plain_head && !mentions_device() && ends_declaration()) continue;
                // Those braces may have been an initialiser's, and then the body is still to come.
                while (!ends_declaration() && read_on()) {
                    if (piece_.back().is("{")) read_block();
                }
            }
            keep_piece();
        }
        keep_piece();
        return hasher_.bytes(kept_).digest();
    }

  private:
    /// A directive counts wherever it stands, since a pragma in a host function may reach beyond it.
    Token fetch() {
        Token token = lexer_.next();
        for (; !token.is_code(); token = lexer_.next()) {
            if (token.kind == Token::Kind::directive) kept_.append(token.text).push_back('\n');
        }
        return token;
    }

    const Token& peek() {
        if (!upcoming_) upcoming_ = fetch();
        return upcoming_;
    }

    bool take() {
        if (!peek()) return false;
        piece_.push_back(upcoming_);
        upcoming_ = {};
        return true;
    }

    bool read_head() {
        piece_.clear();
        return read_on();
    }

    /// Reads up to the next brace or semicolon that is in no other bracket. False at the end of the text.
    bool read_on() {
        for (int depth = 0; take(); depth += piece_.back().nesting()) {
            const Token& token = piece_.back();
            if (depth <= 0 && (token.is("{") || token.is("}") || token.is(";"))) return true;
        }
        return false;
    }

    void read_block() {
        for (int depth = 1; depth > 0 && take();) depth += piece_.back().nesting();
    }

    /// Whether what follows the piece can only be the start of another declaration.
    bool ends_declaration() {
        const Token& next = peek();
        if (piece_.back().is(";") || next.is("}") || next.is("[") || next.is("~") || !next) return true;
        return next.is_word() && !next.is("and") && !next.is("or") && !next.is("catch");
    }

    [[nodiscard]] bool mentions(std::initializer_list<std::string_view> words) const {
        return std::ranges::any_of(piece_, [&](const Token& token) { return has(words, token.text); });
    }

    /// The execution spaces have become attributes, as in `__attribute__((device))`.
    [[nodiscard]] bool mentions_device() const {
        for (size_t i = 1; i + 1 < piece_.size(); ++i) {
            if (!piece_[i].text.starts_with("device") && !piece_[i].is("global")) continue;
            const bool is_first = i > 1 && piece_[i - 1].is("(") && piece_[i - 2].is("(");
            const bool is_last = i + 2 < piece_.size() && piece_[i + 1].is(")") && piece_[i + 2].is(")");
            if (is_first || is_last) return true;
        }
        return false;
    }

    /// The words that stand before an outermost `(`. A function's name is among them.
    [[nodiscard]] std::vector<std::string_view> called_words() const {
        std::vector<std::string_view> words;
        int depth = 0;
        for (size_t i = 0; i + 1 < piece_.size(); depth += piece_[i++].nesting()) {
            const Token& token = piece_[i];
            if (depth != 0 || !token.is_word() || token.is("__attribute__") || token.is("noexcept")) continue;
            if (piece_[i + 1].is("(") || piece_[i + 1].is("<") || token.is("operator")) words.push_back(token.text);
        }
        return words;
    }

    /// A definition need not repeat the `__device__` of its declaration.
    void note_device_declaration() {
        if (!mentions_device()) return;
        for (const std::string_view word : called_words()) declared_for_device_.insert(word);
    }

    /// Whether the brace opens a namespace or a class, whose members are then looked at one by one.
    [[nodiscard]] bool opens_scope() const {
        bool has_keyword = false;
        int depth = 0;
        for (size_t i = 0; i < piece_.size(); depth += piece_[i++].nesting()) {
            const Token& token = piece_[i];
            if (depth != 0) continue;
            if (token.is("namespace")) return true;
            const bool is_attribute = i > 0 && (piece_[i - 1].is("__attribute__") || piece_[i - 1].is("alignas"));
            if ((token.is("(") && !is_attribute) || token.is("[")) return false;
            has_keyword = has_keyword || token.is("struct") || token.is("class") || token.is("union");
        }
        const bool is_linkage = piece_.size() > 2 && piece_[piece_.size() - 3].is("extern");
        return is_linkage || has_keyword;
    }

    [[nodiscard]] bool is_plain_function_head() const {
        if (mentions({"constexpr", "consteval", "requires"})) return false;
        const auto words = called_words();
        const auto is_for_device = [&](std::string_view word) { return declared_for_device_.contains(word); };
        if (words.empty() || std::ranges::any_of(words, is_for_device)) return false;
        // A lambda is constexpr without saying so, and device code may call it.
        int depth = 0;
        for (size_t i = 0; i + 1 < piece_.size(); depth += piece_[i++].nesting()) {
            if (depth == 0 && piece_[i].is("[") && !piece_[i + 1].is("[")) return false;
        }
        return true;
    }

    void keep_piece() {
        constexpr size_t most_held = 1 << 16;
        for (size_t i = 0; i < piece_.size(); ++i) {
            // `a+ +b` must differ from `a++b`.
            const bool is_attached = i > 0 && piece_[i - 1].text.end() == piece_[i].text.begin();
            if (!is_attached) kept_ += ' ';
            kept_ += piece_[i].text;
        }
        if (kept_.size() < most_held) return;
        hasher_.bytes(kept_);
        kept_.clear();
    }

    Lexer lexer_;
    Token upcoming_;
    Tokens piece_;
    std::unordered_set<std::string_view> declared_for_device_;
    std::string kept_;
    Hasher hasher_;
};

}  // namespace

Digest digest_without_host_functions(std::string_view preprocessed) { return HostFunctionFilter(preprocessed).run(); }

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

}  // namespace cudapack
