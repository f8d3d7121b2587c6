// The source line behind a line of PTX.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/probes.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

std::optional<size_t> refused_line(const std::string& output) {
    const auto said = match_sign(output, ".ptx, line {line};");
    const auto number = said ? parse_integer(said->at("line")) : std::nullopt;
    if (!number) return std::nullopt;
    return static_cast<size_t>(*number);
}

/// By the nearest `.loc FILE LINE` above that names one of the project's files.
std::string source_place_of(const Failure& failure, const std::string& ptx, size_t line) {
    size_t at = 0;
    for (size_t passed = 1; passed < line && at != std::string::npos; ++passed) at = ptx.find('\n', at + 1);
    while (at > 0 && (at = ptx.rfind("\t.loc\t", at - 1)) != std::string::npos) {
        const Strings words = split(ptx.substr(at, ptx.find('\n', at) - at), " \t");
        const std::string file(between(ptx, fmt::format("\t.file\t{} \"", words.at(1)), "\""));
        if (!failure.is_foreign(file))
            return fmt::format("{}:{}", relative_to(absolute_path(file), current_folder()), words.at(2));
    }
    return {};
}

}  // namespace

MaybeFinding probe_refused_ptx(const Failure& failure, const Message& error, Trials& trials) {
    if (failure.unit->language != Language::cuda || !refused_line(error.lines[0])) return std::nullopt;
    const auto [output, ptx] = trials.assemble_with_lines();
    const auto line = refused_line(output);
    const std::string place = line ? source_place_of(failure, ptx, *line) : "";
    if (place.empty()) return std::nullopt;
    return Finding("ptx-refused", ToolSaid{error.lines[0]}, "the PTX that ptxas refuses comes from " + place);
}

}  // namespace cudapack
