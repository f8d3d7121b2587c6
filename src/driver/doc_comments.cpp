#include "cudapack/driver/doc_comments.hpp"

#include <fmt/format.h>

namespace cudapack {
namespace {

struct Comment {
    enum class Kind : uint8_t { plain, leading, trailing };
    Kind kind = Kind::plain;
    Strings lines;
    size_t breaks_after = 0;
};

Strings lines_in_comment(std::string_view text) {
    Strings lines = all_lines(replace_all(std::string(text), "\t", "    "));
    const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7F'; };
    for (auto& line : lines) std::erase_if(line, is_control);
    return lines;
}

/// `text` is one whole comment.
Comment read_comment(std::string_view text) {
    const bool is_block = text.starts_with("/*");
    text.remove_prefix(2);
    if (is_block && text.ends_with("*/")) text.remove_suffix(2);
    const char repeated = is_block ? '*' : '/';
    // A row of stars or slashes is a banner.
    const bool is_doc = text.starts_with('!') || (text.starts_with(repeated) && !text.substr(1).starts_with(repeated));
    if (!is_doc) return {};
    const bool is_trailing = text.substr(1).starts_with('<');
    Comment comment{is_trailing ? Comment::Kind::trailing : Comment::Kind::leading,
                    lines_in_comment(text.substr(is_trailing ? 2 : 1))};
    for (size_t i = 1; is_block && i < comment.lines.size(); ++i) {
        std::string& line = comment.lines[i];
        if (trim(line).starts_with('*')) line.erase(0, line.find_first_not_of('*', line.find('*')));
    }
    return comment;
}

/// Line comments of one kind that follow each other are one comment.
std::vector<Comment> comments_in(std::string_view gap) {
    std::vector<Comment> comments;
    for (size_t at = gap.find('/'); at != std::string_view::npos;) {
        const bool is_block = gap.substr(at).starts_with("/*");
        const size_t close = gap.find(is_block ? "*/" : "\n", at + 2);
        const size_t end = close == std::string_view::npos ? gap.size() : close + (is_block ? 2 : 0);
        Comment comment = read_comment(gap.substr(at, end - at));
        at = gap.find('/', end);
        comment.breaks_after = static_cast<size_t>(std::ranges::count(gap.substr(end, at - end), '\n'));
        if (is_block || comments.empty() || comments.back().kind != comment.kind || comments.back().breaks_after > 1) {
            comments.push_back(std::move(comment));
            continue;
        }
        append(comments.back().lines, comment.lines);
        comments.back().breaks_after = comment.breaks_after;
    }
    return comments;
}

/// Doxygen's commonest commands, in words that every language's tools can show.
std::string without_command(const std::string& line) {
    const std::string_view text = trim(line);
    if (!text.starts_with('@') && !text.starts_with('\\')) return line;
    const auto split_word = [](std::string_view words) {
        const size_t end = std::min(words.find(' '), words.size());
        return std::pair(words.substr(0, end), trim(words.substr(end)));
    };
    const auto [command, rest] = split_word(text.substr(1));
    if (command == "brief" || command == "details") return std::string(rest);
    if (command.starts_with("code") || command == "endcode") return "```";
    if (command == "return" || command == "returns") return fmt::format("- Returns: {}", rest);
    if (command != "param" && !command.starts_with("param[")) return line;
    const bool has_direction = rest.starts_with('[') && contains(rest, "]");
    const auto [name, meaning] = split_word(has_direction ? trim(rest.substr(rest.find(']') + 1)) : rest);
    return fmt::format("- `{}`: {}", name, meaning);
}

std::string text_of(const Comment& comment) {
    size_t margin = std::string::npos;
    for (const auto& line : comment.lines) margin = std::min(margin, line.find_first_not_of(' '));
    std::string text;
    for (const auto& line : comment.lines) {
        if (!trim(line).empty()) text += without_command(line.substr(margin, line.find_last_not_of(' ') + 1 - margin));
        text += '\n';
    }
    // Such a comment is about a file or a group of declarations.
    if (trim(text).starts_with('@') || trim(text).starts_with('\\')) {
        const Strings words = split(trim(text).substr(1), " \n");
        if (!words.empty() && has(Strings{"file", "defgroup", "addtogroup", "name", "{", "}"}, words[0])) return {};
    }
    return std::string(trim(text));
}

}  // namespace

std::string leading_doc(std::string_view gap) {
    const std::vector<Comment> comments = comments_in(gap);
    // A plain comment, such as a linter's, may stand between.
    for (auto comment = comments.rbegin(); comment != comments.rend() && comment->breaks_after < 2; ++comment) {
        if (comment->kind == Comment::Kind::leading) return text_of(*comment);
    }
    return {};
}

std::string trailing_doc(std::string_view gap) {
    const std::vector<Comment> comments = comments_in(gap);
    return !comments.empty() && comments[0].kind == Comment::Kind::trailing ? text_of(comments[0]) : "";
}

}  // namespace cudapack
