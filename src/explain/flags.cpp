// Flags that a compiler refuses, or that make right code fail.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/binaries.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/tools/user_flags.hpp"

namespace cudapack {
namespace {

using Flags = std::vector<Strings>;

std::string spelt(const Flags& flags) {
    Strings texts;
    for (const auto& flag : flags) texts.push_back("\"" + replace_all(join(flag, " "), "-Xcompiler=", "") + "\"");
    return listed(texts);
}

/// Those that could break code which is right. The project's own macros choose code, and without it anything compiles.
Flags suspect_flags(const UserFlags& flags) {
    Flags all = flags_one_by_one(flags.nvcc);
    append(all, flags_one_by_one(flags.host));
    for (const auto& define : flags.defines) all.push_back({"-D" + define});
    std::erase_if(all, [&](const Strings& flag) {
        const std::string word = join(flag, "");
        return word.starts_with("-I") || (word.starts_with("-D") && !word.starts_with("-D_")) ||
               word.starts_with("-include") || word.starts_with("-U") || contains(word, "extended-lambda") ||
               contains(word, "relaxed-constexpr") || (word.starts_with("-isystem") && !word.ends_with("/usr/include"));
    });
    return all;
}

/// Of flags without which the file compiles, the fewest.
Flags narrowed(const Trials& trials, Flags flags) {
    for (size_t step = (flags.size() + 1) / 2; flags.size() > 1; step = (step + 1) / 2) {
        for (size_t start = 0; start < flags.size() && step < flags.size();) {
            Flags fewer = flags;
            fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(start),
                        fewer.begin() + static_cast<ptrdiff_t>(std::min(start + step, flags.size())));
            if (trials.run({.dropped = fewer}) == Trial::compiles) {
                flags = std::move(fewer);
            } else {
                start += step;
            }
        }
        if (step == 1) break;
    }
    return flags;
}

std::string nvcc_help(const Inquiry& inquiry) {
    return run_process({{inquiry.toolkit().nvcc, "--help"}, tool_environment()}).output;
}

/// The option of nvcc's that has a like name.
std::string nearest_option(const Inquiry& inquiry, const std::string& flag) {
    const auto plain = [](const std::string& word) {
        return to_identifier(lower(word.substr(word.find_first_not_of('-'))));
    };
    const std::string name = flag.substr(0, flag.find('='));
    for (const auto& line :
         name.size() > 4 && name.find_first_not_of('-') < 3 ? split(nvcc_help(inquiry), "\n") : Strings()) {
        for (const auto& option : line.starts_with("--") ? split(line, " ()") : Strings()) {
            if (option.size() > 4 && option.starts_with('-') && option != name && option.size() + 3 > name.size() &&
                option.size() < name.size() + 3 &&
                (plain(option) == plain(name) || (name.size() > 10 && option.substr(0, 5) == name.substr(0, 5) &&
                                                  !near_matches(name, {option}, 1).empty())))
                return option + flag.substr(name.size());
        }
    }
    return {};
}

Finding path_in_two(const Inquiry& inquiry) {
    const Strings& words = inquiry.unit->flags->words;
    for (size_t i = 0; i < words.size(); ++i) {
        std::string path = words[i].starts_with("-I") ? words[i].substr(2) : words[i];
        for (size_t next = i + 1; next < words.size() && !words[next].starts_with('-') && !path.empty(); ++next) {
            path += " " + words[next];
            if (stamp_of(path).is_folder())
                return Diagnosis{
                    "path-in-two",
                    fmt::format("the folder \"{}\" has a space, and the flags give it as several words", path),
                    "remove those, and add \"" + path + "\" to `include-dirs`"};
        }
    }
    return std::nullopt;
}

/// Two flags without a space between them, or one without its hyphen.
Finding by_slip(Inquiry& inquiry, const Strings& flag) {
    const std::string word = replace_all(flag.back(), "-Xcompiler=", "");
    std::vector<Strings> readings;
    for (const std::string start : {"-D", "-I", "-O", "-W", "-X", "--", "-std=", "-f"}) {
        if (const size_t at = word.find(start, 2); at != std::string::npos && flag.size() == 1)
            readings.push_back({word.substr(0, at), word.substr(at)});
    }
    if (!word.starts_with('-')) readings = {{"-" + word}, {"--" + word}};
    for (const auto& reading : readings) {
        Strings mended(flag.begin(), flag.end() - 1);
        append(mended, reading);
        SettingsChange change{.dropped = {flag}};
        (inquiry.unit->language == Language::cuda ? change.nvcc_flags : change.host_flags) = mended;
        if (inquiry.trials.run(change) != Trial::compiles) continue;
        if (match_any(reading[0] + "=", {"-gencode=", "-arch=", "-generate-code=", "-gpu-architecture="}))
            return Diagnosis{"flag-spelling", "\"" + word + "\" lacks its hyphen, and is taken for the name of a file",
                             "remove it, and use the key `archs`"};
        return Diagnosis{
            "flag-spelling",
            fmt::format("\"{}\" {}", word,
                        reading.size() > 1 ? "is two flags, with nothing between them" : "lacks its hyphen"),
            "write " + std::string(between(quoted_list(reading), "[", "]")), true};
    }
    return std::nullopt;
}

/// Taking a flag away would lose what it asks for, so its right spelling comes first.
Finding by_spelling(Inquiry& inquiry, const Message& error, const Flags& flags) {
    const std::string word =
        replace_all(flags[0][0] == "-Xcompiler" ? flags[0].back() : flags[0][0], "-Xcompiler=", "");
    for (const auto& part : flags[0]) {
        if (Finding finding = explain_flag_by_name(replace_all(part, "-Xcompiler=", ""))) return finding;
    }
    if (Finding finding = by_slip(inquiry, flags[0])) return finding;
    const auto said = match_sign(error.text, "did you mean '{flag}'");
    const std::string nvccs = inquiry.unit->language == Language::cuda ? nearest_option(inquiry, word) : "";
    if (nvccs.empty() && (!said || !contains(error.text, "'" + word + "'"))) return std::nullopt;
    Strings corrected = flags[0][0] == "-Xcompiler" ? Strings{word} : flags[0];
    corrected[0] = nvccs.empty() ? said->at("flag") : nvccs;
    if (inquiry.trials.run({.nvcc_flags = nvccs.empty() ? Strings() : corrected,
                            .host_flags = nvccs.empty() ? corrected : Strings(),
                            .dropped = flags}) != Trial::compiles)
        return std::nullopt;
    return Diagnosis{
        "flag-spelling", fmt::format("there is no {}, but there is {}", word, corrected[0]),
        fmt::format("if that is what is meant, write it in `{}`", nvccs.empty() ? "host-flags" : "nvcc-flags"), true};
}

/// Of a flag that a tool has refused before it read any source.
Diagnosis refused(const Inquiry& inquiry, const Message& error, const Flags& flags) {
    std::string values(between(error.whole() + "\n", "arguments to ", "\n"));
    values = values.substr(std::min(values.size(), values.find("are: ") + 5));
    if (const auto option = match_sign(error.text, "is not defined for option '{name}'")) {
        const std::string help = nvcc_help(inquiry);
        const std::string entry(between(help, "\n--" + option->at("name") + " ", "\n--"));
        values = join(split(between(entry, "Allowed values for this option:", "."), "', \n"), " ");
    }
    const std::string why = contains(error.text, "-Xcompiler=-fPIC")
                                ? "it lacks its value, and takes the next flag for it"
                            : match_any(error.text, {"single input file", "multiple files", "linker input file"})
                                ? "it is taken for the name of a file"
                                : error.text.substr(0, 200);
    return {
        "harmful-flag", fmt::format("{} is refused: {}", spelt(flags), why),
        (values.empty() || values.size() > 200 ? "correct it, as it may be for another version, compiler or processor"
                                               : "give it one of: " + values) +
            "; or remove it, if nothing needs it"};
}

}  // namespace

