// Applies what is kept as data.

#include <fmt/core.h>

#include <regex>

#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/explain/knowledge.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {

namespace {

/// nvcc may spell a function as `function("void ::ns::f<int>(T1)")`.
std::string with_short_names(std::string line) {
    constexpr std::string_view opening = "function(\"";
    for (size_t at = 0; (at = line.find(opening, at)) != std::string::npos;) {
        at += opening.size();
        const std::string spelling = line.substr(at, line.find('"', at) - at);
        if (contains(spelling, "operator")) continue;
        const Strings words =
            split(replace_all(without_template_arguments(spelling.substr(0, spelling.find('('))), " ::", "::"), " *&");
        const auto name = std::find_if(words.rbegin(), words.rend(),
                                       [](const auto& word) { return !word.starts_with('[') && word != "const"; });
        if (name != words.rend()) line.replace(at, spelling.size(), join(split(*name, ":"), "::"));
    }
    return line;
}

/// Where the sources have that text, or else inline PTX.
std::string place_of_text(Inquiry& inquiry, const std::string& text) {
    if (std::string place = place_of_refused_ptx(inquiry); !place.empty()) return place;
    for (const auto& file : inquiry.unit == nullptr ? Strings() : inquiry.own_files_read()) {
        const std::string code = try_read_file(file).value_or("");
        const size_t first = find_word(code, "asm") == std::string::npos ? code.find("__asm") : find_word(code, "asm");
        const size_t at = text.empty() ? first : code.find(text, first == std::string::npos ? 0 : first);
        if (at != std::string::npos) return fmt::format(" at {}:{}", file, line_at(code, at));
    }
    return {};
}

/// Adds `{subject}`, the name in question, and `{declared}`, which says where and how it is declared.
std::string add_subject(const Inquiry& inquiry, const Message& error, Captures& captures) {
    const auto [before, after] = error.around_caret();
    const std::string callee = after.starts_with('(') ? callee_at_end(before + "(") : "";
    const std::string text = captures.contains("name") ? captures.at("name") : callee.empty() ? after : callee;
    Strings words = words_of(text);
    std::erase_if(words, [&](const auto& word) {
        return word == "this" || (contains(text, word + "::") && !contains(text, "::" + word));
    });
    const std::string subject = words.empty() ? "" : words[0];
    auto place = variable_before(error.file, error.line, subject);
    for (const auto& file : inquiry.unit == nullptr ? Strings() : inquiry.own_files_read()) {
        if (!place && file != error.file && subject.size() > 2)
            place = variable_before(file, std::string::npos - 1, subject);
    }
    captures["subject"] = subject;
    captures["declared"] = place ? fmt::format(" ({} declares `{}`)", place->text(), place->declaration(subject)) : "";
    return place ? place->declaration(subject) : "";
}

/// nvcc's type for a marked lambda has the function that holds it, and its number there.
std::string which_lambda(const Message& error) {
    const std::string text = error.whole();
    const size_t tag = text.find("__nv_dl_tag<");
    const Strings parts =
        tag == std::string::npos ? Strings() : split_arguments(enclosed(text.substr(text.find('<', tag))));
    return parts.size() != 3 ? ""
                             : fmt::format(" (number {} of those in `{}`)", parts[2],
                                           replace_all(without_template_arguments(parts[1]), "&", ""));
}

/// One for each place on that line where one of the expressions matches.
std::vector<LineEdit> edits_for(const Advice& known, const CodePlace& place, Captures captures) {
    constexpr size_t longest = 500;  // std::regex recurses
    const std::string line = line_of(place.file, place.line);
    const Captures plain = captures;
    for (auto& entry : captures)
        entry.second = std::regex_replace(entry.second.substr(0, longest), std::regex(R"([^\w ])"), R"(\$&)");
    std::vector<LineEdit> edits;
    for (size_t i = 0; i + 1 < known.edits.size() && line.size() < longest; i += 2) {
        // Not every sign captures what an expression needs.
        const std::string expression = filled_in(known.edits[i], captures);
        if (contains(expression, "{name}")) continue;
        const std::regex pattern(expression);
        for (std::sregex_iterator match(line.begin(), line.end(), pattern); match != std::sregex_iterator(); ++match) {
            const std::string text = line.substr(0, static_cast<size_t>(match->position())) +
                                     match->format(filled_in(known.edits[i + 1], plain)) + match->suffix().str();
            edits.push_back({place.file, place.line, text});
        }
    }
    return edits;
}

Finding by_entry(Inquiry& inquiry, const Message& error, const Advice& known, Captures captures) {
    if ((inquiry.unit == nullptr && !known.edits.empty()) ||
        (known.is_for_ptx && *known.is_for_ptx != inquiry.action.source.ends_with(".ptx")))
        return std::nullopt;
    Strings context = error.lines;
    context.push_back(line_of(error.file, error.line));
    for (const auto& line : inquiry.unit == nullptr || known.in_source.empty() ? Strings() : error.lines) {
        if (const size_t types = line.find("types are"); types != std::string::npos)
            context.push_back(line.substr(0, types + 9) + without_aliases(inquiry, line.substr(types + 9)));
    }
    const std::string declaration = add_subject(inquiry, error, captures);
    const auto shows_any = [&](Strings signs, const Strings& texts) {
        for (auto& sign : signs) sign = filled_in(sign, captures);
        return std::ranges::any_of(texts, [&](const std::string& text) {
            auto more = match_any(text, signs);
            if (more) captures.merge(*more);
            return more.has_value();
        });
    };
    if ((captures["subject"].empty() && contains(known.cause, "{subject}")) ||
        shows_any(known.not_in_source, context) || (!known.in_source.empty() && !shows_any(known.in_source, context)) ||
        (!known.in_output.empty() && !shows_any(known.in_output, split(readable(inquiry.raw_output, {}), "\n"))) ||
        (!known.at_caret.empty() &&
         !shows_any(known.at_caret, {error.around_caret().first + "^" + error.around_caret().second})) ||
        (!known.declared_as.empty() && !shows_any(known.declared_as, {declaration})))
        return std::nullopt;
    const Trial trial = known.nvcc_flags.empty() || inquiry.unit == nullptr
                            ? Trial::unknown
                            : inquiry.trials.run({.nvcc_flags = known.nvcc_flags});
    if (trial == Trial::fails_alike || (known.needs_trials && !known.nvcc_flags.empty() && !helps(trial)))
        return std::nullopt;
    if (contains(known.cause, "{place}")) {
        captures["place"] = place_of_text(inquiry, captures["name"]);
        if (known.is_last_resort && captures["place"].empty()) return std::nullopt;
    }
    captures["here"] = error.place();
    captures["which"] = which_lambda(error);
    const Archs& failed = inquiry.passes.failed_archs;
    captures.try_emplace("archs", failed.empty() ? "its architecture" : listed(arch_names(failed)));
    Captures shown = captures;
    for (auto& [name, text] : shown) {
        if (text.size() > 200) text = text.substr(0, 200) + "...";
    }
    Diagnosis diagnosis{known.kind, filled_in(known.cause, shown), filled_in(known.fix, shown),
                        trial == Trial::compiles};
    std::vector<CodePlace> places = {{error.file, error.line}};
    if (known.edits_declaration) places = find_in(inquiry.own_files_read(), captures["subject"], Mention::function);
    std::vector<LineEdit> edits = places.empty() ? std::vector<LineEdit>() : edits_for(known, places[0], captures);
    if (const auto macro = known.edits.empty() || known.edits_declaration || !error.is_front_ends()
                               ? std::nullopt
                               : macro_that_brings(inquiry, error, captures["subject"]))
        append(edits, edits_for(known, macro->place, captures));
    if (!try_edits(inquiry, edits, diagnosis) && known.needs_edit) return std::nullopt;
    if (const std::string use = own_use_of_library(inquiry, error); !use.empty())
        diagnosis.cause = use + ": " + diagnosis.cause;
    return diagnosis;
}

Finding by_table(Inquiry& inquiry, const Message& error, const std::vector<Advice>& table, bool as_last_resort) {
    const std::string line = with_short_names(error.lines[0]);
    // Who has just typed a slip needs no lesson on it.
    const bool is_own = !inquiry.follows_edit && !inquiry.is_foreign(error.file) && !contains(error.file, ".stub.c");
    for (const auto& known : table) {
        if (known.is_last_resort != as_last_resort || (known.is_for_own_code && !is_own) ||
            (known.needs_trials && !inquiry.trials.has_time()))
            continue;
        const auto captures = match_any(line, known.signs);
        if (Finding finding = captures ? by_entry(inquiry, error, known, *captures) : std::nullopt) return finding;
    }
    return std::nullopt;
}

}  // namespace

