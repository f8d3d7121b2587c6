#pragma once

// GCC reads all of its input before it parses any, so it cannot be paused. Its share of the common text is a
// precompiled header instead, from which it writes the same object. The text is cudafe++'s output or a preprocessed C++
// source, with the flat line markers of driver/renumber.hpp.

#include "cudapack/model/action.hpp"

namespace cudapack {

/// The places between two outermost declarations at which no pragma has a state that a precompiled header would lose.
std::vector<size_t> places_to_precompile(std::string_view text);

/// The warning pragmas that are in force at the end of `prefix`, which GCC before 15 leaves out of the header.
std::string warning_pragmas_of(std::string_view prefix);

/// Whether a compile with a precompiled header has said what a plain one would. A message about a header may not: its
/// pragmas are lost, and so are the macros and the chain of includes of a C++ source.
bool are_plain_messages(std::string_view messages, const Action& compile);

/// The commands that take the place of one compile.
class PrecompiledCalls {
  public:
    /// Nothing if the compile's options rule out a precompiled header.
    static std::optional<PrecompiledCalls> of(const Action& compile);

    /// The arguments that do not name the compile's own files.
    [[nodiscard]] const Strings& common() const { return common_; }
    [[nodiscard]] Strings preprocess(const std::string& output, const std::string& depfile) const;
    [[nodiscard]] Strings precompile(const std::string& header, const std::string& depfile) const;
    /// Of `rest`, which holds the text that follows the header.
    [[nodiscard]] Strings compile(const std::string& header, const std::string& rest) const;
    /// What must stand before the text that follows the header.
    [[nodiscard]] std::string start_of_rest(const std::string& header) const;

  private:
    [[nodiscard]] bool is_after_cudafe() const { return compile_->parsing.by == Parsing::By::gcc_after_cudafe; }
    [[nodiscard]] Strings with(const Strings& more) const;

    const Action* compile_ = nullptr;
    Strings common_;
};

/// The preprocessor marks what a system header's macro expands to, such as `NULL`, as text that gets no warnings. A
/// plain compile still gives some there. Without those marks none is missed, and any warning has the plain compile run.
std::string with_macros_as_users_text(std::string_view preprocessed);

/// Whether the program could see that its source was preprocessed apart, which moves its columns.
bool sees_columns(std::string_view preprocessed);

}  // namespace cudapack
