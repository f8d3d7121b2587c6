// Errors in code that only some settings reach, or only one of the compilers refuses.

#include <fmt/core.h>

#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

std::string way_to_pass(const std::string& assertion) {
    if (match_any(assertion, {"is_trivial", "is_pod", "is_standard_layout"}))
        return "give it a plain struct, with no constructor, destructor or assignment of its own; std::pair and "
               "std::tuple have those";
    if (contains(assertion, "is_same") && !contains(assertion, "||") && !contains(assertion, "!"))
        return "declare your values so that those two types are the same, or convert one of them first";
    return "choose arguments that pass it; if that instance is never run, keep it from being made with `if constexpr`";
}

}  // namespace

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
    for (const auto& [macro, header] : {std::pair{"CUDA_VERSION", "cuda.h"},
                                        {"CUDART_VERSION", "cuda_runtime_api.h"},
                                        {"THRUST_VERSION", "thrust/version.h"},
                                        {"CUB_VERSION", "cub/version.cuh"},
                                        {"CUDNN_MAJOR", "cudnn.h"},
                                        {"CUDNN_VERSION", "cudnn.h"}}) {
        const Trial trial = find_word(condition, macro) == std::string::npos
                                ? Trial::unknown
                                : inquiry.trials.run({.first_header = header});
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

Finding explain_declared_for_device_alone(Inquiry& inquiry, const Message& /*error*/) {
    std::vector<LineEdit> edits;
    for (const auto& file : inquiry.passes.only_host_failed() ? inquiry.own_files_read() : Strings()) {
        const std::string code = code_in(file);
        for (size_t at = 0; (at = find_word(code, "__CUDA_ARCH__", at)) != std::string::npos; ++at) {
            const size_t line = line_at(code, at);
            const std::string text = line_of(file, line);
            // Inside a function the test is right, and chooses what each side runs.
            if (match_any(text, {"#...ifdef", "#...ifndef", "#...defined"}) && !match_any(text, {"<", ">", "="}) &&
                !is_in_function(file, line))
                edits.push_back({file, line, with_word_replaced(text, "__CUDA_ARCH__", "__CUDACC__")});
        }
    }
    Diagnosis diagnosis{"host-against-device", "", "test __CUDACC__ there, which both passes have"};
    if (!try_edits(inquiry, edits, diagnosis) || !diagnosis.edit) return std::nullopt;
    diagnosis.cause = fmt::format(
        "{}:{} makes a declaration depend on __CUDA_ARCH__, and nvcc reads the whole file, kernels too, once more for "
        "the host without that macro",
        diagnosis.edit->file, diagnosis.edit->line);
    return diagnosis;
}

Finding explain_passes_disagree(Inquiry& inquiry, const Message& error) {
    for (const auto& file : error.file.ends_with(".stub.c") ? inquiry.own_files_read() : Strings()) {
        const std::string code = code_in(file);
        for (size_t at = 0; (at = find_word(code, "__CUDA_ARCH__", at)) != std::string::npos; ++at) {
            if (!is_in_function(file, line_at(code, at)))
                return Diagnosis{"host-against-device",
                                 fmt::format("the launch code that nvcc writes in a GPU's pass does not fit the "
                                             "host's, and {}:{} makes a declaration depend on __CUDA_ARCH__",
                                             file, line_at(code, at)),
                                 "give kernels and device variables the same types and template arguments in every "
                                 "pass; test __CUDA_ARCH__ only inside function bodies"};
        }
    }
    return std::nullopt;
}

Finding explain_ignored_attribute(Inquiry& inquiry, const Message& error) {
    if (!error.is_front_ends() || !contains(error.text, "(aka ")) return std::nullopt;
    const std::string alias = unqualified(std::string(between(error.text, "\"", "\"")));
    for (const auto& file : inquiry.own_files_read()) {
        for (const auto& line : split(code_if_it_has(file, "ext_vector_type"), "\n")) {
            if (contains(line, "ext_vector_type") && find_word(line, alias) != std::string::npos)
                return Diagnosis{
                    "attribute-of-clangs",
                    fmt::format(
                        "{} makes `{}` with Clang's ext_vector_type, which nvcc ignores, so it is one plain number",
                        file, alias),
                    "use CUDA's vector types, such as float4, or a struct"};
        }
    }
    return std::nullopt;
}

Finding explain_own_assertion(Inquiry& inquiry, const Message& error) {
    if (!match_any(error.text, {"static assertion failed", "static_assert failed"}) || inquiry.is_foreign(error.file))
        return std::nullopt;
    // A trait that cannot see a class's definition answers no.
    for (const auto& later : inquiry.errors) {
        if (Finding finding = explain_incomplete_type(inquiry, later)) return finding;
    }
    const std::string code = code_in(error.file);
    const size_t open = code.find('(', code.find("assert", start_of_line(code, error.line)));
    const Strings arguments = line_at(code, open) == error.line
                                  ? split_arguments(enclosed(code.substr(std::min(open, code.size()))))
                                  : Strings();
    const std::string condition = arguments.empty() ? "" : join(split(arguments[0], " \n"), " ");
    if (const auto instance = error.template_arguments()) {
        const std::string use = own_use_of_library(inquiry, error);
        return Diagnosis{
            "assertion-for-an-instance",
            fmt::format("{}{} {}, which fails for {}", use.empty() ? "" : use + "; ", error.place(),
                        condition.empty() ? "is the code's own check" : "requires `" + condition + "`", *instance),
            way_to_pass(condition)};
    }
    if (condition.empty()) return std::nullopt;
    const MacroFacts macros = macros_behind(inquiry, {error.file, error.line}, condition);
    return Diagnosis{
        "assertion-fails",
        fmt::format("{} requires `{}`, which does not hold in this build{}", error.place(), condition, macros.text),
        macros.fix.empty() ? "change the types or constants that it tests; if it was written for another platform "
                             "or version, correct it"
                           : macros.fix};
}

Finding explain_header_for_host_only(Inquiry& inquiry, const Message& error) {
    if (!error.is_front_ends() || inquiry.follows_edit || error.file == inquiry.action.source ||
        inquiry.is_toolkits(error.file))
        return std::nullopt;
    if (match_any(code_in(error.file), {"__device__", "__global__", "__CUDACC__"}) ||
        contains(error.whole(), "of " + inquiry.action.source))
        return std::nullopt;
    if (inquiry.trials.run_on_host(inquiry.owner.chain, error.file) != Trial::compiles) return std::nullopt;
    if (inquiry.trials.run_as_cuda(inquiry.owner.chain, error.file) != Trial::fails_alike) return std::nullopt;
    return Diagnosis{"front-end-refuses-header",
                     fmt::format("the host compiler takes {} by itself, and nvcc's own front end does not", error.file),
                     "include it only in .cpp files, or under #ifndef __CUDACC__; a newer toolkit or a newer version "
                     "of the header may also mend it"};
}

Finding explain_in_host_compilers_words(Inquiry& inquiry, const Message& error) {
    if (!error.is_front_ends() || inquiry.follows_edit || inquiry.is_foreign(error.file) ||
        error.text.starts_with("expected") || !unknown_name_in(error).empty())
        return std::nullopt;
    for (const auto& other : inquiry.trials.errors_as_plain_cxx(inquiry.owner.chain, inquiry.read)) {
        // It does not know the GPU's own functions.
        if (other.place() != error.place() || !unknown_name_in(other).empty()) continue;
        if (Finding finding = explain_rule_of_language(inquiry, other)) return finding;
        return Diagnosis{"not-valid-cxx",
                         fmt::format("{} is not valid C++ either; in the host compiler's words: {}", error.place(),
                                     other.text.substr(0, 300)),
                         ""};
    }
    return std::nullopt;
}

Finding explain_refused_by_nvcc_alone(Inquiry& inquiry, const Message& error) {
    // Otherwise the host compiler could pass only because it does not see the code that fails.
    const auto differs_for_nvcc = [](const auto& file) {
        return match_any(code_in(file), {"__CUDACC", "__CUDA_ARCH", "__NVCC__"}).has_value();
    };
    if (inquiry.unit->language != Language::cuda || inquiry.follows_edit || error.file.empty() ||
        inquiry.is_foreign(error.file) || !inquiry.was_read(error.file) ||
        match_sign(error.whole(), "__nv_...dl_wrapper_t") ||
        (error.is_front_ends() && match_any(line_of(error.file, error.line), {"<<<", ">>>"})) ||
        std::ranges::any_of(inquiry.own_files_read(), differs_for_nvcc) ||
        inquiry.trials.run_as_plain_cxx(inquiry.owner.chain, inquiry.read) != Trial::compiles)
        return std::nullopt;
    return Diagnosis{"refused-by-nvcc-alone",
                     fmt::format("the host compiler takes {} as it is written, and {}", error.file,
                                 error.is_front_ends() ? "nvcc's own front end refuses " + error.place()
                                                       : "nvcc rewrites it wrongly before it hands it on"),
                     "say the same more plainly there, with its types and constants written out; or move that code to "
                     "a .cpp file; a newer toolkit may also mend it"};
}

}  // namespace cudapack
