// Flags that make right code fail.

#include "cudapack/explain/flags.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/binaries.hpp"
#include "cudapack/tools/user_flags.hpp"

namespace cudapack {
namespace {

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

}  // namespace

std::string spelt(const Flags& flags) {
    Strings texts;
    for (const auto& flag : flags) texts.push_back("\"" + replace_all(join(flag, " "), "-Xcompiler=", "") + "\"");
    return listed(texts);
}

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
    if (error.file.empty() && !match_any(error.lines[0], {".ptx, line", " on line "}))
        return explain_refusal(inquiry, error, flags);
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
