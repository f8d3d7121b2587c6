#include "cudapack/base/display.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace cudapack {
namespace {

struct Label {
    std::string_view word;
    Style style;
};

constexpr std::array<Label, 12> labels = {{{"fatal error", Style::error},
                                           {"catastrophic error", Style::error},
                                           {"error", Style::error},
                                           {"Error", Style::error},
                                           {"fatal", Style::error},
                                           {"warning", Style::warning},
                                           {"Warning", Style::warning},
                                           {"note", Style::note},
                                           {"remark", Style::note},
                                           {"cause", Style::note},
                                           {"help", Style::note},
                                           {"tried", Style::note}}};

/// The length of a label at the start of the text, as in "error:", "warning #177-D:" or ptxas's "error   :".
size_t label_length(std::string_view text, std::string_view word) {
    if (!text.starts_with(word)) return 0;
    const size_t colon = text.find_first_not_of(" #0123456789-D", word.size());
    return colon != std::string_view::npos && text[colon] == ':' ? colon + 1 : 0;
}

/// Whether a label may follow these first words of a line. It may not in a quoted line of source, which is indented.
bool leads_to_label(std::string_view start, const Label& label) {
    if (trim(start).empty())
        return start.empty() || (label.style == Style::note && start.size() + label.word.size() == 6);
    if (start.starts_with(' ')) return false;
    const bool is_tools_name = start.find(' ') + 1 == start.size();
    return is_tools_name || start.ends_with(": ") || start.ends_with("; ");
}

std::string colored_line(std::string_view line) {
    if (contains(line, "\033")) return std::string(line);
    if (const size_t marks = line.find_first_not_of(" |");
        contains(line, "^") && line.find_first_not_of("^~ ", marks) == std::string_view::npos)
        return std::string(line.substr(0, marks)) + painted(Style::success, line.substr(marks));
    if (line.starts_with("built ")) return painted(Style::success, "built") + std::string(line.substr(5));

    for (size_t at = 0; at < line.size(); ++at) {
        for (const Label& label : labels) {
            const size_t length = label_length(line.substr(at), label.word);
            if (length == 0 || !leads_to_label(line.substr(0, at), label)) continue;
            return painted(Style::bold, line.substr(0, at)) + painted(label.style, line.substr(at, length)) +
                   std::string(line.substr(at + length));
        }
    }
    return std::string(line);
}

}  // namespace

std::string painted(Style style, std::string_view text) {
    constexpr std::array<std::string_view, 5> codes = {"1", "1;31", "1;33", "1;36", "1;32"};
    if (trim(text).empty()) return std::string(text);
    return fmt::format("\033[{}m{}\033[0m", codes.at(static_cast<size_t>(style)), text);
}

std::string with_colors(std::string_view messages) {
    Strings lines = all_lines(messages);
    for (auto& line : lines) line = colored_line(line);
    return join(lines, "\n");
}

std::string format_duration(double seconds) {
    const auto whole = static_cast<int64_t>(seconds);
    if (whole < 60) return fmt::format("{}s", whole);
    if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
    return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string progress_bar(double fraction, size_t line_width) {
    const size_t cells = line_width < 60 ? 5 : 16;
    std::string bar(static_cast<size_t>(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(cells)), '=');
    if (bar.size() < cells) bar += '>';
    bar.resize(cells, ' ');
    return "[" + bar + "]";
}

std::string cut_to_width(std::string text, size_t width) {
    if (text.size() <= width) return text;
    const auto continues_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; };
    while (width > 0 && continues_character(text[width])) --width;
    text.resize(width);
    return text;
}

Strings wrapped(std::string_view text, size_t width) {
    Strings lines;
    for (const auto& word : split(text, " ")) {
        if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
            lines.push_back(word);
        } else {
            lines.back() += " " + word;
        }
    }
    return lines;
}

}  // namespace cudapack
