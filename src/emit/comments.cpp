#include "cudapack/emit/comments.hpp"

#include <fmt/format.h>

namespace cudapack {
namespace {

std::string prefixed_lines(const Strings& lines, const std::string& prefix) {
    std::string text;
    for (const auto& line : lines) {
        const std::string whole = prefix + line;
        text += whole.substr(0, whole.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

/// Compilers refuse these in a comment, since they can make code look like a part of it.
std::string without_direction_marks(std::string text) {
    for (const char last : {'\xAA', '\xAB', '\xAC', '\xAD', '\xAE'})
        text = replace_all(text, std::string("\xE2\x80") + last, "");
    for (const char last : {'\xA6', '\xA7', '\xA8', '\xA9'})
        text = replace_all(text, std::string("\xE2\x81") + last, "");
    return text;
}

std::string in_triple_quotes(const std::string& text) {
    return replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"");
}

}  // namespace

std::string c_comment(const std::string& text, size_t indent) {
    if (text.empty()) return {};
    // The last of these is a trigraph, which would join two lines.
    std::string safe = without_direction_marks(text);
    for (const auto& [from, to] : {std::pair{"*/", "* /"}, {"/*", "/ *"}, {"?\?/", "?? /"}})
        safe = replace_all(safe, from, to);
    const std::string margin(indent, ' ');
    if (!contains(safe, "\n")) return fmt::format("{}/** {} */\n", margin, safe);
    return fmt::format("{0}/**\n{1}{0} */\n", margin, prefixed_lines(all_lines(safe), margin + " * "));
}

std::string rust_comment(const std::string& text, size_t indent) {
    if (text.empty()) return {};
    Strings lines = all_lines(without_direction_marks(text));
    bool is_in_example = false;
    for (auto& line : lines) {
        if (trim(line).starts_with("```") || trim(line).starts_with("~~~")) {
            is_in_example = !is_in_example;
            line = is_in_example ? "```text" : "```";
        } else if (!is_in_example) {
            // Four spaces start an example too, and so does a fence inside a list.
            while (contains(line, "    ")) line = replace_all(line, "    ", "  ");
            while (contains(line, "```") || contains(line, "~~~"))
                line = replace_all(replace_all(line, "```", "`"), "~~~", "~");
        }
    }
    if (is_in_example) lines.emplace_back("```");
    return prefixed_lines(lines, std::string(indent, ' ') + "/// ");
}

std::string python_docstring(const std::string& text) {
    if (text.empty()) return {};
    const std::string closing = contains(text, "\n") ? "\n\"\"\"" : "\"\"\"";
    return std::string(trim(prefixed_lines(all_lines("\"\"\"" + in_triple_quotes(text) + closing), "    ")));
}

std::string julia_docstring(const std::string& text) {
    if (text.empty()) return {};
    return "\"\"\"\n" + replace_all(in_triple_quotes(without_direction_marks(text)), "$", "\\$") + "\n\"\"\"\n";
}

std::string paragraphs(Strings texts) {
    std::erase(texts, "");
    return join(texts, "\n\n");
}

std::string doc_with_members(const Docs& docs, const std::string& type, const Strings& members) {
    Strings items;
    for (const auto& member : members) {
        if (const std::string doc = docs.of_member(type, member); !doc.empty())
            items.push_back(fmt::format("- `{}`: {}", member, replace_all(doc, "\n", "\n  ")));
    }
    return paragraphs({docs.of_type(type), join(items, "\n")});
}

std::string record_doc(const Docs& docs, const Record& record) {
    return paragraphs({doc_with_members(docs, record.name, record.member_names()),
                       record.is_opaque ? "Only ever used through a pointer." : ""});
}

}  // namespace cudapack
