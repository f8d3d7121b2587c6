// The #if that has a failing line compiled, or that chooses what a name on it means.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/explain/knowledge.hpp"

namespace cudapack {
namespace {

struct Branch {
    std::string file;
    Condition condition;
    std::string name;  ///< that is declared in it; empty if it holds the error's line
};

/// Those of the error's line, of the project's lines that its notes name, and of the types that it names.
Strings words_in_question(const Inquiry& inquiry, const Message& error) {
    Strings words = inquiry.is_foreign(error.file) ? Strings() : words_of(line_of(error.file, error.line));
    const std::string whole = error.whole() + "\n";
    for (const auto& file : inquiry.own_files_read()) {
        for (const auto& line : split(whole, "\n")) {
            const auto named = match_any(
                line + "$", {file + ":{line}:", file + ":{line})", file + "({line})", "line {line} of ..." + file});
            if (const auto number = named ? parse_integer(named->at("line")) : std::nullopt)
                append_new(words, words_of(line_of(file, static_cast<size_t>(*number))));
        }
    }
    append_new(words, words_of(between(whole, "types are", "\n")));
    return words;
}

/// With what those stand for, as far as the project's macros and aliases say.
std::vector<Branch> branches_in_question(Inquiry& inquiry, const Message& error) {
    constexpr size_t most_words = 60;
    std::vector<Branch> branches;
    const auto add = [&](const std::string& file, size_t line, const std::string& name) {
        const auto around = branches_at(file, line);
        const auto is_known = [&](const Branch& one) {
            return one.file == file && one.condition.line == around.back().line;
        };
        if (!around.empty() && std::ranges::none_of(branches, is_known))
            branches.push_back({file, around.back(), name});
    };
    if (!inquiry.is_foreign(error.file)) add(normalized(error.file), error.line, "");
    Strings files = inquiry.own_files_read();
    // In a large library of headers, any common word is declared under some condition.
    constexpr size_t most_files = 100;
    if (files.size() > most_files)
        std::erase_if(files, [&](const auto& file) { return file != error.file && inquiry.is_others(file); });
    Strings words = words_in_question(inquiry, error);
    const std::string line = line_of(error.file, error.line);
    const Strings keywords = split(
        "auto bool char class const constexpr double else float for inline int long return static struct template "
        "typedef typename unsigned using void",
        " ");
    for (size_t i = 0; i < std::min(most_words, words.size()) && inquiry.trials.has_time(); ++i) {
        const std::string word = words[i];
        for (const auto& place :
             find_in(word.size() < 3 || has(keywords, word) ? Strings() : files, word, Mention::declaration, 4)) {
            const Strings head = words_of(place.head);
            const bool is_alias = place.is_macro() || has(head, "typedef") || has(head, "using");
            // Without the function that leads to the error, anything compiles.
            if (!is_alias && (find_word(line, word) == std::string::npos ||
                              (!place.tail.starts_with('(') && is_in_function(place.file, place.line))))
                continue;
            add(normalized(place.file), place.line, word);
            if (is_alias) append_new(words, words_of(place.head + " " + place.tail));
        }
    }
    // Which side compiles is for others to find out.
    std::erase_if(branches, [](const Branch& one) {
        const Strings tested = words_of(one.condition.text);
        return contains(one.condition.text, "__CUDA_ARCH__") || std::ranges::all_of(tested, [](const auto& word) {
                   return has(Strings{"if", "ifdef", "ifndef", "else", "defined", "__CUDACC__", "__cplusplus"}, word);
               });
    });
    return branches;
}

class BranchSearch {
  public:
    BranchSearch(Inquiry& inquiry, const Message& error, Branch branch)
        : inquiry_(inquiry), error_(error), branch_(std::move(branch)), place_{branch_.file, branch_.condition.line} {}

    Finding run(bool is_certain) {
        const MacroFacts macros = macros_behind(inquiry_, place_, branch_.condition.text);
        const std::string cause =
            branch_.name.empty()
                ? fmt::format("{} is compiled only under `{}`{}", error_.place(), branch_.condition.text, macros.text)
                : fmt::format("what `{}` is depends on `{}` at {}{}", branch_.name, branch_.condition.first_test(),
                              place_.text(), macros.text);
        for (const auto& macro : words_of(branch_.condition.text)) {
            if (Finding finding = by_setting(macro, cause)) return finding;
        }
        if ((is_certain && !branch_.name.empty()) || !compiles_otherwise()) return std::nullopt;
        return Diagnosis{"other-branch", cause + "; the other way, the file compiles",
                         fmt::format("if that way is meant for this build, correct the condition at {}{}",
                                     place_.text(), macros.fix.empty() ? "" : "; or " + macros.fix)};
    }

