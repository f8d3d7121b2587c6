#include "cudapack/explain/messages.hpp"

#include <fmt/core.h>

#include <charconv>
#include <set>
#include <utility>

#include "cudapack/base/path.hpp"
#include "cudapack/binary/names.hpp"

namespace cudapack {
namespace {

bool is_chatter(std::string_view line) {
    static const Strings signs = {" detected in the compilation of ",
                                  "compilation terminated",
                                  "Compilation terminated",
                                  "Remark: The warnings can",
                                  "collect2: error: ld returned",
                                  "Ptx assembly aborted",
                                  "error: g++...exited with status",
                                  "error: ld...exited with status",
                                  "error: clang...exited with status",
                                  "linker command failed",
                                  "final link failed",
                                  " generated.",
                                  "Error limit reached",
                                  "warnings being treated as errors",
                                  "more undefined references to",
                                  "ptxas info",
                                  "nvlink info",
                                  "nvlink fatal...merge_elf failed"};
    return !line.starts_with(' ') && match_any(line, signs) && !contains(line, "No space left");
}

bool leads_up(std::string_view line) {
    static const Strings signs = {
        ": In function",   ": In member function", ": In instantiation of", ": In substitution of", ": In constructor",
        ": In destructor", ": In lambda",          ": In static member",    ": At global scope",    ": At top level",
        ":   required ",   ":   recursively ",     ": in function `"};
    return line.starts_with("In file included from") || line.starts_with("In function '") ||
           line.starts_with("    inlined from ") || line.starts_with("                 from ") ||
           (!line.starts_with(' ') && !contains(line, "error:") && match_any(line, signs));
}

std::optional<Message> opening(const std::string& line) {
    if (line.starts_with(' ')) return std::nullopt;
    for (const char* linkers :
         {"undefined reference to ", "multiple definition of ", "relocation truncated", "failed to convert GOTPCREL"}) {
        if (const size_t at = line.find(linkers); at != std::string::npos) return Message{.text = line.substr(at)};
    }
    size_t at = std::string::npos;
    Message message;
    for (const std::string severity :
         {": error", ": Error", ": fatal error", ": catastrophic error", ": sorry, unimplemented", "; error ",
          "; fatal ", " error   :", " fatal   :", ": warning", "; warning", " warning :"}) {
        if (line.find(severity) >= at) continue;
        at = line.find(severity);
        message.is_error = !contains(severity, "warning");
        const size_t colon = line.find(": ", at + severity.size() - 1);
        message.text = colon == std::string::npos ? line : line.substr(colon + 2);
    }
    if (at == std::string::npos)
        return match_any(line, {"/ld: ", "/ld.bfd: "}) || line.starts_with("error: ")
                   ? std::optional(Message{.text = line})
                   : std::nullopt;
    const std::string place = line.substr(0, at);
    const size_t end = place.ends_with(')') ? place.rfind('(') : place.find(':');
    if (const auto number = parse_version(place.substr(end + 1)); end != std::string::npos && !number.empty()) {
        message.file = normalized(place.substr(0, end));
        message.line = static_cast<size_t>(number[0]);
    }
    return message;
}

/// Returns how many it has left out.
size_t add_ends(std::string& text, const Strings& lines, size_t first, size_t last) {
    const size_t gap = lines.size() > first + last + 2 ? lines.size() - first - last : 0;
    for (size_t i = 0; i < lines.size(); ++i) {
        if (gap > 0 && i == first) text += "  ...\n";
        if (i >= first && i < first + gap) continue;
        // A type of nested templates can fill pages.
        constexpr size_t end = 500;
        const std::string& line = lines[i];
        text += (line.size() > 3 * end ? line.substr(0, end) + " ... " + line.substr(line.size() - end) : line) + "\n";
    }
    return gap;
}

}  // namespace

std::string Message::place() const { return fmt::format("{}:{}", file, line); }

std::string Message::identity() const {
    std::string words = place();
    for (const auto& word : split(text.substr(0, text.find(" (previous definition")), " '")) {
        if (!word.starts_with("sm_") && !word.starts_with("compute_")) words += " " + word;
    }
    return words;
}

std::vector<Message> read_messages(std::string_view output) {
    std::vector<Message> messages;
    Strings before;
    for (const auto& line : split(output, "\n")) {
        if (is_chatter(line)) continue;
        if (leads_up(line)) {
            before.push_back(line);
            continue;
        }
        if (auto next = opening(line); next || messages.empty()) {
            messages.push_back(next.value_or(Message{.is_error = false, .text = line}));
            messages.back().before = std::exchange(before, {});
        }
        append(messages.back().lines, std::exchange(before, {}));
        messages.back().lines.push_back(line);
    }
    std::set<std::pair<bool, std::string>> seen;
    std::erase_if(messages,
                  [&](const Message& message) { return !seen.emplace(message.is_error, message.identity()).second; });
    return messages;
}

std::vector<Message> errors_in(std::string_view output) {
    std::vector<Message> messages = read_messages(output);
    std::erase_if(messages, [](const Message& message) { return !message.is_error; });
    return messages;
}

std::string readable(std::string_view output, const std::map<std::string, std::string>& sources_by_object) {
    std::string text;
    for (size_t start = 0; start < output.size();) {
        const size_t end = std::max(start + 1, std::min(output.find_first_of(" \n'\"`(),:;", start), output.size()));
        std::string word(output.substr(start, end - start));
        const std::string_view rest = output.substr(end);
        uint64_t number = 0;
        if (word.starts_with("0x") && (rest.starts_with(" bytes") || rest.starts_with(" max"))) {
            std::from_chars(word.data() + 2, word.data() + word.size(), number, 16);
            word = std::to_string(number);
        } else if (contains(word, "/.cudapack/")) {
            const auto source = sources_by_object.find(file_name(word));
            if (source != sources_by_object.end()) word = source->second;
            if (word.ends_with(".ptx") || word.ends_with("/sealed.o")) word = file_name(word);
        } else if (word.starts_with("_Z") || word.starts_with("__nv_static_")) {
            const std::string name = readable_name(word);
            word = contains(name, "::") ? readable(name, {}) : name;
        }
        const bool is_hidden = rest.starts_with("::") && is_version_namespace(word);
        text += is_hidden ? "" : word;
        start = end + (is_hidden ? 2 : 0);
    }
    return text;
}

std::string brief(std::string_view output) {
    const std::vector<Message> messages = read_messages(output);
    const auto errors = static_cast<size_t>(std::ranges::count_if(messages, &Message::is_error));
    if (errors == 0) return std::string(output);
    // After the first few, errors mostly follow from those.
    const size_t most_errors = errors > 5 ? 3 : errors;
    std::string text;
    size_t shown_errors = 0;
    size_t shown_others = 0;
    size_t left_out = 0;
    for (const auto& message : messages) {
        if (shown_errors == most_errors || (!message.is_error && ++shown_others > 2)) {
            left_out += message.before.size() + message.lines.size();
            continue;
        }
        shown_errors += message.is_error ? 1 : 0;
        left_out += add_ends(text, message.before, 2, 4);
        left_out += add_ends(text, message.lines, 8, 6);
    }
    if (left_out == 0) return text;
    const std::string more = errors > most_errors ? fmt::format("{} more errors", errors - most_errors)
                                                  : fmt::format("{} more lines", left_out);
    return text + "(" + more + "; --verbose shows all)\n";
}

std::optional<Captures> match_sign(std::string_view line, std::string_view sign) {
    Captures captures;
    std::string capturing;
    while (true) {
        const size_t gap = std::min(sign.find("..."), sign.find('{'));
        const std::string_view words = sign.substr(0, gap);
        const size_t at = words.empty() && gap == std::string_view::npos ? line.size() : line.find(words);
        if (at == std::string_view::npos) return std::nullopt;
        if (!capturing.empty()) captures[capturing] = line.substr(0, at);
        if (gap == std::string_view::npos) return captures;
        line.remove_prefix(at + words.size());
        capturing = sign[gap] == '{' ? between(sign.substr(gap), "{", "}") : "";
        sign.remove_prefix(gap + (capturing.empty() ? 3 : capturing.size() + 2));
    }
}

std::optional<Captures> match_any(std::string_view line, const Strings& signs) {
    for (const auto& sign : signs) {
        if (auto captures = match_sign(line, sign)) return captures;
    }
    return std::nullopt;
}

std::string filled_in(std::string text, const Captures& captures) {
    for (const auto& [name, value] : captures) text = replace_all(text, "{" + name + "}", value);
    return text;
}

}  // namespace cudapack
