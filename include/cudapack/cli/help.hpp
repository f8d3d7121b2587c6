#pragma once

#include <CLI/CLI.hpp>

#include "cudapack/base/text.hpp"

namespace cudapack {

/// Writes help that fits the terminal. A command's footer holds its examples, one on each line.
class HelpFormatter : public CLI::FormatterBase {
  public:
    std::string make_help(const CLI::App* command, std::string name, CLI::AppFormatMode mode) const override;
};

/// Gives each command its examples.
void add_examples(CLI::App& program);

/// What is wrong with a command line, as a sentence. `command` is the last one that was recognised.
std::string explain_parse_error(const CLI::ParseError& error, const CLI::App& command, const std::string& unknown_word);

/// Such as "cudapack toolkit install".
std::string full_name_of(const CLI::App& command);
std::vector<const CLI::App*> visible_commands(const CLI::App& command);
/// The values of an option that takes one of a few.
Strings choices_of(const CLI::Option& option);

}  // namespace cudapack
