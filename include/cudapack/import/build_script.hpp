#pragma once

// What the text of a setup.py, a build.rs or a CMakeLists.txt shows. None of them is run, so what a script computes
// stays unknown, and what it writes under a condition is seen as if that held.

#include "cudapack/base/text.hpp"

namespace cudapack {

enum class ScriptLanguage : uint8_t { python, rust, cmake };

class BuildScript {
  public:
    BuildScript(std::string_view text, ScriptLanguage language);

    struct Piece {
        std::string text;
        bool is_string = false;  ///< in CMake, every argument is one
    };
    using Pieces = std::vector<Piece>;

    /// All that stands between the parentheses of each call of a function whose name matches.
    [[nodiscard]] std::vector<Pieces> calls_of(const std::string& pattern) const;
    /// The strings of each list in square brackets that holds no other list.
    [[nodiscard]] std::vector<Strings> lists() const;
    [[nodiscard]] bool is_empty() const { return pieces_.empty(); }
    [[nodiscard]] Strings strings() const { return strings_in(pieces_); }
    /// The words that may reach a compiler's command line, in their order.
    [[nodiscard]] Strings flag_words() const;

    static Strings strings_in(const Pieces& pieces);
    /// The string that is a call's argument `keyword`, or else its first argument. Nothing if it is computed.
    static std::string argument(const Pieces& call, const std::string& keyword);

  private:
    ScriptLanguage language_;
    Pieces pieces_;
};

}  // namespace cudapack
