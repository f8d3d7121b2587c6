#include "cudapack/driver/device_program.hpp"

#include <array>

#include "cudapack/base/text.hpp"

namespace cudapack {
namespace {

/// Gives the tokens of code, and keeps the latest line marker.
class PlacedLexer {
  public:
    explicit PlacedLexer(std::string_view text, LineMarker place = {}) : lexer_(text), place_(place) {}

    Token next() {
        Token token = lexer_.next();
        for (; !token.is_code(); token = lexer_.next()) {
            if (token.kind == Token::Kind::line_marker) place_ = read_line_marker(token);
        }
        return token;
    }

    /// Returns the token that closes the bracket that was just read.
    Token skip_brackets() {
        Token token;
        for (int depth = 1; depth > 0; depth += token.nesting()) {
            token = next();
            if (!token) break;
        }
        return token;
    }

    [[nodiscard]] const LineMarker& place() const { return place_; }

  private:
    Lexer lexer_;
    LineMarker place_;
};

bool form_one_operator(const Token& first, const Token& second) {
    if (first.kind != Token::Kind::punctuation || first.text.end() != second.text.begin()) return false;
    return has(std::array{"&&", "||", "==", "!=", "<=", ">=", "<<", ">>"}, text_between(first, second));
}

std::optional<long long> compared(std::string_view how, long long left, long long right) {
    // What a negative number compares to depends on the operands' types.
    if (left < 0 || right < 0) return std::nullopt;
    if (how == "==") return left == right;
    if (how == "!=") return left != right;
    if (how == "<") return left < right;
    if (how == ">") return left > right;
    return how == "<=" ? left <= right : left >= right;
}

}  // namespace

DeviceProgram read_device_program(std::string_view text) {
    DeviceProgram program;
    PlacedLexer lexer(text);
    std::string_view name;
    bool is_kernel = false;
    Token previous;
    while (const Token token = lexer.next()) {
        const bool is_call = token.is("(") && previous.is_word() && previous.text.end() == token.text.begin();
        if (token.is("__global__")) is_kernel = true;
        if (is_call && previous.text.starts_with("__") && previous.text.ends_with("__")) {
            lexer.skip_brackets();  // an attribute
        } else if (is_call && name.empty()) {
            name = previous.text;
            program.functions.try_emplace(name);
        } else if (token.is("{")) {
            const LineMarker place = lexer.place();
            const Token close = lexer.skip_brackets();
            if (!name.empty()) program.functions[name] = {{token.text.end(), close.text.begin()}, place};
            if (!name.empty() && is_kernel) program.kernels.push_back(name);
        }
        if (token.is("{") || token.is(";")) {
            name = {};
            is_kernel = false;
        }
        previous = token;
    }
    return program;
}

FunctionBody::FunctionBody(const DeviceFunction& function, const DeviceProgram& program) : program_(program) {
    PlacedLexer lexer(function.body, function.place);
    std::vector<size_t> open;
    while (const Token token = lexer.next()) {
        if (!tokens_.empty() && form_one_operator(tokens_.back(), token)) {
            tokens_.back().text = text_between(tokens_.back(), token);
            continue;
        }
        if (token.nesting() > 0) open.push_back(size());
        if (token.nesting() < 0 && !open.empty()) {
            closers_[open.back()] = size();
            open.pop_back();
        }
        closers_.push_back(size());
        tokens_.push_back(token);
        places_.push_back(lexer.place());
    }
}

size_t FunctionBody::after_brackets(size_t open) const { return open < size() ? closers_[open] + 1 : size(); }

size_t FunctionBody::next_of(size_t at, std::initializer_list<std::string_view> stops) const {
    while (at < size() && tokens_[at].nesting() >= 0 && !has(stops, tokens_[at].text)) at = after_brackets(at);
    return at;
}

std::optional<long long> FunctionBody::constant_value(size_t first, size_t end, int depth) const {
    constexpr int deepest = 40;
    if (first >= end || depth > deepest || next_of(first, {",", "?", "=", ";"}) < end) return std::nullopt;
    for (const std::string_view logic : {"||", "&&"}) {
        const size_t at = next_of(first, {logic});
        if (at >= end) continue;
        // One operand may decide, whatever the other is.
        const bool decisive = logic == "||";
        const auto left = constant_value(first, at, depth + 1);
        const auto right = constant_value(at + 1, end, depth + 1);
        if ((left && (*left != 0) == decisive) || (right && (*right != 0) == decisive)) return decisive;
        if (left && right) return !decisive;
        return std::nullopt;
    }
    const size_t comparison = next_of(first, {"==", "!=", "<", ">", "<=", ">="});
    if (comparison >= end) return value_of_operand(first, end, depth);
    const auto left = value_of_operand(first, comparison, depth);
    const auto right = value_of_operand(comparison + 1, end, depth);
    if (!left || !right) return std::nullopt;
    return compared(tokens_[comparison].text, *left, *right);
}

std::optional<long long> FunctionBody::value_of_operand(size_t first, size_t end, int depth) const {
    const FunctionBody& body = *this;
    const Token token = body[first];
    if (token.kind == Token::Kind::number && first + 1 == end)
        return parse_integer(token.text.substr(0, token.text.find_first_of("UL")));
    if (token.is("(") && after_brackets(first) == end) return constant_value(first + 1, end - 1, depth + 1);
    if (token.is_word() && body[first + 1].is("(") && after_brackets(first + 1) == end) {
        const auto function = program_.functions.find(token.text);
        constexpr size_t longest_constant_function = 1000;
        if (function == program_.functions.end() || function->second.body.size() > longest_constant_function)
            return std::nullopt;
        return FunctionBody(function->second, program_).returned_constant(depth + 4);
    }
    const bool is_cast =
        token.is("(") && (body[first + 1].is("__nv_bool") || body[first + 1].is("int")) && body[first + 2].is(")");
    const size_t operand = is_cast ? first + 3 : first + 1;
    if ((!is_cast && !token.is("!")) || operand >= end || body[operand].is("!")) return std::nullopt;
    const auto value = constant_value(operand, end, depth + 1);
    if (!value || is_cast) return value;
    return *value == 0;
}

std::optional<long long> FunctionBody::returned_constant(int depth) const {
    size_t first = 0;
    while ((*this)[first].is("{")) ++first;
    if (!(*this)[first].is("return")) return std::nullopt;
    return constant_value(first + 1, next_of(first, {";"}), depth);
}

}  // namespace cudapack
