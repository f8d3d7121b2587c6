#pragma once

// Preprocessed text that has only moved should not be compiled again. So the stages get text without blank lines, in
// which each line's number is its place in that text. They then really have the same input, and nothing is taken on
// trust; what they print is translated back. Where a line's number can reach the result, the lines keep their true
// numbers, and only lose what no stage reads.

#include "cudapack/base/text.hpp"

namespace cudapack {

/// From the numbers that `renumber` gave to those that the lines had.
class LineMap {
  public:
    /// The numbers start above `base`, far from any that a message could hold for another reason.
    explicit LineMap(uint32_t base = 0) : base_(base) {}

    /// Lines come in order. Returns the new number.
    uint32_t add(uint32_t original);
    [[nodiscard]] uint32_t next() const { return base_ + count_ + 1; }
    /// Any other number stays as it is.
    [[nodiscard]] uint32_t original(uint32_t number) const;
    [[nodiscard]] std::string translate(std::string_view messages) const;

  private:
    uint32_t base_;
    uint32_t count_ = 0;
    std::vector<std::pair<uint32_t, uint32_t>> runs_;  // each starts at a new number, and an original one
};

enum class Numbering : uint8_t { by_position, true_lines };

struct Renumbered {
    std::string text;
    LineMap lines;
    std::vector<uint32_t> definitions;  ///< the lines that open a struct, a class or a union
};

/// A linker quotes debug information, and has no map by which to translate it.
std::string without_renumbered_lines(std::string messages);

/// Newer versions of glibc have `assert` ask the compiler for its file and line, where older ones write them out. This
/// writes them out too, so that an `assert` alone does not let a program see its line numbers or its source's name.
/// It leaves the files whose names start with one of `mapped`, since the host compiler gives those other names.
std::string with_places_in_asserts(std::string preprocessed, const Strings& mapped);

/// Whether the program itself can ask for a line's number once it has been preprocessed.
bool sees_line_numbers(std::string_view preprocessed);

Renumbered renumber_preprocessed(std::string_view text, Numbering numbering);
/// cudafe++'s output, which also loses the device code that it keeps inside `#if 0`, so that a kernel's edit leaves it
/// as it was.
Renumbered renumber_host_text(std::string_view text, Numbering numbering);
Renumbered renumber_stub(std::string_view text, Numbering numbering);

}  // namespace cudapack
