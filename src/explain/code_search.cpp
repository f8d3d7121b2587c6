#include "cudapack/explain/code_search.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

std::string without_comments(std::string text) {
    for (size_t i = 0; i < text.size(); ++i) {
        const std::string_view rest = std::string_view(text).substr(i);
        size_t end = i;
        if (rest.starts_with("//")) end = text.find('\n', i);
        if (rest.starts_with("/*")) end = std::min(text.find("*/", i + 2), text.size() - 2) + 2;
        if (rest.starts_with('"') && !rest.starts_with("\"C\""))
            end = std::min(text.find_first_of("\"\n", i + 1), text.size() - 1) + 1;
        if (rest.starts_with("\"C\"")) i += 2;
        if (end <= i) continue;
        for (end = std::min(end, text.size()); i < end; ++i) text[i] = text[i] == '\n' ? '\n' : ' ';
        --i;
    }
    return text;
}

std::string one_line(std::string_view text) { return join(split(text, " \t\r\n\\"), " "); }

std::vector<Condition> branches_around(std::string_view before, bool with_guard) {
    std::vector<Condition> stack;
    // A continued line is joined, and the mark keeps count of it.
    const Strings lines = split(replace_all(replace_all(before, "\\\n", "\v"), "\n", " \n"), "\n");
    size_t number = 1;
    for (size_t i = 0; i < lines.size(); number += 1 + static_cast<size_t>(std::ranges::count(lines[i++], '\v'))) {
        if (!trim(lines[i]).starts_with('#')) continue;
        const std::string line = one_line(replace_all(trim(lines[i]).substr(1), "\v", " "));
        const std::string rest = line.substr(std::min(line.size(), line.find(' ') + 1));
        const auto next = std::find_if(lines.begin() + static_cast<ptrdiff_t>(i) + 1, lines.end(),
                                       [](const auto& other) { return !trim(other).empty(); });
        const bool is_guard = next != lines.end() && contains(*next, "define") &&
                              has(words_of(rest), words_of(*next).back()) &&
                              (line.starts_with("ifndef") || rest.starts_with("!defined"));
        if (line.starts_with("if")) stack.push_back({number, is_guard && !with_guard ? "" : "#" + line});
        if (stack.empty()) continue;
        if (line.starts_with("el")) stack.back().text += " ... #" + line;
        if (line.starts_with("endif")) stack.pop_back();
    }
    std::erase_if(stack, [](const Condition& one) { return one.text.empty(); });
    return stack;
}

Strings conditions_around(std::string_view before, bool with_guard = false) {
    Strings texts;
    for (auto& condition : branches_around(before, with_guard)) texts.push_back(std::move(condition.text));
    return texts;
}

/// The statement in which the name at `at` stands.
CodePlace place_at(const std::string& code, size_t at, size_t size) {
    const size_t line_start = code.rfind('\n', at) + 1;
    const bool is_directive = trim(std::string_view(code).substr(line_start, at - line_start)).starts_with('#');
    size_t start = is_directive ? line_start : code.find_last_of(";{}#", at) + 1;
    if (start > 0 && code[start - 1] == '#') start = std::min(code.find('\n', start), at);
    const size_t end = std::min(code.find_first_of(is_directive ? "\n" : ";{", at), code.size() - 1) + 1;
    return {.head = one_line(std::string_view(code).substr(start, at - start)),
            .tail = one_line(std::string_view(code).substr(at + size, std::min<size_t>(end - at - size, 2000)))};
}

bool follows_a_type(std::string_view head) {
    // A member's definition has its class between the two.
    while (head.ends_with("::")) head = trim(head.substr(0, head.find_last_of(" *&") + 1));
    if (head.empty() || head.ends_with("->") || head.ends_with("&&") ||
        !(is_word_char(head.back()) || contains(">*&", head.substr(head.size() - 1))))
        return false;
    const Strings words = words_of(head);
    const Strings starts_expression = {"return", "else", "new", "case",  "throw",
                                       "goto",   "if",   "for", "while", "delete"};
    const std::string_view after_template = head.substr(head.starts_with("template") ? head.rfind('>') + 1 : 0);
    return std::ranges::find_first_of(words, starts_expression) == words.end() && !contains(after_template, "=") &&
           std::ranges::count(head, '(') == std::ranges::count(head, ')');
}

