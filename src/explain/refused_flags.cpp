// Flags that a compiler refuses.

#include <fmt/core.h>

#include "cudapack/explain/flags.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/tools/user_flags.hpp"

namespace cudapack {
namespace {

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

}  // namespace

Diagnosis explain_refusal(Inquiry& inquiry, const Message& error, const Flags& flags) {
    if (const Finding finding = by_spelling(inquiry, error, flags)) return *finding;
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

Finding explain_unknown_flag(Inquiry& inquiry, const Message& error) {
    for (const auto& word : inquiry.unit->flags->host) {
        if (word.starts_with("-o") && word.size() > 2 && word != "-openmp")
            return Diagnosis{
                "flag-spelling",
                fmt::format("to the host compiler, \"{}\" names the output file `{}`", word, word.substr(2)),
                "write \"-O" + word.substr(2) + "\", or remove it"};
    }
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

}  // namespace cudapack