Finding explain_unknown_flag(Inquiry& inquiry, const Message& error) {
    if (Finding finding = match_any(error.text, {"single input file", "multiple files", "input file not found",
                                                 "Don't know what to do"})
                              ? path_in_two(inquiry)
                              : std::nullopt)
        return finding;
    const auto captures = match_any(error.text, {"Unknown option '{flag}'", "unrecognized command-line option '{flag}'",
                                                 "unknown argument: '{flag}'", "unsupported option '{flag}'"});
    if (!captures) return std::nullopt;
    const std::string flag = captures->at("flag");
    const UserFlags& flags = *inquiry.unit->flags;
    const auto starts = [&](const Strings& one) { return one[0].starts_with(flag) || one[0] == "-Xcompiler=" + flag; };
    const Flags nvccs = flags_one_by_one(flags.nvcc);
    const Flags hosts = flags_one_by_one(flags.host);
    const bool is_nvccs = std::ranges::any_of(nvccs, starts);
    if (!is_nvccs && std::ranges::none_of(hosts, starts)) return std::nullopt;
    const Strings given = *std::ranges::find_if(is_nvccs ? nvccs : hosts, starts);
    const std::string from = is_nvccs ? "`nvcc-flags`" : "`host-flags`";
    if (match_any("^" + flag, {"^-gencode", "^-arch", "^--generate-code", "^--gpu-architecture"}))
        return Diagnosis{"misplaced-flag", spelt({given}) + " is nvcc's, and " + from + " go to the host compiler",
                         "remove it, and use the key `archs`"};
    if (flag == "-m32")
        return Diagnosis{"unknown-flag", "CUDA 12 and later build only 64-bit code", "remove " + spelt({given})};
    const std::string for_ptxas = "-Xptxas=" + join(given, ",");
    const std::vector<std::pair<SettingsChange, std::string>> ways = {
        {{.nvcc_flags = is_nvccs ? Strings{for_ptxas} : given, .dropped = {given}},
         is_nvccs ? "write it as \"" + for_ptxas + "\"" : "move it to `nvcc-flags`"},
        {{.host_flags = given, .dropped = {given}}, "move it to `host-flags`"}};
    // Only nvcc can say whether a flag is its own.
    const bool can_ask_nvcc = inquiry.unit->language == Language::cuda;
    if (!can_ask_nvcc && !is_nvccs &&
        match_any(flag, {"-X", "--use_fast", "-use_fast", "--expt", "--extended", "-lineinfo", "-maxrreg", "--ptxas",
                         "--compiler-options"}))
        return Diagnosis{"misplaced-flag", spelt({given}) + " is nvcc's, and " + from + " go to the host compiler",
                         ways[0].second};
    for (size_t i = 0; can_ask_nvcc && i < (is_nvccs ? 2U : 1U); ++i) {
        const Trial trial = inquiry.trials.run(ways[i].first);
        if (trial == Trial::compiles)
            return Diagnosis{"misplaced-flag", spelt({given}) + " in " + from + " is another tool's", ways[i].second,
                             true};
    }
    if (Finding finding = by_spelling(inquiry, error, {given})) return finding;
    const HostCompiler& host = inquiry.owner.chain.host;
    return Diagnosis{
        "unknown-flag",
        fmt::format("neither nvcc {} nor {} {} takes {}, which is in {}", short_version(inquiry.toolkit().version),
                    host.is_clang ? "Clang" : "GCC", version_text(host.version), spelt({given}), from),
        "remove it; it may be for another version, compiler or processor",
        inquiry.trials.run({.dropped = {given}}) == Trial::compiles};
}