bool is_mention(const CodePlace& place, Mention mention, bool is_indented) {
    const std::string& head = place.head;
    const std::string& tail = place.tail;
    if (place.is_macro() || mention == Mention::macro)
        return mention != Mention::definition && mention != Mention::function &&
               replace_all(head, " ", "") == "#define";
    const bool is_function = tail.starts_with('(') || (tail.starts_with('<') && head.starts_with("template"));
    const bool is_constructor = is_function && (head.ends_with("::") || head.ends_with("::~")) &&
                                !contains(head, "(") && !contains(head, "=") && !tail.ends_with(';');
    const bool ends_declarator = tail.empty() || contains("=;[{,", tail.substr(0, 1));
    const Strings words = words_of(head);
    if (mention == Mention::function) return is_function && follows_a_type(head);
    if (mention == Mention::definition) {
        if (is_function) return (tail.ends_with('{') && follows_a_type(head)) || is_constructor;
        return ends_declarator && !is_indented && follows_a_type(head) &&
               (!has(words, "extern") || contains(tail, "="));
    }
    if (head == "using namespace") return false;
    const Strings introducers = {"struct", "class", "union", "enum", "using", "namespace", "typedef"};
    if (std::ranges::find_first_of(words, introducers) != words.end() && !contains(head, "=") &&
        (ends_declarator || tail.starts_with(':') ||
         (tail.starts_with(')') && head.ends_with('*') && tail.substr(1).starts_with('('))) &&
        !tail.starts_with("::"))
        return true;
    // An enumerator, or the name that ends `typedef struct {...}`.
    if ((head.empty() || head.ends_with(',')) && !contains(head, "(") && ends_declarator) return true;
    return (is_function || ends_declarator) && follows_a_type(head) && !head.ends_with("::");
}

std::string scope_opened_by(const std::string& head) {
    if (head.starts_with("namespace ")) return head.substr(10);
    const Strings words = words_of(head.substr(0, head.find(':')));
    const bool is_type = words.size() > 1 && (has(words, "struct") || has(words, "class")) && !contains(head, "(");
    return is_type ? words.back() : "";
}

CodePlace placed(CodePlace place, const std::string& file, const std::string& code, size_t at) {
    place.file = file;
    place.line = line_at(code, at);
    place.conditions = conditions_around(std::string_view(code).substr(0, at));
    return place;
}

}  // namespace

size_t start_of_line(const std::string& text, size_t line) {
    size_t start = 0;
    while (line-- > 1 && start < text.size()) start = std::min(text.find('\n', start), text.size() - 1) + 1;
    return start;
}

size_t line_at(std::string_view text, size_t offset) {
    return static_cast<size_t>(std::ranges::count(text.substr(0, offset), '\n')) + 1;
}

std::string CodePlace::declaration(const std::string& name) const {
    constexpr size_t longest = 300;
    const std::string whole = fmt::format("{} {}{}{}", head, name, tail.starts_with('=') ? " " : "",
                                          tail.substr(0, tail.find_last_not_of(";{ ") + 1));
    return whole.size() > longest ? whole.substr(0, longest) + "..." : whole;
}

std::string CodePlace::text() const { return fmt::format("{}:{}", normalized(file), line); }

std::vector<CodePlace> find_in(const Strings& files, const std::string& name, Mention mention, size_t most_in_each) {
    std::vector<CodePlace> found;
    for (const auto& file : name.empty() ? Strings() : files) {
        std::string code = try_read_file(file).value_or("");
        if (find_word(code, name) == std::string::npos) continue;
        code = without_comments(std::move(code));
        const size_t enough = found.size() + most_in_each;
        for (size_t at = 0; found.size() < enough && (at = find_word(code, name, at)) != std::string::npos;
             at += name.size()) {
            CodePlace place = place_at(code, at, name.size());
            if (is_mention(place, mention, code[code.rfind('\n', at) + 1] == ' '))
                found.push_back(placed(std::move(place), file, code, at));
        }
    }
    return found;
}

Strings macros_standing_for(const std::string& file, const std::string& name) {
    Strings macros;
    for (const auto& line : split(code_if_it_has(file, name), "\n")) {
        const Strings words = split(line, "# \t\r");
        if (words.size() == 3 && words[0] == "define" && words[2] == name) macros.push_back(words[1]);
    }
    return macros;
}

