#include "cudapack/cli/help.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "cudapack/base/display.hpp"
#include "cudapack/os/terminal.hpp"

namespace cudapack {
namespace {

/// What to type, and what it means.
using Rows = std::vector<std::pair<std::string, std::string>>;

std::string styled(Style style, const std::string& text) {
    return uses_color(STDOUT_FILENO) ? painted(style, text) : text;
}

std::string heading(const std::string& title) { return "\n" + styled(Style::success, title + ":") + "\n"; }

std::string table(const std::string& title, const Rows& rows, size_t width) {
    if (rows.empty()) return "";
    size_t column = 0;
    for (const auto& row : rows) column = std::max(column, row.first.size() + 4);
    constexpr size_t narrowest_meaning = 30;
    const bool meaning_goes_below = column + narrowest_meaning > width;
    if (meaning_goes_below) column = 6;
    const std::string next_line = "\n" + std::string(column, ' ');

    std::string text = heading(title);
    for (const auto& [name, meaning] : rows) {
        text += "  " + styled(Style::note, name);
        text += meaning_goes_below ? next_line : std::string(column - 2 - name.size(), ' ');
        text += join(wrapped(meaning, width - column), next_line) + "\n";
    }
    return text;
}

std::string argument_name(const CLI::Option& option) {
    std::string name = upper(option.get_name());
    if (option.get_required()) return name;
    return "[" + name + (option.get_expected_max() > 1 ? "]..." : "]");
}

std::string option_name(const CLI::Option& option) {
    const std::string letter = option.get_snames().empty() ? "" : "-" + option.get_snames()[0] + ", ";
    const std::string value = option.get_type_name().substr(0, option.get_type_name().find(':'));
    return letter + option.get_name() + (option.get_expected_min() == 0 ? "" : " " + value);
}

std::string meaning_of(const CLI::Option& option) {
    const Strings choices = choices_of(option);
    return option.get_description() + (choices.empty() ? "" : " [one of: " + join(choices, ", ") + "]");
}

const std::map<std::string, Strings>& examples() {
    static const std::map<std::string, Strings> by_command = {
        {"cudapack", {"cudapack init", "cudapack build", "cudapack help build"}},
        {"build",
         {"cudapack build", "cudapack build --profile dev", "cudapack build --arch 80,90", "cudapack build --dry-run"}},
        {"run", {"cudapack run bench -- --size 1024"}},
        {"test", {"cudapack test", "cudapack test --sanitize"}},
        {"emit", {"cudapack emit cargo", "cc main.c $(cudapack emit flags)"}},
        {"package", {"cudapack package wheel", "cudapack package tar --arch 90"}},
        {"release", {"cudapack release --list", "cudapack release --only cu130"}},
        {"init", {"cudapack init", "cudapack init --for python", "cudapack init --ci github"}},
        {"inspect", {"cudapack inspect libdemo.so --kernels"}},
        {"toolkit", {"cudapack toolkit install 13.0"}},
        {"install", {"cudapack toolkit install 13.0", "cudapack toolkit install 12.8 --with cublas"}},
        {"cache", {"cudapack cache stats"}},
        {"completions", {"source <(cudapack completions bash)"}},
        {"python-path", {"export PYTHONPATH=$(cudapack python-path)"}},
        {"cmake-path", {"cmake -B build -Dcudapack_DIR=$(cudapack cmake-path)"}},
        {"man", {"cudapack man | man -l -"}},
        {"help", {"cudapack help build", "cudapack help toolkit install"}}};
    return by_command;
}

std::string explain_parse_error(const CLI::ParseError& error, const CLI::App& command,
                                const std::string& unknown_word) {
    const std::string name = "`" + full_name_of(command) + "`";
    if (!unknown_word.empty()) return name + " does not take `" + unknown_word + "`";
    std::string message = error.what();
    for (const CLI::Option* option : command.get_options()) {
        const std::string choices = join(choices_of(*option), ", ");
        const std::string own = option->get_name();
        if (message == own + " is required") {
            const std::string wanted = choices.empty() ? "a " + upper(own) : "one of: " + choices;
            return fmt::format("{} needs {}", name, wanted);
        }
        if (!message.starts_with(own + ": ")) continue;
        if (message.ends_with(" missing")) return "`" + own + "` needs a value";
        if (!choices.empty() && contains(message, " not in {"))
            return fmt::format("`{}` is not one of: {}", between(message, ": ", " not in {"), choices);
    }
    if (message == CLI::RequiredError::Subcommand(1).what()) return name + " needs a command";
    return message;
}

/// The nearest spelling of a word that was not understood.
std::string advice_about(const CLI::App& command, const std::string& unknown_word) {
    Strings known;
    for (const CLI::App* inner : visible_commands(command)) known.push_back(inner->get_name());
    for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
    const Strings nearest = unknown_word.empty() ? Strings() : near_matches(unknown_word, known, 1);
    return nearest.empty() ? "see `" + full_name_of(command) + " --help`" : "did you mean `" + nearest[0] + "`?";
}

}  // namespace

std::string HelpFormatter::make_help(const CLI::App* command, std::string /*name*/, CLI::AppFormatMode /*mode*/) const {
    const size_t width = std::clamp<size_t>(terminal_width(STDOUT_FILENO).value_or(80), 20, 100) - 1;
    Rows commands;
    for (const CLI::App* inner : visible_commands(*command))
        commands.emplace_back(inner->get_name(), inner->get_description());

    std::string usage = full_name_of(*command) + " [OPTIONS]" + (commands.empty() ? "" : " COMMAND");
    Rows arguments;
    std::map<std::string, Rows> options;
    Strings groups = {"Options"};
    for (const CLI::Option* option : command->get_options()) {
        if (option->get_group().empty()) continue;
        if (option->nonpositional()) {
            append_new(groups, {option->get_group()});
            options[option->get_group()].emplace_back(option_name(*option), meaning_of(*option));
        } else {
            usage += " " + argument_name(*option);
            arguments.emplace_back(upper(option->get_name()), meaning_of(*option));
        }
    }
    std::string text = join(wrapped(command->get_description(), width), "\n") + "\n";
    text += heading("Usage") + "  " + join(wrapped(usage, width - 4), "\n    ") + "\n";
    text += table("Commands", commands, width) + table("Arguments", arguments, width);
    for (const auto& group : groups) text += table(group, options[group], width);
    return text + heading("Examples") + "  " + replace_all(command->get_footer(), "\n", "\n  ") + "\n";
}

void add_examples(CLI::App& program) {
    const auto found = examples().find(program.get_name());
    // A command that takes nothing is its own example.
    program.footer(found == examples().end() ? full_name_of(program) : join(found->second, "\n"));
    for (CLI::App* command : program.get_subcommands({})) add_examples(*command);
}

std::string help_about(const CLI::App& program, const Strings& names) {
    const CLI::App* command = &program;
    for (const auto& name : names) {
        const auto named = command->get_subcommands([&](const CLI::App* one) { return one->check_name(name); });
        if (named.empty()) throw usage_error({}, "there is no command `" + name + "`", advice_about(*command, name));
        command = named[0];
    }
    return HelpFormatter().make_help(command, {}, CLI::AppFormatMode::Normal);
}

Error mistake_in_command_line(const CLI::App& program, const CLI::ParseError& error) {
    const CLI::App* command = &program;
    while (!command->get_subcommands().empty()) command = command->get_subcommands()[0];
    const Strings unknown = program.remaining(true);
    const std::string word = unknown.empty() ? "" : unknown[0];
    return usage_error({}, explain_parse_error(error, *command, word), advice_about(*command, word));
}

std::string full_name_of(const CLI::App& command) {
    if (command.get_parent() == nullptr) return command.get_name();
    return full_name_of(*command.get_parent()) + " " + command.get_name();
}

std::vector<const CLI::App*> visible_commands(const CLI::App& command) {
    return command.get_subcommands([](const CLI::App* inner) { return !inner->get_group().empty(); });
}

Strings choices_of(const CLI::Option& option) { return split(between(option.get_type_name(), "{", "}"), ","); }

}  // namespace cudapack