Finding explain_promoted_warning(Inquiry& inquiry, const Message& error) {
    const auto gccs = match_any(error.lines[0], {"[-Werror={name}]", "[-Werror,-W{name}]"});
    const auto nvccs = match_sign(error.lines[0], "error #{name}-D");
    if ((!gccs && !nvccs) || contains(error.text, "style of line directive")) return std::nullopt;
    Flags flags = suspect_flags(*inquiry.unit->flags);
    std::erase_if(flags, [](const Strings& flag) { return !contains(join(flag, ""), "error"); });
    const std::string name = split((gccs ? *gccs : *nvccs).at("name"), "=").at(0);
    const std::string relief = gccs ? "-Wno-error=" + name : "-diag-suppress=" + name;
    const bool is_by_pragma = gccs && flags.empty() && !inquiry.is_others(error.file);
    if (!is_by_pragma && !helps(inquiry.trials.run(gccs ? SettingsChange{.host_flags = {relief}}
                                                        : SettingsChange{.nvcc_flags = {relief}})))
        return std::nullopt;
    const std::vector<std::pair<Strings, std::string>> mends = {
        {{"unused", "never referenced", "never used"}, "remove it, or mark it [[maybe_unused]]"},
        {{"sign", "conversion", "narrowing", "truncat"}, "give both sides one type, or cast"},
        {{"deprecated"}, "use what its declaration offers in its place"},
        {{"uninitialized", "before its value is set"}, "give it a first value"},
        {{"missing return", "reaches end of non-void", "no return statement"}, "return a value on every path"},
        {{"format"}, "give a literal format that fits the arguments' types"},
        {{"reorder", "initialized after"}, "list the initializers in the order of the members"},
        {{"is not defined, evaluates"}, "test it with defined() first"},
        {{"alignment...is different"},
         "`extern __shared__` arrays of one name are one variable, so give them different names or one alignment"},
        {{"missing initializer"}, "give every member a value"},
        {{"shadow"}, "rename the inner one"},
        {{"ignored", "does not apply"}, "remove the word that it names"}};
    const auto mend =
        std::ranges::find_if(mends, [&](const auto& one) { return match_any(error.text, one.first).has_value(); });
    const std::string mended = mend == mends.end() ? "change the code that it warns of" : mend->second;
    const std::string warning = error.text.substr(0, std::min<size_t>(200, error.text.rfind(" [-W")));
    if (is_by_pragma)
        return Diagnosis{
            "warning-as-error",
            fmt::format("the warning at {} is made an error by a #pragma GCC diagnostic: {}", error.place(), warning),
            mended};
    if (flags.empty()) return std::nullopt;
    const std::string pass = fmt::format("add \"{}\" to `{}`, which lets this warning alone pass", relief,
                                         gccs ? "host-flags" : "nvcc-flags");
    return Diagnosis{
        "warning-as-error",
        fmt::format("the warning at {1} is made an error by {0}: {2}", spelt(flags), error.place(), warning),
        inquiry.is_others(error.file) ? pass : mended + "; or " + pass};
}