std::optional<CodePlace> place_on_line(const std::string& file, size_t line, const std::string& name) {
    const std::string code = code_in(file);
    const size_t at = name.empty() ? std::string::npos : find_word(code, name, start_of_line(code, line));
    if (at >= start_of_line(code, line + 1)) return std::nullopt;
    // A macro may have ended the declaration before it.
    const size_t start = code.rfind('\n', at) + 1;
    const bool runs_on =
        contains(place_at(code, at, 0).head, ")") && !place_at(code, at, 0).head.starts_with("template");
    return placed(runs_on ? place_at(code.substr(start), at - start, name.size()) : place_at(code, at, name.size()),
                  file, code, at);
}

std::optional<CodePlace> variable_before(const std::string& file, size_t line, const std::string& name) {
    const std::string code = code_in(file);
    const size_t end = name.empty() ? 0 : start_of_line(code, line + 1);
    std::optional<CodePlace> last;
    for (size_t at = 0; (at = find_word(code, name, at)) < end; at += name.size()) {
        CodePlace place = place_at(code, at, name.size());
        // Back to the start of a parameter, past any commas in its type.
        size_t start = place.head.size();
        for (int depth = 0; start > 0 && (depth > 0 || !contains("(,)", place.head.substr(start - 1, 1))); --start)
            depth += place.head[start - 1] == '>' ? 1 : place.head[start - 1] == '<' ? -1 : 0;
        place.head = trim(place.head.substr(start));
        const size_t stop = place.tail.find_first_of("=;,){:");
        if (place.is_macro() || !follows_a_type(place.head) || place.head.ends_with("::") ||
            !is_word_char(place.head[0]) || place.head.find_first_of("+-/%[.?|!") != std::string::npos ||
            (stop != 0 && !place.tail.starts_with('[')))
            continue;
        place.tail = place.tail.substr(0, stop);
        last = placed(std::move(place), file, code, at);
    }
    return last;
}

std::vector<IncludeLine> includes_in(const std::string& file) {
    std::vector<IncludeLine> includes;
    const Strings lines = split(replace_all(try_read_file(file).value_or(""), "\n", " \n"), "\n");
    for (size_t i = 0; i < lines.size(); ++i) {
        const Strings parts = trim(lines[i]).starts_with('#') ? split(lines[i], "<>\"") : Strings();
        if (parts.size() > 1 && trim(parts[0]).ends_with("include")) includes.push_back({i + 1, file_name(parts[1])});
    }
    return includes;
}

std::optional<size_t> line_that_includes(const std::string& file, const std::string& header) {
    const std::vector<IncludeLine> includes = includes_in(file);
    const auto found = std::ranges::find(includes, file_name(header), &IncludeLine::name);
    return found == includes.end() ? std::nullopt : std::optional(found->line);
}

Strings conditions_at(const std::string& file, size_t line, bool with_guard) {
    const std::string code = code_in(file);
    return conditions_around(std::string_view(code).substr(0, start_of_line(code, line)), with_guard);
}

std::vector<Condition> branches_at(const std::string& file, size_t line) {
    const std::string code = code_in(file);
    return branches_around(std::string_view(code).substr(0, start_of_line(code, line)), false);
}

std::string scope_at(const std::string& file, size_t line) {
    const std::string code = code_in(file);
    const size_t start = start_of_line(code, line);
    const size_t end = start_of_line(code, line + 1);
    Strings open;
    Strings at_line;
    for (size_t at = 0; (at = code.find_first_of("{}", at)) < end; ++at) {
        if (code[at] == '}' && !open.empty()) open.pop_back();
        if (code[at] == '{') {
            open.push_back(scope_opened_by(place_at(code.substr(0, at) + " ", at, 0).head));
        }
        // What the line itself closes was still open at its declaration.
        if (code[at] == '{' || at < start) at_line = open;
    }
    return join(split(join(at_line, ":"), ": "), "::");
}

bool is_in_function(const std::string& file, size_t line) {
    const std::string code = code_in(file);
    const std::string_view above = std::string_view(code).substr(0, start_of_line(code, line));
    return open_braces(above) > std::ssize(split(scope_at(file, line), ":"));
}

