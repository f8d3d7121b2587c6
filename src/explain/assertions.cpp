// A static_assert outside the toolkit's and the system's headers.

#include <fmt/core.h>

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

}  // namespace cudapack
