// Errors inside a library's templates, which the project's own code has instantiated.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

struct Use {
    std::string place;
    std::string what;
};

/// The innermost step of an instantiation that lies in the project's own code.
std::optional<Use> own_use(const Inquiry& inquiry, const Message& error) {
    std::string entered;
    for (const auto& line : split(error.whole(), "\n")) {
        if (const auto gccs = match_any(line, {"instantiation of '{what}':", "required from '{what}'"}))
            entered = gccs->at("what");
        auto step = match_any("^" + line + "$",
                              {" of ...\"{what}\" at line {line} of {file}$", "^{file}:{line}:...required from"});
        if (!step || inquiry.is_others(step->at("file")) || step->at("file").ends_with(".stub.c")) continue;
        return Use{fmt::format("{}:{}", normalized(step->at("file")), step->at("line")),
                   step->contains("what") ? step->at("what") : entered};
    }
    return std::nullopt;
}

}  // namespace

std::string own_use_of_library(const Inquiry& inquiry, const Message& error) {
    const auto use = inquiry.unit != nullptr && inquiry.is_others(error.file) ? own_use(inquiry, error) : std::nullopt;
    if (!use) return {};
    constexpr size_t longest = 240;
    const std::string signature = use->what.substr(0, use->what.find(" [with "));
    const std::string name = contains(signature, "(") ? callee_at_end(signature.substr(0, signature.find('(') + 1))
                                                      : signature.substr(0, signature.find('<'));
    const std::string arguments(between(use->what + "$", "[with ", "]$"));
    return fmt::format(
        "{} uses `{}`{}", use->place, name.empty() ? signature : name,
        arguments.empty() ? "" : " with " + arguments.substr(0, longest) + (arguments.size() > longest ? "..." : ""));
}

Finding explain_inside_library(Inquiry& inquiry, const Message& error) {
    const std::string uses = own_use_of_library(inquiry, error);
    if (uses.empty()) return std::nullopt;
    // The first error may be only a check that a later one has made fail.
    for (const auto& later : inquiry.errors) {
        if (Finding finding = explain_redefinition(inquiry, later)) return finding;
    }
    const auto refused = [&](const std::string& why, const std::string& fix) {
        return Diagnosis{"refused-by-library", uses + why, fix};
    };
    const auto reason = match_any(error.text, {"failed with {reason}", "failed: {reason}"});
    if (match_any(error.text, {"static assertion failed", "static_assert failed"}))
        return refused(
            ", and the library's own check refuses that" + (reason ? ": " + reason->at("reason").substr(0, 300) : ""),
            "");
    if (const auto operation = match_any(error.text, {"no operator \"{name}\"", "no match for 'operator{name}'"}))
        return refused(", which needs operator" + operation->at("name") + " for those types",
                       "define that operator as const and __host__ __device__, or pass a functor that does its work");
    if (const auto type = match_any(error.text, {"incomplete type \"{name}\"", "incomplete type '{name}'"}))
        return refused(", which needs the definition of `" + type->at("name") + "`, and it is only declared there",
                       "define or include it before that line; for a member, define the class's constructor and "
                       "destructor where it is complete");
    if (const auto type = match_any(
            error.text, {"instance of constructor \"{name}\"", "no matching function for call to '{name}()'"}))
        return refused(
            ", which needs a constructor `" + type->at("name") + "` that the type lacks",
            "give it one for the arguments shown above; a container that is given only a size needs one without any");
    if (const std::string wanted = error.around_caret().second;
        match_any(error.text, {"class or namespace qualified name is required",
                               "name followed by \"::\" must be a class", "is not a class, struct, or union type"}) &&
        contains(wanted, "::"))
        return refused(fmt::format(", which needs `{}`, and so a class where it gets a plain type",
                                   wanted.substr(0, wanted.find_first_of(";, )"))),
                       "give the kind of type that the library's documentation asks for there, such as its pair, "
                       "iterator or functor");
    if (const auto iterator = match_any(error.text, {"iterator_traits<{type},", "iterator_traits<{type}>"}))
        return refused(
            ", which takes `" + iterator->at("type") + "` for an iterator, and it lacks an iterator's member types",
            "give it value_type, difference_type, pointer, reference and iterator_category; or check the order of the "
            "arguments");
    if (const auto call = match_any(error.text, {"invoke_of<{types}>\" has no", "invoke_result<{types}>\" has no",
                                                 "invoke_result<{types}>'"})) {
        Strings types = split_arguments(call->at("types"));
        const std::string functor = types.at(0);
        types.erase(types.begin());
        return refused(
            fmt::format(", which calls `{}` with ({}), and it does not take those", functor, join(types, ", ")),
            "pass values of the types that it takes, the first value too; or give its operator() a template "
            "parameter for each argument");
    }
    if (const std::string name = unknown_name_in(error); contains(name, "::"))
        return refused(", which needs a member that one of those types lacks: " + error.text.substr(0, 200),
                       has(Strings{"type", "value"}, unqualified(name)) && contains(error.text, "<")
                           ? ""
                           : "give the type that member, or pass a type that has it");
    if (match_any(error.text,
                  {"call of an object of a class type without", "no match for call to",
                   "operator()...matches the argument list", "cannot be called with the given argument list"}))
        return refused(", which calls the functor with other arguments than it takes",
                       "give its operator() one parameter for each argument shown above, as `const auto&` or with a "
                       "template parameter of its own");
    if (const std::string way = way_to_convert(error); !way.empty())
        return refused(
            ", in which two of those types must convert into each other, and do not: " + error.text.substr(0, 300),
            "give the input, the output, the first value and the functor one element type");
    if (Finding finding = explain_no_overload(inquiry, error)) return finding;
    return refused(", and the library's template does not compile for that", "");
}

}  // namespace cudapack
