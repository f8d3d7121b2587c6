// Code that uses a declaration in a way that it does not allow.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/call.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

/// The function or template that the message names, with its scope; or else those that the source calls there.
Strings names_in_question(const Message& error) {
    const Strings signs = {"note:     '{name}'",
                           "candidate: '{name}'",
                           "overridden function \"{name}\"",
                           "virtual function \"{name}\"",
                           "function \"{name}\"",
                           "template \"{name}\"",
                           "constructor \"{name}\"",
                           "call to '{name}'",
                           "to function '{name}'",
                           "overriding virtual function '{name}'",
                           "'{name}' marked 'override'",
                           "no declaration matches '{name}'",
                           "for '{name}' does not match any template"};
    const bool is_in_notes =
        match_any(error.text, {"abstract", "does not override", "no matching function"}).has_value();
    if (const auto captures = match_any(is_in_notes ? join(error.lines, " ") : error.text, signs)) {
        const Strings words =
            split(without_template_arguments(captures->at("name").substr(0, captures->at("name").find_first_of("(["))),
                  " *&");
        // The class that fails to override is not the one that declares.
        if (!words.empty())
            return {contains(error.text, "does not override") ? unqualified(words.back()) : words.back()};
    }
    // Otherwise it is a result of another type, or a function that overrides nothing.
    const Strings callees = callees_at_caret(error);
    return match_any(error.text, {"argument", "parameter"}) ? Strings{callees.back()} : callees;
}

/// Nothing if a namesake could be taken for it.
std::optional<CodePlace> declaration_of_use(const Inquiry& inquiry, const Message& error, const Strings& name) {
    if (name.empty() || name[0] == "std") return std::nullopt;
    // A constructor has no type before it, and its class would be found instead.
    for (const auto& type : name.size() > 1 && name.back() == name[name.size() - 2]
                                ? find_in(inquiry.own_files_read(), name.back(), Mention::declaration)
                                : std::vector<CodePlace>()) {
        const std::string code = code_in(type.file);
        const size_t at = code.find(" " + name.back() + "(", start_of_line(code, type.line));
        if (at != std::string::npos && type.file != error.file)
            return place_on_line(type.file, line_at(code, at), name.back());
    }
    auto places = find_in(inquiry.read, name.back(), Mention::declaration);
    const auto is_standard = [](const CodePlace& place) { return contains(place.file, "/c++/"); };
    if (name.size() == 1 && std::ranges::any_of(places, is_standard) &&
        contains(error.lines[0] + line_of(error.file, error.line), "std::"))
        return std::nullopt;
    std::erase_if(places, [&](const CodePlace& place) {
        return contains(place.file, "device_runtime_api") || place.is_macro() || is_standard(place) ||
               (inquiry.is_foreign(place.file) && name.back().size() < 4) ||
               (place.text() == error.place() &&
                match_any(error.text, {"overrid", "specified type", "any template"})) ||
               (name.size() > 1 && !contains(lower(code_in(place.file)), lower(name[name.size() - 2])));
    });
    std::ranges::stable_sort(places, {}, [&](const auto& place) {
        return inquiry.is_foreign(place.file) ? 2 : place.file == error.file ? 1 : 0;
    });
    return places.empty() || places.size() > 3 ? std::nullopt : std::optional(places[0]);
}

/// Those that the compiler's notes point at.
std::vector<CodePlace> candidates_in(const Message& error, const std::string& name) {
    std::vector<CodePlace> places;
    for (const auto& line : error.lines) {
        const auto note = match_any("^" + line, {"^{file}({line}): note", "^{file}:{line}:...note: candidate"});
        const auto number = note ? parse_integer(note->at("line")) : std::nullopt;
        const auto place =
            number ? place_on_line(normalized(note->at("file")), static_cast<size_t>(*number), name) : std::nullopt;
        if (place && place->tail.starts_with('(') && place->text() != error.place()) places.push_back(*place);
    }
    return places;
}

/// Libraries have families of functions, as ExclusiveSum and ExclusiveScan, of which each takes other arguments.
Finding by_neighbour(const Inquiry& inquiry, const Message& error, const CodePlace& place,
                     const std::string& declared) {
    // In the toolkit's libraries, one letter tells the element types.
    const bool is_routine = match_any("^" + declared, {"^cublas", "^cusolver", "^cusparse", "^cufft"}).has_value();
    const std::string name = is_routine ? replace_all(declared, "_v2", "") : declared;
    if (name.size() < 6 || (!is_routine && Call(error, place, name).has_right_count())) return std::nullopt;
    Strings words = words_of(replace_all(code_in(place.file), is_routine ? "_v2" : "\n", " "));
    std::erase_if(words, [&](const auto& word) {
        return word == name || !word.starts_with(name.substr(0, name.size() * 2 / 3)) ||
               (is_routine && !word.ends_with(name.substr(name.size() - 3)));
    });
    const std::string line = line_of(error.file, error.line);
    for (const auto& near : find_word(line, name) == std::string::npos ? Strings() : near_matches(name, words, 2)) {
        Diagnosis diagnosis{"near-name",
                            fmt::format("`{}`, as {} declares it, does not take those arguments, but `{}` does", name,
                                        place.text(), near),
                            "if that is what is meant, write it"};
        if (try_edits(inquiry, {with_word_replaced(error, name, near)}, diagnosis)) return diagnosis;
    }
    return std::nullopt;
}

