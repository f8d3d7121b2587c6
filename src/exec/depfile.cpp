#include "cudapack/exec/depfile.hpp"

namespace cudapack {

Strings parse_depfile(std::string_view text) {
    Strings prerequisites;
    std::string word;
    bool after_colon = false;
    const auto end_word = [&] {
        if (after_colon && !word.empty()) prerequisites.push_back(word);
        word.clear();
    };
    for (size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        const char next = i + 1 < text.size() ? text[i + 1] : '\n';
        if ((c == '\\' && (next == ' ' || next == '\t' || next == '#')) || (c == '$' && next == '$')) {
            word += text[++i];
        } else if (c == '\\' && next == '\n') {
            end_word();
            ++i;
        } else if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
            end_word();
            after_colon = after_colon && c != '\n';
        } else if (c == ':' && !after_colon && (next == ' ' || next == '\n')) {
            word.clear();
            after_colon = true;
        } else {
            word += c;
        }
    }
    end_word();
    return prerequisites;
}

std::string format_depfile(const Strings& prerequisites, const std::string& target) {
    const auto escaped = [](const std::string& path) {
        std::string word;
        for (const char c : path) {
            if (c == ' ' || c == '\t' || c == '#') word += '\\';
            if (c == '$') word += '$';
            word += c;
        }
        return word;
    };
    std::string text = escaped(target) + ":";
    for (const auto& path : prerequisites) text += " \\\n " + escaped(path);
    return text + "\n";
}

}  // namespace cudapack
