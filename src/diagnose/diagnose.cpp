#include "cudapack/diagnose/diagnose.hpp"

namespace cudapack {
namespace {

bool shows(std::string_view line, std::string_view sign) {
    while (true) {
        const size_t gap = sign.find("...");
        const std::string_view words = sign.substr(0, gap);
        const size_t at = line.find(words);
        if (at == std::string_view::npos || gap == std::string_view::npos) return at != std::string_view::npos;
        line.remove_prefix(at + words.size());
        sign.remove_prefix(gap + 3);
    }
}

}  // namespace

std::vector<const Diagnosis*> diagnose(std::string_view output) {
    std::vector<const Diagnosis*> found;
    for (const auto& line : split(output, "\n")) {
        for (const auto& known : known_failures()) {
            if (std::none_of(known.signs.begin(), known.signs.end(),
                             [&](const auto& sign) { return shows(line, sign); }))
                continue;
            append_new(found, {&known});
            break;
        }
    }
    return found;
}

std::vector<SourceMessage> find_source_errors(std::string_view output) {
    std::vector<SourceMessage> errors;
    for (const auto& line : split(output, "\n")) {
        const size_t severity =
            std::min({line.find(": error"), line.find(": fatal error"), line.find(": catastrophic error")});
        if (severity == std::string::npos) continue;
        const std::string place = line.substr(0, severity);
        const size_t end = place.ends_with(')') ? place.rfind('(') : place.find(':');
        const auto number = parse_version(place.substr(end + 1));
        if (end != std::string::npos && !number.empty())
            errors.push_back({place.substr(0, end), std::to_string(number[0]), line.substr(severity + 2)});
    }
    return errors;
}

}  // namespace cudapack