std::string unqualified(const std::string& name) { return name.substr(name.rfind(':') + 1); }

std::string without_template_arguments(std::string_view code) {
    std::string rest;
    int depth = 0;
    for (const char c : code) {
        if (c != '<' && depth == 0) rest += c;
        depth += c == '<' ? 1 : c == '>' ? -1 : 0;
    }
    return rest;
}

std::string callee_at_end(std::string_view code) {
    int depth = 0;
    size_t end = code.size();
    while (end > 0 && (depth += code[end - 1] == ')' ? 1 : code[end - 1] == '(' ? -1 : 0) >= 0) --end;
    if (end == 0) return {};
    code = trim(code.substr(0, end - 1));
    if (code.ends_with(">>>")) code = trim(code.substr(0, code.rfind("<<<")));
    for (depth = 0; !code.empty() && (code.back() == '>' || depth > 0); code.remove_suffix(1))
        depth += code.back() == '>' ? 1 : code.back() == '<' ? -1 : 0;
    return {std::find_if_not(code.rbegin(), code.rend(), is_word_char).base(), code.end()};
}

Strings split_arguments(std::string_view list) {
    Strings arguments(trim(list).empty() ? 0 : 1);
    int depth = 0;
    for (size_t i = 0; i < list.size() && !arguments.empty(); ++i) {
        // A comparison has a space before it, as most people write it.
        const bool is_angle =
            i == 0 || (list[i - 1] != ' ' && list[i - 1] != '-') || (list[i] == '>' && depth > 0 && list[i - 1] != '-');
        depth += contains("([{", list.substr(i, 1)) || (list[i] == '<' && is_angle)   ? 1
                 : contains(")]}", list.substr(i, 1)) || (list[i] == '>' && is_angle) ? -1
                                                                                      : 0;
        if (list[i] == ',' && depth <= 0) {
            arguments.emplace_back();
        } else {
            arguments.back() += list[i];
        }
    }
    for (auto& argument : arguments) argument = trim(argument);
    return arguments;
}

std::string_view enclosed(std::string_view code) {
    if (code.empty()) return {};
    const char closing = code[0] == '(' ? ')' : code[0] == '<' ? '>' : '}';
    size_t end = 1;
    for (int depth = 1; end < code.size() && (depth += code[end] == code[0] ? 1 : code[end] == closing ? -1 : 0) > 0;)
        ++end;
    return code.substr(1, end - 1);
}

std::string with_word_replaced(std::string text, const std::string& from, const std::string& to) {
    for (size_t at = 0; (at = find_word(text, from, at)) != std::string::npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

std::string with_line(std::string text, size_t line, const std::string& content) {
    const size_t start = start_of_line(text, line);
    return text.replace(start, text.find_first_of("\r\n", start) - start, content);
}

std::string code_in(const std::string& file) { return without_comments(try_read_file(file).value_or("")); }

Strings lines_of_code(const std::string& file) { return split(replace_all(code_in(file), "\n", " \n"), "\n"); }

std::string code_if_it_has(const std::string& file, const std::string& text) {
    std::string source = try_read_file(file).value_or("");
    return contains(source, text) ? without_comments(std::move(source)) : "";
}

ptrdiff_t open_braces(std::string_view code) { return std::ranges::count(code, '{') - std::ranges::count(code, '}'); }

std::string line_of(const std::string& file, size_t line) {
    const std::string text = try_read_file(file).value_or("");
    const size_t start = start_of_line(text, line);
    return text.substr(start, text.find_first_of("\r\n", start) - start);
}

Strings words_of(std::string_view code) {
    Strings words;
    for (auto at = code.begin(); (at = std::find_if(at, code.end(), is_word_char)) != code.end();) {
        const auto end = std::find_if_not(at, code.end(), is_word_char);
        if (const std::string word(at, end); is_identifier(word)) append_new(words, {word});
        at = end;
    }
    return words;
}

bool has_placeholder(const std::string& text) {
    return contains(text, "$(") || contains(text, "${") || contains(text, "$<") ||
           (std::ranges::count(text, '@') > 1 && is_identifier(between(text, "@", "@")));
}

bool is_header_name(const std::string& path) {
    return has(Strings{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".tcc", ".ipp", ".tpp"},
               extension_of(path));
}

}  // namespace cudapack
