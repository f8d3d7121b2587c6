#pragma once

#include <map>

#include "cudapack/explain/code_search.hpp"

namespace cudapack {

/// What the preprocessor really did, which a search of the text can only guess at.
class Preprocessed {
  public:
    /// Of `-E -dD`.
    explicit Preprocessed(std::string_view output);

    [[nodiscard]] bool is_empty() const { return files_.empty(); }
    /// Whether that line is code or a #define, and no #if leaves it out.
    [[nodiscard]] bool has_line(const std::string& file, size_t line) const;
    /// Known not to have it.
    [[nodiscard]] bool leaves_out(const std::string& file, size_t line) const {
        return !is_empty() && !has_line(file, line);
    }
    /// The definition that holds when that line is first reached. Its file may be <built-in> or <command-line>.
    [[nodiscard]] std::optional<CodePlace> macro_at(const std::string& name, const std::string& file,
                                                    size_t line) const;
    [[nodiscard]] std::optional<CodePlace> first_definition(const std::string& name) const;

  private:
    struct Line {
        size_t number;
        size_t order;  ///< in the output
        bool has_text;
    };
    struct Change {
        size_t order;
        std::optional<CodePlace> definition;  ///< nothing for an #undef
    };

    std::map<std::string, std::vector<Line>> files_;
    std::map<std::string, std::vector<Change>> macros_;
};

}  // namespace cudapack