  private:
    Finding by_setting(const std::string& macro, const std::string& cause) {
        const auto value = inquiry_.value_in_flags(macro);
        // A macro that nothing sets may be an option, but turning one on only to lose the code is no way out.
        if (!is_settable_macro(macro) || macro.starts_with('_') || macro == branch_.name || macro == "NDEBUG" ||
            (!value && (inquiry_.preprocessed().first_definition(macro) || branch_.name.empty())) ||
            ++settings_tried_ > 3)
            return std::nullopt;
        const bool is_off = !value || (*value == "0" && !contains(branch_.condition.text, "def"));
        SettingsChange change{.dropped = {{"-D" + macro + "=" + value.value_or("")}, {"-D" + macro}}};
        if (is_off) change.host_flags = {"-D" + macro + "=1"};
        std::string fix =
            is_off ? fmt::format("set {} = 1 in `defines`", macro) : "take " + macro + " out of `defines`";
        Trial trial = inquiry_.trials.run(change);
        // A macro that marks a lambda for the GPU needs the flag as well.
        if (trial != Trial::compiles && contains(error_.text, "lambda") && inquiry_.unit->language == Language::cuda) {
            change.nvcc_flags = {"--extended-lambda"};
            fix += ", and add \"--extended-lambda\" to `nvcc-flags`";
            trial = inquiry_.trials.run(change);
        }
        if (trial != Trial::compiles) return std::nullopt;
        if (inquiry_.leaves_error_out(change))
            return branch_.name.empty()
                       ? Finding({"other-branch", cause, "mend that code; or, to do without it, " + fix})
                       : std::nullopt;
        const std::string code = inquiry_.is_foreign(error_.file) ? "the code" : error_.place();
        // What the manifest switches on is wanted, and what it does not name may have been forgotten.
        return Diagnosis{
            "other-branch", fmt::format("{}; the file compiles {} {}", cause, is_off ? "with" : "without", macro),
            is_off ? fmt::format("{}, if that is the configuration that you mean; or change {} to suit this one", fix,
                                 code)
                   : fmt::format("change {} to suit this configuration; only if you do not need it, {}", code, fix),
            is_off};
    }

    [[nodiscard]] bool compiles_otherwise() const {
        const std::string test = branch_.condition.first_test();
        const size_t start = test.find_first_of(" (!");
        if (start == std::string::npos || line_of(place_.file, place_.line).ends_with('\\')) return false;
        const std::string opposite = test.starts_with("#ifdef")    ? "#ifndef" + test.substr(start)
                                     : test.starts_with("#ifndef") ? "#ifdef" + test.substr(start)
                                                                   : "#if !(" + test.substr(start) + ")";
        return inquiry_.trials.run_edited(inquiry_.read, {place_.file, place_.line, opposite}) == Trial::compiles;
    }

    Inquiry& inquiry_;
    const Message& error_;
    Branch branch_;
    CodePlace place_;
    size_t settings_tried_ = 0;
};

/// One of `defines` may be meant for a library's headers, and change what they declare.
Finding by_define_for_a_library(Inquiry& inquiry, const Message& error, bool is_known) {
    // What a library's template is given may depend on the project's own macros.
    const bool is_in_library = inquiry.is_others(error.file) && own_use_of_library(inquiry, error).empty();
    if (is_known && !is_in_library) return std::nullopt;
    size_t tried = 0;
    for (const auto& define : inquiry.unit->flags->defines) {
        const std::string macro = define.substr(0, define.find('='));
        const auto tester = std::ranges::find_if(inquiry.read, [&](const auto& file) {
            return (inquiry.is_others(file) || (is_in_library && file != inquiry.action.source)) &&
                   find_word(code_if_it_has(file, macro), macro) != std::string::npos;
        });
        const SettingsChange change{.dropped = {{"-D" + define}}};
        if (tester == inquiry.read.end() || ++tried > 2 || inquiry.trials.run(change) != Trial::compiles ||
            inquiry.leaves_error_out(change))
            continue;
        return Diagnosis{
            "define-changes-library",
            fmt::format("`defines` has {}, which changes what {} declares, and {} is written for the "
                        "library without it",
                        macro, *tester, error.place()),
            is_in_library
                ? fmt::format("take {} out of `defines`; or, to keep it, include only headers "
                              "that do not bring in {}",
                              macro, file_name(error.file))
                : fmt::format("change that line to suit it, as that header describes; only if you do not need "
                              "it, take {} out of `defines`",
                              macro)};
    }
    return std::nullopt;
}

}  // namespace

Finding explain_by_branch(Inquiry& inquiry, const Message& error, const Finding& known) {
    if (inquiry.follows_edit || error.file.empty() || contains(error.lines[0], "fatal error") ||
        !inquiry.trials.has_time())
        return std::nullopt;
    // Where the message itself is certain, a macro that comes to nothing would only hide the fault.
    const bool is_certain =
        known && (known->kind == "system-defines-it" ||
                  std::ranges::any_of(known_messages(), [&](const Advice& one) { return one.kind == known->kind; }));
    size_t tried = 0;
    for (auto& branch : branches_in_question(inquiry, error)) {
        if (known && contains(known->cause, branch.condition.first_test())) return std::nullopt;
        if (++tried > 3) break;
        if (Finding finding = BranchSearch(inquiry, error, std::move(branch)).run(is_certain)) return finding;
    }
    return is_certain || (known && contains(known->cause, "`defines`"))
               ? std::nullopt
               : by_define_for_a_library(inquiry, error, known.has_value());
}

}  // namespace cudapack
