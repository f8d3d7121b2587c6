#pragma once

#include <CLI/CLI.hpp>

#include "cudapack/base/error.hpp"
#include "cudapack/base/text.hpp"

namespace cudapack {

/// Writes help that fits the terminal. A command's footer holds its examples, one on each line.
class HelpFormatter : public CLI::FormatterBase {
  public:
    std::string make_help(const CLI::App* command, std::string name, CLI::AppFormatMode mode) const override;
};

/// Gives each command its examples.
void add_examples(CLI::App& program);

/// `names` lead to a command, as "toolkit" and "install" do.
std::string help_about(const CLI::App& program, const Strings& names);
/// Says what is wrong in a sentence, with the nearest spelling of a word that was not understood.
Error mistake_in_command_line(const CLI::App& program, const CLI::ParseError& error);

/// Such as "cudapack toolkit install".
std::string full_name_of(const CLI::App& command);
std::vector<const CLI::App*> visible_commands(const CLI::App& command);
/// The values of an option that takes one of a few.
Strings choices_of(const CLI::Option& option);

}  // namespace cudapack
