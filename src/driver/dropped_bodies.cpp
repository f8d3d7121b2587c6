#include "cudapack/driver/dropped_bodies.hpp"

#include <fmt/core.h>

#include "cudapack/driver/needed_bodies.hpp"

namespace cudapack {
namespace {

constexpr std::string_view body_mark = "\"cudapack body ";
// Behind smaller headers, the time goes to templates, which stay.
constexpr size_t shortest_worth_reading = 4'000'000;
constexpr size_t fewest_worth_dropping = 1000;
// The mark is in a statement, or else in a member that follows the declaration of a constructor or a destructor.
constexpr std::string_view statement_start = "__asm__(";
constexpr std::string_view member_start = "static_assert(1, ";
constexpr std::string_view member_start_as_written = "static_assert((1), ";

bool has_trailing_type(std::span<const Token> head) {
    int depth = 0;
    for (size_t i = 1; i < head.size(); ++i) {
        depth += head[i - 1].nesting();
        if (depth == 0 && head[i].is("->") && !head[i - 1].is("operator")) return true;
    }
    return false;
}

bool is_plain_host_function(const Declaration& function) {
    if (function.kind != Declaration::Kind::function || !function.is_system_header) return false;
    if (function.is_template || function.is_constant || function.is_for_device) return false;
    // With an `auto` that no `->` explains, it is a template or its body gives its type.
    return count_of("auto", function.head()) <= (has_trailing_type(function.head()) ? 1 : 0);
}

/// The parts of a constructor or a destructor that is defined in its class.
struct SpecialMember {
    const Token* tilde = nullptr;
    size_t definition = 0;  ///< the index of the colon before its initialisers, or of its brace
};

std::optional<SpecialMember> as_special_member(const Declaration& function) {
    if (!function.is_special_member || has(function.names, "operator")) return std::nullopt;
    const auto head = function.head();
    SpecialMember member{.definition = function.body};
    int depth = 0;
    for (size_t i = 0; i < head.size() && member.definition == function.body; depth += head[i++].nesting()) {
        if (depth != 0) continue;
        if (head[i].is("~")) member.tilde = &head[i];
        if (i > 0 && head[i].is(":") && (head[i - 1].is(")") || head[i - 1].is("noexcept"))) member.definition = i;
    }
    return member;
}

/// Where in `text` the mark starts whose literal follows it, or nothing.
std::optional<size_t> start_of_mark(std::string_view text) {
    if (text.ends_with(statement_start)) return text.size() - statement_start.size();
    if (!text.ends_with(member_start_as_written)) return std::nullopt;
    const size_t end_of_member = text.size() - member_start_as_written.size();
    const size_t semicolon = text.rfind(';', end_of_member);
    if (semicolon == std::string_view::npos) return std::nullopt;
    if (Lexer(text.substr(semicolon + 1, end_of_member - semicolon - 1)).next_code()) return std::nullopt;
    return semicolon;
}

/// nvcc includes the toolkit's headers, which give some of the C++ library's functions to the device without saying so.
size_t end_of_implicit_includes(std::string_view text) {
    size_t end = 0;
    for (size_t at = 0; (at = find_part(text, " \"<command-line>\" 2\n", end + 1)) != std::string_view::npos;) end = at;
    return end;
}

Token last_marker_in(std::string_view text) {
    // Only a raw string can hold what looks like one.
    if (!contains(text, "R\"")) text.remove_prefix(std::min(text.rfind("\n# "), text.size()));
    Token last;
    Lexer lexer(text);
    while (const Token token = lexer.next()) {
        if (token.kind == Token::Kind::line_marker) last = token;
    }
    return last;
}

/// Follows the line markers of a text, at places that come in order.
class PlaceFinder {
  public:
    explicit PlaceFinder(std::string_view text) : text_(text) {}

    /// A line marker, on a line of its own, after which the text at `position` would have its true place.
    std::string marker_for(const char* position) {
        const auto offset = static_cast<size_t>(position - text_.data());
        const std::string_view unread = text_.substr(read_, offset - read_);
        size_t counted_from = 0;
        if (const Token token = last_marker_in(unread)) {
            const LineMarker marker = read_line_marker(token);
            file_ = marker.file;
            line_ = marker.line - 1;
            counted_from = static_cast<size_t>(token.text.data() - unread.data());
        }
        line_ += static_cast<uint32_t>(std::ranges::count(unread.substr(counted_from), '\n'));
        read_ = offset;
        return fmt::format("\n# {} {} 3\n", line_, file_);
    }

    [[nodiscard]] std::string_view file() const { return between(file_, "\"", "\""); }

  private:
    std::string_view text_;
    size_t read_ = 0;
    std::string_view file_;
    uint32_t line_ = 1;
};

class BodyDropper {
  public:
    explicit BodyDropper(std::string_view text) : text_(text), places_(text), copied_(text.data()) {}

    std::optional<ShortenedText> run() {
        const char* const source_start = text_.data() + end_of_implicit_includes(text_);
        DeclarationReader reader(text_);
        while (const Declaration* declaration = reader.next()) {
            if (!needed_.note(*declaration)) return std::nullopt;
            if (!is_plain_host_function(*declaration) || declaration->tokens[0].text.data() < source_start) continue;
            if (const auto member = as_special_member(*declaration)) {
                drop_definition(*declaration, *member);
            } else {
                drop_statements(*declaration);
            }
        }
        result_.text.append(copied_, text_.end());
        return std::move(result_);
    }

