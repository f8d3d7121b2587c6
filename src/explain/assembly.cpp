// The source line behind a line of PTX.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

std::string shown(const std::string& place, const std::string& instruction) {
    return fmt::format(" at {} (`{}`)", place, join(split(instruction.substr(0, 160), " \t\r"), " "));
}

std::optional<size_t> refused_line(const std::string& output) {
    const auto said = match_any(output + "\n", {".ptx, line {line};", "encountered on line {line}\n"});
    const auto number = said ? parse_integer(said->at("line")) : std::nullopt;
    return number ? std::optional(static_cast<size_t>(*number)) : std::nullopt;
}

/// By the nearest `.loc FILE LINE` above that names one of the project's files.
std::string by_line_table(const Inquiry& inquiry, const std::string& ptx, size_t line) {
    // An instruction that is not complete is noticed only at what follows it.
    const auto is_instruction = [&](size_t number) {
        const std::string_view text = trim(std::string_view(ptx).substr(start_of_line(ptx, number), 200));
        return !text.starts_with(".loc\t") && !text.starts_with("//");
    };
    while (line > 1 && !is_instruction(line)) --line;
    const size_t start = start_of_line(ptx, line);
    const std::string instruction = ptx.substr(start, ptx.find('\n', start) - start);
    for (size_t at = start; at > 0 && (at = ptx.rfind("\t.loc\t", at - 1)) != std::string::npos;) {
        const Strings words = split(ptx.substr(at, ptx.find('\n', at) - at), " \t");
        const std::string file(between(ptx, fmt::format("\t.file\t{} \"", words.at(1)), "\""));
        if (!inquiry.is_foreign(file))
            return shown(fmt::format("{}:{}", relative_to(absolute_path(file), current_folder()), words.at(2)),
                         instruction);
    }
    return {};
}

std::string trace_refused_ptx(const Inquiry& inquiry) {
    const auto line = refused_line(inquiry.raw_output);
    if (!line) return {};
    const std::string& source = inquiry.action.source;
    if (source.ends_with(".ptx")) return shown(fmt::format("{}:{}", source, *line), line_of(source, *line));
    const auto [output, ptx] = inquiry.trials.assemble_with_lines();
    const auto traced = refused_line(output);
    return traced && !ptx.empty() ? by_line_table(inquiry, ptx, *traced) : "";
}

}  // namespace

std::string place_of_refused_ptx(Inquiry& inquiry) {
    if (!inquiry.refused_ptx_once) inquiry.refused_ptx_once = trace_refused_ptx(inquiry);
    return *inquiry.refused_ptx_once;
}

}  // namespace cudapack
