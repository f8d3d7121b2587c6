#pragma once

#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/messages.hpp"

namespace cudapack {

/// The source up to the place that the compiler points at, and from there on.
std::pair<std::string, std::string> statement_up_to_caret(const Message& error);

/// The function that starts there, and the one among whose arguments that place is. Either may be empty.
Strings callees_at_caret(const Message& error);

struct Misfit {
    std::string what;
    std::string fix;
};

/// A call, as far as the message and the source show it, beside one declaration.
class Call {
  public:
    Call(const Message& error, const CodePlace& declared, std::string name);

    [[nodiscard]] std::optional<Misfit> misfit() const;
    [[nodiscard]] bool has_right_count() const { return !by_count(); }
    /// Greater for the overload that is more likely meant.
    [[nodiscard]] size_t likeness() const;

  private:
    [[nodiscard]] Strings template_parameters() const;
    [[nodiscard]] Strings template_arguments() const;
    [[nodiscard]] std::optional<Misfit> by_count() const;
    [[nodiscard]] std::optional<Misfit> by_template_arguments() const;
    [[nodiscard]] std::optional<Misfit> by_deduction() const;
    [[nodiscard]] std::optional<Misfit> by_type() const;

    const Message& error_;
    const CodePlace& declared_;
    std::string name_;
    Strings parameters_;
    Strings types_;  // of the arguments, if the message has them
    std::optional<size_t> given_;
    size_t position_ = 0;  // of the argument at fault, from 1
};

}  // namespace cudapack