Misfit misfit_of(const Message& error, const CodePlace& place, const std::string& name) {
    if (match_any(error.text, {"declaration is incompatible", "no declaration matches", "does not override",
                               "marked 'override'", "matches the specified type", "does not match any template"}))
        return {"", "give it exactly those parameters, that result and that const"};
    if (match_any(error.text, {"exception"})) return {"", "give both the same noexcept"};
    if (contains(error.text, "instance of constructor") && !place.tail.starts_with('('))
        return {"none of its constructors takes those arguments", "give the arguments of one that it has, or add one"};
    if (const auto misfit = Call(error, place, name).misfit()) return *misfit;
    const std::string way = way_to_convert(error);
    const auto types = error.argument_types();
    return {types ? "the arguments are (" + *types + ")" : "", way};
}

std::string with_other_version(const Inquiry& inquiry, const Message& error, const CodePlace& declared,
                               const std::string& fix) {
    if (inquiry.is_toolkits(declared.file) && !contains(declared.file, "/cccl/")) return fix;
    if (inquiry.is_others(declared.file))
        return (fix.empty() ? "" : fix + "; or, ") +
               "if the code was written for another version of that library, build with that one";
    if (declared.file == error.file) return fix;
    return (fix.empty() ? "" : fix + "; ") +
           "if that header is a library's, the code may be written for another version of it";
}

}  // namespace

Finding explain_ill_fitting_use(Inquiry& inquiry, const Message& error) {
    const Strings signs = {"too few",
                           "too many",
                           "wrong number of template",
                           "incompatible with",
                           "no suitable",
                           "cannot be used to initialize",
                           "cannot be assigned to",
                           "cannot convert",
                           "could not convert",
                           "invalid conversion",
                           "no matching",
                           "matches the argument list",
                           "does not override",
                           "abstract",
                           "looser exception",
                           "return type is not identical",
                           "reference of type",
                           "could not be deduced",
                           "matches the specified type",
                           "no declaration matches",
                           "does not match any template",
                           "exception specifi"};
    if (error.file.empty() || inquiry.is_foreign(error.file) || !match_any(error.text, signs)) return std::nullopt;
    // The source does not show what a class template's parameters stand for.
    if (Finding finding = contains(error.text, " [with ") ? explain_no_overload(inquiry, error) : std::nullopt)
        return finding;
    for (const auto& name : names_in_question(error)) {
        const Strings parts = split(name, ":");
        auto candidates =
            parts.empty() || parts[0] == "std" ? std::vector<CodePlace>() : candidates_in(error, parts.back());
        std::erase_if(candidates, [](const CodePlace& place) { return contains(place.file, "/c++/"); });
        std::ranges::stable_sort(candidates, std::greater(),
                                 [&](const CodePlace& place) { return Call(error, place, parts.back()).likeness(); });
        const auto place = candidates.empty() ? declaration_of_use(inquiry, error, parts) : candidates[0];
        if (!place) continue;
        const std::string declared =
            fmt::format("`{}`, as {} declares it", place->declaration(parts.back()), place->text());
        for (const auto& later : inquiry.errors) {
            if (later.place() == place->text() && later.place() != error.place())
                return Diagnosis{"does-not-fit",
                                 fmt::format("{} cannot use {}, since that declaration itself fails: {}", error.place(),
                                             declared, later.text.substr(0, 200)),
                                 "write out the types of its result and parameters"};
        }
        if (contains(error.text, "abstract"))
            return Diagnosis{"does-not-fit", "the class does not override " + declared, "override it in that form"};
        if (Finding finding = by_neighbour(inquiry, error, *place, parts.back())) return finding;
        const auto [what, fix] = misfit_of(error, *place, parts.back());
        return Diagnosis{
            "does-not-fit",
            fmt::format("{} does not fit {}{}{}", error.place(), declared,
                        candidates.size() > 1 ? ", nor its other forms" : "", what.empty() ? "" : ": " + what),
            with_other_version(inquiry, error, *place, fix)};
    }
    return std::nullopt;
}

}  // namespace cudapack
