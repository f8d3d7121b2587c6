// A call that no overload takes, by the compiler's notes on each, which show a template's instance as it is.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/call.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

struct Overload {
    std::string name;
    Strings parameters;
    CodePlace place;
    size_t misfit = 0;  ///< the argument that it does not take, from 1; 0 if their number is wrong
};

std::string last_word(const std::string& text) {
    const Strings words = split(without_template_arguments(text), ": *&");
    return words.empty() ? "" : words.back();
}

std::vector<Overload> overloads_in(const Message& error) {
    std::vector<Overload> all;
    for (const auto& line : error.lines) {
        const auto note = match_sign("^" + line, "^{file}({line}): note...function ...\"{spelling}\" does not match");
        if (!note) continue;
        const std::string spelling = note->at("spelling").substr(0, note->at("spelling").find(" [with "));
        size_t open = 0;
        for (int depth = 0; open < spelling.size() && (spelling[open] != '(' || depth > 0); ++open)
            depth += spelling[open] == '<' ? 1 : spelling[open] == '>' ? -1 : 0;
        if (open == spelling.size() || contains(spelling, "operator")) continue;
        const auto number = parse_integer(between(line, "argument #", " "));
        all.push_back({last_word(spelling.substr(0, open)),
                       split_arguments(enclosed(spelling.substr(open))),
                       {normalized(note->at("file")), static_cast<size_t>(parse_integer(note->at("line")).value_or(0))},
                       static_cast<size_t>(number.value_or(0))});
    }
    // The compiler writes those that copy and move.
    std::erase_if(all, [](const Overload& one) {
        return one.parameters.size() == 1 && one.parameters[0].ends_with('&') &&
               last_word(one.parameters[0]) == one.name;
    });
    // The one that takes the most of the arguments is the likeliest.
    std::ranges::stable_sort(all, std::greater(), &Overload::misfit);
    return all;
}

/// Those of the class's template arguments that make the parameter what it is, as `T=float *`.
Strings arguments_behind(const Message& error, const Overload& overload) {
    const auto declared = place_on_line(overload.place.file, overload.place.line, overload.name);
    const Strings parameters = declared ? split_arguments(enclosed(declared->tail)) : Strings();
    Strings arguments = split_arguments(between(error.text, "[with ", "]\""));
    std::erase_if(arguments, [&](const std::string& argument) {
        return overload.misfit > parameters.size() ||
               find_word(parameters[overload.misfit - 1], argument.substr(0, argument.find('='))) == std::string::npos;
    });
    return arguments;
}

/// nvcc also has these outside `std`, so a header that it takes may fail in a .cpp file.
bool is_in_cmath(const Inquiry& inquiry, const std::string& function) {
    const auto header = std::ranges::find(inquiry.read, "cmath", file_name);
    return header != inquiry.read.end() && !find_in({*header}, function, Mention::function).empty();
}

}  // namespace

Finding explain_hidden_overloads(Inquiry& inquiry, const Message& error) {
    if (inquiry.is_foreign(error.file) || !match_any(error.text, {"argument", "no matching function", "cannot convert",
                                                                  "invalid conversion", "no suitable"}))
        return std::nullopt;
    const std::string scope = scope_at(error.file, error.line);
    const std::string line = line_of(error.file, error.line);
    for (const auto& callee : callees_at_caret(error)) {
        if (!is_identifier(callee) || match_any(line, {"::" + callee, "." + callee, "->" + callee})) continue;
        for (const auto& place : find_in(inquiry.own_files_read(), callee, Mention::function)) {
            if (Diagnosis standard{
                    "overloads-hidden",
                    fmt::format("the call finds the `{0}` at {1}, and not std::{0}", callee, place.text()),
                    fmt::format("add `using std::{};` above it", callee)};
                inquiry.unit->language == Language::cxx && is_in_cmath(inquiry, callee) &&
                try_edits(inquiry, {with_word_replaced(error, callee, "std::" + callee)}, standard))
                return standard;
            const std::string inner = scope_at(place.file, place.line);
            Diagnosis diagnosis{"overloads-hidden",
                                fmt::format("{} declares `{}::{}`, which hides every `{}` outside `{}`", place.text(),
                                            inner, callee, callee, inner),
                                fmt::format("write ::{0}; or, in a namespace, add `using ::{0};`", callee)};
            if (!inner.empty() && scope.starts_with(inner) &&
                try_edits(inquiry, {with_word_replaced(error, callee, "::" + callee)}, diagnosis))
                return diagnosis;
        }
    }
    return std::nullopt;
}

Finding explain_no_overload(Inquiry& inquiry, const Message& error) {
    if (!contains(error.text, "matches the argument list") || !error.text.starts_with("no instance"))
        return std::nullopt;
    const Strings types = split_arguments(error.argument_types().value_or(""));
    const std::vector<Overload> overloads = overloads_in(error);
    const std::string use = own_use_of_library(inquiry, error);
    const std::string start = use.empty() ? "at " + error.place() : use + ", and in there";
    const std::string spelling(between(error.text, "\"", "\""));
    const std::string name = last_word(spelling.substr(0, spelling.find(" [with ")));
    if (!overloads.empty() && overloads[0].misfit > 0 &&
        overloads[0].misfit <= std::min(types.size(), overloads[0].parameters.size())) {
        const Overload& nearest = overloads[0];
        const Strings behind = arguments_behind(error, nearest);
        const std::string& wanted = nearest.parameters[nearest.misfit - 1];
        return Diagnosis{
            "does-not-fit",
            fmt::format("{}, argument {} of `{}` is `{}`, where {} takes `{}`{}", start, nearest.misfit, name,
                        types[nearest.misfit - 1], nearest.place.text(), wanted,
                        behind.empty() ? "" : ", since its class is made with " + listed(behind)),
            !use.empty() ? "change the types that are given to the library, so that those two agree"
            : behind.empty()
                ? "give a value of that type"
                : "give the class the template arguments that fit this value; or give a value of that type"};
    }
    if (!contains(error.text, "instance of constructor") || types.empty()) return std::nullopt;
    Strings forms;
    for (const auto& one : overloads) forms.push_back("(" + join(one.parameters, ", ") + ")");
    return Diagnosis{"does-not-fit",
                     fmt::format("{}, `{}` is made from ({}), and has no constructor for that{}", start, name,
                                 join(types, ", "), forms.empty() ? "" : "; it has " + listed(forms)),
                     !overloads.empty() && inquiry.is_others(overloads[0].place.file)
                         ? "give the arguments of one that it has; another version of its library may have taken these"
                         : "give it such a constructor, or give the arguments of one that it has"};
}

}  // namespace cudapack
