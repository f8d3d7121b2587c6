#include "cudapack/explain/preprocessed.hpp"

#include "cudapack/base/path.hpp"

namespace cudapack {

Preprocessed::Preprocessed(std::string_view output) {
    std::string file;
    std::vector<Line>* lines = nullptr;
    size_t number = 0;
    for (size_t at = 0, end = 0; at < output.size(); at = end + 1) {
        end = std::min(output.find('\n', at), output.size());
        const std::string_view text = output.substr(at, end - at);
        const auto marked = text.starts_with("# ") ? parse_integer(between(text, "# ", " ")) : std::nullopt;
        if (marked) {
            file = replace_all(normalized(std::string(between(text, "\"", "\""))), "<command line>", "<command-line>");
            number = static_cast<size_t>(*marked);
            lines = &files_[file];
        }
        if (lines == nullptr) continue;
        lines->push_back({number, at, !marked && !trim(text).empty()});
        if (text.starts_with("#define ") || text.starts_with("#undef ")) {
            const std::string_view rest = text.substr(text.find(' ') + 1);
            const std::string name(rest.begin(), std::ranges::find_if_not(rest, is_word_char));
            Change& change = macros_[name].emplace_back(Change{at, std::nullopt});
            if (text.starts_with("#define "))
                change.definition = CodePlace{file, number, "#define", std::string(trim(rest.substr(name.size())))};
        }
        if (!marked) ++number;
    }
}

bool Preprocessed::has_line(const std::string& file, size_t line) const {
    const auto found = files_.find(normalized(file));
    return found != files_.end() &&
           std::ranges::any_of(found->second, [&](const Line& one) { return one.number == line && one.has_text; });
}

std::optional<CodePlace> Preprocessed::macro_at(const std::string& name, const std::string& file, size_t line) const {
    const auto lines = files_.find(normalized(file));
    const auto changes = macros_.find(name);
    if (lines == files_.end() || changes == macros_.end()) return std::nullopt;
    // A directive leaves no line of its own, and may be the last of its file.
    const auto next = std::ranges::find_if(lines->second, [&](const Line& one) { return one.number >= line; });
    const size_t order = next == lines->second.end() ? lines->second.back().order + 1 : next->order;
    std::optional<CodePlace> definition;
    for (const auto& change : changes->second) {
        if (change.order < order) definition = change.definition;
    }
    return definition;
}

std::optional<CodePlace> Preprocessed::first_definition(const std::string& name) const {
    const auto changes = macros_.find(name);
    for (const auto& change : changes == macros_.end() ? std::vector<Change>() : changes->second) {
        if (change.definition) return change.definition;
    }
    return std::nullopt;
}

}  // namespace cudapack
