// An #error, and the macros that would change a condition.

#include <fmt/core.h>

#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {

Finding explain_error_directive(Inquiry& inquiry, const Message& error) {
    if (!contains(error.lines[0], "#error") && !match_sign(line_of(error.file, error.line), "#...pragma GCC error"))
        return std::nullopt;
    const Strings conditions = conditions_at(error.file, error.line);
    if (conditions.empty())
        return Diagnosis{
            "error-directive",
            error.place() + " stops every build that reads it: the file is a placeholder, or is out of use",
            "do as its message says, or make the file again if a generator wrote it; only if nothing needs it, " +
                (error.file == inquiry.action.source ? "add \"!" + error.file + "\" to `sources`"
                                                     : "remove its #include")};
    const std::string& condition = conditions.back();
    const std::string cause = fmt::format("{} stops the build under `{}`", error.place(), condition);
    const HostCompiler& host = inquiry.owner.chain.host;
    for (const auto& macro : words_of(condition)) {
        const std::string header = header_with_version(macro);
        const Trial trial = header.empty() ? Trial::unknown : inquiry.trials.run({.first_header = header});
        if (helps(trial))
            return Diagnosis{
                "missing-include",
                fmt::format("{}, where {} counts as 0: only <{}> defines it, and that has not been included", cause,
                            macro, header),
                fmt::format("add #include <{}> at the top of {}", header, inquiry.action.source),
                trial == Trial::compiles};
    }
    if (match_any(condition, {"CUDA_VERSION", "CUDART_VERSION", "__CUDACC_VER", "_CUDACC_", "_CTK_", "THRUST_VERSION",
                              "CUB_VERSION"}))
        return Diagnosis{
            "error-directive", cause + ", and this is " + inquiry.cuda_name(),
            "choose a toolkit that it accepts with `cuda`, or a version of that code which accepts this one"};
    if (match_any(condition, {"__GNUC__", "__clang_major__"}))
        return Diagnosis{"error-directive",
                         fmt::format("{}, and the host compiler is {} {}", cause, host.is_clang ? "Clang" : "GCC",
                                     version_text(host.version)),
                         "name one that it accepts in `host-compiler`"};
    for (const auto& macro : words_of(condition)) {
        const auto places = find_in(is_settable_macro(macro) ? inquiry.surroundings.project_headers() : Strings(),
                                    macro, Mention::macro);
        const auto include = places.empty() ? std::nullopt : skipped_include_of(inquiry, places[0].file);
        if (!include) continue;
        const std::string defined = fmt::format("{}; {} is defined in {}", cause, macro, places[0].file);
        if (Finding finding = try_to_include(inquiry, *include, defined)) return finding;
    }
    const MacroFacts macros = macros_behind(inquiry, {error.file, error.line}, condition);
    Strings choices = words_of(condition);
    std::erase_if(choices, [](const auto& macro) { return !is_settable_macro(macro) || macro.starts_with('_'); });
    if (choices.size() > 1 && macros.text.empty() && condition.ends_with("#else") && contains(condition, "#elif") &&
        !match_any(condition, {"!", "ifndef", "&&", "="}))
        return Diagnosis{"error-directive",
                         error.place() + " stops the build unless one of its configurations is chosen",
                         "add the one that you mean to `defines`: " + join(choices, ", ")};
    size_t tried = 0;
    for (const auto& macro : words_of(condition)) {
        if (!is_settable_macro(macro) || find_word(macros.text, macro) != std::string::npos || ++tried > 3) continue;
        if (Finding finding = try_macro(inquiry, macro, condition, false, cause)) return finding;
    }
    return Diagnosis{"error-directive", cause + macros.text, macros.fix};
}

bool is_settable_macro(const std::string& macro) {
    return !has(Strings{"if", "ifdef", "ifndef", "elif", "else", "defined"}, macro) &&
           !match_any("^" + macro, {"VER", "^__cplus", "^_WIN", "^_MSC", "^__CUDAC", "^__CUDA_ARCH", "^__HIP",
                                    "^__APPLE", "^__has", "^__aarch", "^__x86", "^__ARM"});
}

Finding try_macro(Inquiry& inquiry, const std::string& macro, const std::string& condition, bool wanted,
                  const std::string& cause) {
    const bool is_set = inquiry.value_in_flags(macro).has_value();
    // Otherwise a trial could pass only because the macro takes away the code that fails, as NDEBUG does.
    const std::string before = replace_all(condition.substr(0, find_word(condition, macro)), " ", "");
    const bool is_negated = before.ends_with("ifndef") || before.ends_with('!') || before.ends_with("!defined") ||
                            before.ends_with("!defined(");
    const bool holds_if_set = is_negated == contains(condition.substr(before.size()), "... #el");
    if ((holds_if_set == wanted) == is_set) return std::nullopt;
    // The compiler defines __AVX2__ for -mavx2, and _OPENMP for -fopenmp.
    const bool is_feature =
        !is_set && (macro == "_OPENMP" || match_any(macro, {"__AVX", "__SSE", "__SSSE", "__FMA", "__F16C", "__BMI"}));
    const std::string flag = !is_feature          ? (is_set ? "-U" : "-D") + macro
                             : macro == "_OPENMP" ? "-fopenmp"
                                                  : "-m" + join(split(lower(macro), "_"), ".");
    const Trial trial = inquiry.trials.run({.host_flags = {flag}});
    if (!helps(trial)) return std::nullopt;
    return Diagnosis{"condition-not-met", cause,
                     is_feature ? "add \"" + flag + "\" to `host-flags`"
                     : is_set   ? fmt::format("stop defining {0}, or add \"-U{0}\" to `host-flags`", macro)
                                : fmt::format("add {} = 1 to `defines`", macro),
                     trial == Trial::compiles};
}

}  // namespace cudapack
