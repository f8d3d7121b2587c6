#include "cudapack/cli/reference.hpp"

#include <CLI/CLI.hpp>

#include "cudapack/base/quote.hpp"
#include "cudapack/base/templates.hpp"
#include "cudapack/base/version.hpp"
#include "cudapack/cli/help.hpp"

namespace cudapack {
namespace {

std::string roff(const std::string& text) { return replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"); }

void add_manual_entries(const CLI::App& app, const std::string& prefix, TemplateData& page) {
    for (const CLI::App* command : visible_commands(app)) {
        TemplateData entry;
        entry.set("command", prefix + command->get_name()).set("description", roff(command->get_description()));
        for (const CLI::Option* option : command->get_options()) {
            if (option == command->get_help_ptr() || option->get_group().empty()) continue;
            const Strings choices = choices_of(*option);
            entry.add("options", TemplateData()
                                     .set("option", roff(option->get_name(false, true) +
                                                         (choices.empty() ? "" : " " + join(choices, "|"))))
                                     .set("description", roff(option->get_description())));
        }
        page.add("commands", std::move(entry));
        add_manual_entries(*command, prefix + command->get_name() + " ", page);
    }
}

}  // namespace

std::string completion_script(const CLI::App& app, const std::string& shell) {
    TemplateData data;
    for (const CLI::App* command : visible_commands(app)) {
        Strings words;
        Strings flags;
        TemplateData entry;
        auto options = command->get_options();
        for (const CLI::App* inner : visible_commands(*command)) {
            words.push_back(inner->get_name());
            append(options, inner->get_options());
        }
        for (const CLI::Option* option : options) {
            if (option->get_group().empty()) continue;
            if (option->get_lnames().empty()) {
                append(words, choices_of(*option));
                continue;
            }
            const std::string& name = option->get_lnames()[0];
            append_new(flags, {"--" + name});
            const auto item = TemplateData()
                                  .set("option", name)
                                  .set("choices", join(choices_of(*option), " "))
                                  .set("help", shell_quote(option->get_description()));
            entry.add(choices_of(*option).empty() ? "plain_options" : "choice_options", item);
        }
        entry.set("command", command->get_name())
            .set("help", shell_quote(command->get_description()))
            .set("words", join(words, " "))
            .set("flags", join(flags, " "));
        data.add("commands", std::move(entry));
    }
    return render_template("reference/completion." + shell, data);
}

std::string manual_page(const CLI::App& app) {
    TemplateData page;
    add_manual_entries(app, "", page);
    return render_template("reference/cudapack.1", page.set("version", std::string(version())));
}

}  // namespace cudapack