  private:
    /// Whether the host compiler can take these tokens of the function as they are written, in another place.
    [[nodiscard]] bool can_move(const Declaration& function, std::span<const Token> tokens) const {
        const std::string_view text = text_between(tokens.front(), tokens.back());
        for (const Token& directive : function.directives) {
            const bool is_inside = directive.text.data() > text.data();
            if (is_inside && !directive.text.starts_with("#pragma GCC diagnostic ")) return false;
        }
        // They must end in the file that they start in, and must have nothing that cudafe++ rewrites.
        if (contains(text, "\" 1") || contains(text, "\" 2") || contains(text, "<<<")) return false;
        if (has_attribute(tokens, {"host", "shared", "constant", "managed"})) return false;
        return !needed_.includes(tokens);
    }

    void drop_statements(const Declaration& function) {
        const auto body = std::span(function.tokens).subspan(function.body);
        // Without a statement there is nothing to gain, and the braces may be an initialiser's.
        if (count_of(";", body) == 0 || !can_move(function, body)) return;
        replace({body.front().text.end(), body.back().text.begin()}, statement_start);
    }

    /// With any body it would construct and destroy the class's members, so only its declaration is left.
    void drop_definition(const Declaration& function, const SpecialMember& member) {
        const auto definition = std::span(function.tokens).subspan(member.definition);
        // One that is empty lets a variable of the device do without it.
        if (count_of(";", definition) == 0 && definition[0].is("{")) return;
        if (!can_move(function, definition)) return;
        // A virtual destructor that is not inline would move the class's table of functions to another file.
        if (member.tilde != nullptr && count_of("inline", function.head()) == 0) {
            result_.text.append(copied_, member.tilde->text.begin()).append("inline ");
            copied_ = member.tilde->text.begin();
        }
        replace(text_between(definition.front(), definition.back()), fmt::format(";{}", member_start));
    }

    void replace(std::string_view dropped, std::string_view mark_start) {
        Strings& bodies = result_.dropped.bodies;
        result_.text.append(copied_, dropped.begin())
            .append(fmt::format("{}{}{}\");", mark_start, body_mark, bodies.size()));
        bodies.push_back(places_.marker_for(dropped.begin()).append(dropped));
        result_.dropped.files.emplace(places_.file());
        if (contains(dropped, "\n")) result_.text += places_.marker_for(dropped.end());
        copied_ = dropped.end();
    }

    std::string_view text_;
    PlaceFinder places_;
    const char* copied_;
    NeededBodies needed_;
    ShortenedText result_;
};

}  // namespace

std::optional<ShortenedText> without_host_bodies(std::string_view preprocessed) {
    if (contains(preprocessed, body_mark)) return std::nullopt;
    return BodyDropper(preprocessed).run();
}

std::optional<ShortenedText> drop_host_bodies(std::string_view preprocessed) {
    if (preprocessed.size() < shortest_worth_reading) return std::nullopt;
    auto shortened = without_host_bodies(preprocessed);
    if (shortened && shortened->dropped.bodies.size() < fewest_worth_dropping) return std::nullopt;
    return shortened;
}

bool has_dropped_body(std::string_view device_program) { return contains(device_program, body_mark); }

std::optional<std::string> DroppedBodies::put_back(std::string_view host_text) const {
    constexpr std::string_view after = "\");";
    std::string restored;
    for (size_t at = 0; (at = find_part(host_text, body_mark)) != std::string_view::npos;) {
        const std::string_view digits = between(host_text.substr(at), body_mark, after);
        const auto number = parse_integer(digits);
        const auto start = start_of_mark(host_text.substr(0, at));
        if (!start || !number || static_cast<size_t>(*number) >= bodies.size()) return std::nullopt;
        restored.append(host_text.substr(0, *start)).append(bodies[static_cast<size_t>(*number)]);
        host_text.remove_prefix(at + body_mark.size() + digits.size() + after.size());
    }
    return restored.append(host_text);
}

bool DroppedBodies::may_have_caused(std::string_view messages) const {
    for (const std::string& line : split(messages, "\n")) {
        const size_t error = line.find("): error");
        if (error == std::string::npos) continue;
        // CUDA's own rules, unlike those of C++, may ask what a function's body is.
        const bool is_cudas = contains(line.substr(error), "device") || contains(line.substr(error), "__");
        return is_cudas || files.contains(line.substr(0, line.rfind('(', error)));
    }
    return true;
}

std::optional<std::string> refusing_lost_kernels(std::string_view host_text) {
    // The stub specialises this for each instance. A local class makes the assertion wait for an instantiation.
    constexpr std::string_view launcher = "{ ::cudaLaunchKernel(0, 0, 0, 0, 0, 0);}";
    if (contains(host_text, "__wrapper__device_stub_") && !contains(host_text, launcher)) return std::nullopt;
    return replace_all(host_text, launcher,
                       "{ struct cudapack_lost {}; static_assert(sizeof(cudapack_lost) == 0, \"\"); }");
}

}  // namespace cudapack