Finding explain_unexpanded_flag(Inquiry& inquiry, const Message& error) {
    if (!error.file.empty() && !contains(error.text, "No such file")) return std::nullopt;
    Strings flags = inquiry.owner.target.nvcc_flags;
    append(flags, inquiry.owner.target.host_flags);
    append(flags, inquiry.owner.target.include_dirs);
    for (const auto& flag : flags) {
        if (flag.starts_with("SHELL:"))
            return Diagnosis{"not-expanded", "\"" + flag + "\" starts with a mark that only CMake knows",
                             "write \"" + flag.substr(6) + "\""};
        if (!flag.starts_with("-D") && !contains(flag, "ORIGIN") && has_placeholder(flag))
            return Diagnosis{
                "not-expanded",
                "\"" + flag +
                    "\" is written for a shell, Make or CMake to fill in, and a manifest's text is taken as it is",
                contains(flag, "pkg-config")
                    ? R"(remove it; add NAME = { pkg-config = "NAME" } to [dependencies], and "NAME" to `deps`)"
                    : "write what it stands for"};
    }
    return std::nullopt;
}

Finding explain_bad_macro_flag(Inquiry& inquiry, const Message& error) {
    const bool is_cut_short = match_sign(inquiry.raw_output, "<command...whitespace after the macro name").has_value();
    if (!is_cut_short && !match_any(error.text, {"macro names must be identifiers", "macro name must be an identifier",
                                                 "no macro name given"}))
        return std::nullopt;
    for (const auto& word : inquiry.unit->flags->words) {
        const std::string name = word.substr(std::min<size_t>(2, word.size()), word.find('(') - 2);
        if ((word.starts_with("-D") || word.starts_with("-U")) && !name.empty() && !is_identifier(name))
            return Diagnosis{"harmful-flag",
                             fmt::format("\"{}\" makes `{}` the name of a macro, which it cannot be{}", word, name,
                                         is_cut_short && !words_of(name).empty()
                                             ? "; the compiler defines `" + words_of(name)[0] + "` instead"
                                             : ""),
                             name.starts_with('-') ? "write \"" + name + "\" as a flag of its own, or remove it"
                                                   : "write the name with letters, digits and _ alone, or remove it"};
    }
    return std::nullopt;
}

