// Applies what is kept as data.

#include <fmt/core.h>

#include "cudapack/driver/lexer.hpp"
#include "cudapack/explain/knowledge.hpp"
#include "cudapack/explain/probes.hpp"

namespace cudapack {
namespace {

/// Templates' names can fill pages.
Captures shortened(Captures captures) {
    constexpr size_t longest = 200;
    for (auto& [name, text] : captures) {
        if (text.size() > longest) text = text.substr(0, longest) + "...";
    }
    return captures;
}

bool is_about_arguments(const Message& error) {
    const Strings signs = {"too few arguments",
                           "too many arguments",
                           "incompatible with parameter",
                           "invalid conversion",
                           "incompatible type for argument",
                           "cannot convert",
                           "could not convert",
                           "no suitable constructor",
                           "no matching function",
                           "matches the argument list"};
    return match_any(error.text, signs).has_value();
}

}  // namespace

MaybeFinding probe_known_message(const Failure& failure, const Message& error, Trials& trials) {
    const std::string& line = error.lines[0];
    for (const KnownMessage& known : known_messages()) {
        const auto captures = match_any(line, known.signs);
        if (!captures || match_any(line, known.unless)) continue;
        Finding finding(known.kind, ToolSaid{line}, filled_in(known.cause, shortened(*captures)));
        if (!known.command.empty()) {
            RunCommand command;
            for (const auto& word : known.command) command.argv.push_back(filled_in(word, *captures));
            finding.remedy = {command};
        }
        // A file with architectures of its own is compiled alone, whatever the key says.
        const bool stands_alone = failure.unit != nullptr && failure.unit->stands_alone;
        if (known.needs_rdc && failure.owner.target.link.rdc == Switch::off && !stands_alone)
            finding.remedy = {SetKey{Key::rdc, {"auto"}}};
        if (known.nvcc_flags.empty()) return finding;
        finding.remedy = {AddToKey{Key::nvcc_flags, known.nvcc_flags}};
        if (const auto tried = trials.helps(finding.remedy)) {
            finding.evidence = *tried;
            return finding;
        }
    }
    return std::nullopt;
}

MaybeFinding explain_by_history(const Failure& failure, const std::string& name) {
    if (name.empty()) return std::nullopt;
    const NameHistory history = history_of(name);
    const std::vector<int>& version = failure.toolkit().version;
    const std::string shown = name.starts_with("-l") ? "lib" + name.substr(2) : "`" + name + "`";
    if (!history.is_tied_to_version) return Finding("not-in-toolkit", InHistory{name}, shown + " " + history.fact);
    if (!history.removed.empty() && parse_version(history.removed) <= version) {
        std::string cause =
            fmt::format("CUDA {} removed {}, and this is {}", history.removed, shown, failure.cuda_name());
        if (!history.fact.empty()) cause += "; " + history.fact;
        return Finding("removed-name", InHistory{name}, cause);
    }
    if (!history.added.empty() && parse_version(history.added) > version) {
        return Finding("newer-name", InHistory{name},
                       fmt::format("{} is newer than {}; CUDA {} has it", shown, failure.cuda_name(), history.added));
    }
    return std::nullopt;
}

MaybeFinding probe_absent_name(const Failure& failure, const Message& error, Trials& trials) {
    MaybeFinding finding = explain_by_history(failure, unknown_name_in(error));
    if (const MaybeFinding other = finding ? try_other_toolkits(failure, trials) : std::nullopt) {
        finding->evidence = other->evidence;
        finding->remedy = other->remedy;
    }
    return finding;
}

MaybeFinding probe_changed_call(const Failure& failure, const Message& error, Trials& /*trials*/) {
    if (!is_about_arguments(error)) return std::nullopt;
    const std::string line = line_of(error.file, error.line);
    const Tokens tokens = code_tokens(line);
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
        if (!tokens[i].text.starts_with("cu") || !tokens[i + 1].is("(")) continue;
        const std::string function(tokens[i].text);
        const std::string changed = history_of(function).changed;
        // The change counts only within its own generation; by the next, the code is more likely just mistaken.
        if (changed.empty() || parse_version(changed).at(0) != failure.toolkit().version.at(0)) continue;
        std::string cause = fmt::format("CUDA {} changed the parameters of `{}`", changed, function);
        if (const std::string fact = history_of(function + "()").fact; !fact.empty()) cause += "; " + fact;
        return Finding("changed-call", InHistory{function}, cause);
    }
    return std::nullopt;
}

}  // namespace cudapack