Finding explain_known_message(Inquiry& inquiry, const Message& error) {
    return by_table(inquiry, error, known_messages(), false);
}
Finding explain_common_message(Inquiry& inquiry, const Message& error) {
    return by_table(inquiry, error, known_messages(), true);
}
Finding explain_rule_of_language(Inquiry& inquiry, const Message& error) {
    return by_table(inquiry, error, rules_of_language(), true);
}

Finding explain_flag_by_name(const std::string& flag) {
    const auto advice = advice_on_name("flag:" + flag);
    if (!advice) return std::nullopt;
    return Diagnosis{advice->kind, replace_all(advice->cause, "flag:", ""), replace_all(advice->fix, "flag:", "")};
}

Finding explain_absent_name(const Inquiry& inquiry, const std::string& name) {
    if (name.empty()) return std::nullopt;
    const std::vector<int>& version = inquiry.toolkit().version;
    const std::string shown = name.starts_with('<') ? name : "`" + name.substr(name.starts_with("-l") ? 2 : 0) + "`";
    const auto advice = advice_on_name(name);
    History history = history_of(name);
    if (advice && !advice->cause.empty())
        return Diagnosis{advice->kind, advice->cause, filled_in(advice->fix, {{"version", short_version(version)}})};
    if (advice && history.removed.empty()) history.removed = advice->removed;
    if (!history.removed.empty() && parse_version(history.removed) <= version) {
        const std::string older =
            parse_version(history.removed) > std::vector{12, 0}
                ? fmt::format("build with an older toolkit, by cuda = \"<{}\"",
                              history.removed.ends_with(".0") ? history.removed.substr(0, 2) : history.removed)
                : "";
        const std::string instead = advice ? advice->fix : "do without it";
        return Diagnosis{advice ? advice->kind : "removed-name",
                         fmt::format("CUDA {} removed {}, and this is {}", history.removed, shown, inquiry.cuda_name()),
                         instead + (older.empty() ? "" : "; or " + older)};
    }
    if (!history.added.empty() && parse_version(history.added) > version) {
        return Diagnosis{
            "newer-name",
            fmt::format("{} is newer than this toolkit, {}; CUDA {} has it", shown, inquiry.cuda_name(), history.added),
            fmt::format(
                "run `cudapack toolkit install {0}` and set cuda = \">={0}\"; or test {1} around its use",
                history.added,
                matches_glob("cu[A-Z]*", name) || matches_glob("CU[a-z_]*", name) ? "CUDA_VERSION" : "CUDART_VERSION")};
    }
    return std::nullopt;
}

}  // namespace cudapack