Finding explain_constexpr_on_the_device(Inquiry& inquiry, const Message& error) {
    Flags flags = flags_one_by_one(inquiry.unit->flags->nvcc);
    std::erase_if(flags, [](const Strings& flag) { return !flag[0].ends_with("relaxed-constexpr"); });
    if (flags.empty() || !contains(error.text, "device code") ||
        inquiry.trials.run({.dropped = flags}) != Trial::compiles)
        return std::nullopt;
    return Diagnosis{
        "harmful-flag",
        fmt::format("{} has constexpr functions compiled for the GPU too, and one of them uses what only the host has",
                    spelt(flags)),
        fmt::format("remove {}; or, if other code needs it, take constexpr off the function that uses that name",
                    spelt(flags)),
        true};
}

Finding explain_harmful_flag(Inquiry& inquiry, const Message& error) {
    Flags flags = suspect_flags(*inquiry.unit->flags);
    const bool is_promoted = match_any(error.lines[0], {"[-Werror", "error #...-D"}).has_value();
    // Without the flag the directives go unread, and right or wrong they then compile.
    if (!error.file.empty() && !inquiry.is_foreign(error.file))
        std::erase_if(flags, [](const Strings& flag) {
            return match_any(join(flag, ""), {"openmp", "openacc"}).has_value();
        });
    if (is_promoted) std::erase_if(flags, [](const Strings& flag) { return !contains(join(flag, ""), "error"); });
    if (flags.empty() || (inquiry.follows_edit && !is_promoted) ||
        inquiry.trials.run({.dropped = flags}) != Trial::compiles)
        return std::nullopt;
    flags = narrowed(inquiry.trials, flags);
    if (flags.size() > 3) return std::nullopt;
    for (const auto& word : split(replace_all(join(flags[0], ","), "-Xcompiler=", ""), ",")) {
        if (is_library_name(word))
            return Diagnosis{"library-among-flags",
                             fmt::format("{} is a library, and the flags go to a step that only compiles", word),
                             fmt::format(R"(remove {}; add "{}" to `links`, and "{}" to `link-dirs`)", spelt(flags),
                                         library_name(word), parent_of(word))};
    }
    if (contains(error.text, "style of line directive"))
        return Diagnosis{"warning-as-error",
                         "-Wpedantic finds fault with the text that nvcc itself gives the host compiler",
                         "remove \"-Wpedantic\" or \"-pedantic\"; or keep it to .cpp files with a table in `sources`"};
    if (contains(join(flags[0], ""), "error") && !contains(error.text, "no option"))
        return Diagnosis{"warning-as-error",
                         fmt::format("{} makes this warning an error: {}", spelt(flags), error.text),
                         "change the code that it warns of; or remove " + spelt(flags)};
    if (flags[0][0].starts_with("-Xcompiler") && contains(flags[0].back(), ",")) {
        const std::string whole = replace_all(flags[0].back(), "-Xcompiler=", "");
        if (inquiry.trials.run({.host_flags = {whole}, .dropped = flags}) == Trial::compiles)
            return Diagnosis{"misplaced-flag", "nvcc splits " + spelt(flags) + " at its commas",
                             "remove it, and add \"" + whole + "\" to `host-flags`", true};
    }
    if (error.file.empty() && !match_any(error.lines[0], {".ptx, line", " on line "})) {
        if (Finding finding = by_spelling(inquiry, error, flags)) return finding;
        return refused(inquiry, error, flags);
    }
    if (const auto header = match_sign(error.text, "{name}: No such file"))
        return Diagnosis{
            "harmful-flag",
            fmt::format("with {}, the compiler no longer finds its own <{}>", spelt(flags), header->at("name")),
            "remove " + spelt(flags), true};
    const std::string otherwise = contains(join(flags[0], ""), "-include")
                                      ? "; or give it to nvcc itself"
                                      : "; or keep it to the files that need it with a table in `sources`";
    return Diagnosis{
        "harmful-flag", "the file fails only with " + spelt(flags),
        "remove " + spelt(flags) + otherwise +
            (error.file.empty() || inquiry.is_others(error.file) ? "" : "; or change " + error.place() + " to suit it"),
        true};
}

}  // namespace cudapack
