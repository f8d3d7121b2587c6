// A name that is declared or defined twice.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

/// The other declaration, if the message names it.
std::optional<CodePlace> other_place(const Message& error) {
    std::optional<Captures> said = match_any(error.text, {"at line {line} of {file})", "at line {line})"});
    for (size_t i = 1; !said && i < error.lines.size(); ++i)
        said = match_any(error.lines[i], {"{file}:{line}:...note: ...previous", "{file}:{line}:...note: old decl",
                                          "at line {line} of {file})"});
    if (!said) return std::nullopt;
    return CodePlace{.file = said->contains("file") ? normalized(said->at("file")) : error.file,
                     .line = static_cast<size_t>(parse_integer(said->at("line")).value_or(0))};
}

/// The overloads that a use could mean.
std::vector<CodePlace> rivals_in(const Message& error) {
    std::vector<CodePlace> places;
    for (const auto& line : error.lines) {
        const auto place = line.starts_with(' ') ? other_place({.file = error.file, .text = line}) : std::nullopt;
        if (place) places.push_back(*place);
    }
    return places;
}

std::string include_instead(const CodePlace& ahead, const CodePlace& defined) {
    return fmt::format("remove the declaration at {}, and include {} in its place", ahead.text(),
                       file_name(defined.file));
}

Diagnosis defined_by_library(const Inquiry& inquiry, const std::string& spelling, const CodePlace& own,
                             const CodePlace& theirs) {
    Strings conditions = conditions_at(theirs.file, theirs.line);
    if (!inquiry.is_toolkits(theirs.file)) {
        std::erase_if(conditions, [](const auto& condition) {
            return !match_any(condition, {"__cplusplus", "__cpp_"});
        });
        return {"system-defines-it",
                fmt::format("{} has `{}` itself{}, and so has {}", theirs.file, spelling,
                            conditions.empty() ? "" : " under `" + conditions.back() + "`", own.text()),
                std::string(spelling.ends_with("noexcept") ? "give your own the same noexcept; or " : "") +
                    "rename or remove your own, or put it in a namespace and name it in full" +
                    std::string(conditions.empty() ? "" : "; or keep it for where that condition does not hold")};
    }
    const std::string library = spelling.substr(0, spelling.find(':'));
    if (has(Strings{"thrust", "cub"}, library) && contains(line_of(own.file, own.line), "namespace"))
        return {"toolkit-defines-it",
                fmt::format("{} opens `{}` itself, and {} keeps its own inside an inline namespace, so there are two",
                            own.text(), spelling, inquiry.cuda_name()),
                fmt::format("write {0}_NAMESPACE_BEGIN and {0}_NAMESPACE_END for `namespace {1} {{` and its `}}`, "
                            "below an #include of that library; or use a namespace of your own",
                            upper(library), library)};
    const Strings guards = conditions_at(own.file, own.line);
    std::erase_if(conditions, [](const auto& condition) { return !contains(condition, "__CUDA_ARCH__"); });
    return {
        "toolkit-defines-it",
        fmt::format("{} has `{}` itself, in {}{}, and so has {}", inquiry.cuda_name(), spelling, file_name(theirs.file),
                    conditions.empty() ? "" : " under `" + conditions.back() + "`",
                    own.text() + (guards.empty() ? "" : ", under `" + guards.back() + "`, which holds here")),
        "remove your own, or give it another name or namespace; if older toolkits or GPUs need it, keep it for those "
        "alone, under a test of "
        "CUDART_VERSION or of `defined(__CUDA_ARCH__) && __CUDA_ARCH__ < N`"};
}

Finding declared_twice(const Message& error, const std::string& spelling, const CodePlace& later,
                       const CodePlace& earlier) {
    if (contains(error.text, "default argument")) return std::nullopt;
    const auto shown = [](const CodePlace& place) {
        return fmt::format("at {} as `{}`", place.text(), trim(line_of(place.file, place.line)).substr(0, 160));
    };
    const std::string both = fmt::format("{}, and {}", shown(earlier), shown(later));
    for (const CodePlace* ahead : {&earlier, &later}) {
        const CodePlace& other = ahead == &earlier ? later : earlier;
        const auto place =
            place_on_line(ahead->file, ahead->line,
                          words_of(spelling + " _").size() > 1 ? unqualified(split(spelling, " ").back()) : "");
        if (place && place->tail == ";" && match_any("^" + place->head + "$", {"^struct$", "^class$", "^enum$"}) &&
            match_any(line_of(other.file, other.line), {"using ", "typedef ", "template"}))
            return Diagnosis{"declarations-differ",
                             fmt::format("`{}` is declared ahead as a plain class, and is an alias or a template: {}",
                                         spelling, both),
                             include_instead(*ahead, other)};
    }
    if (!match_any(error.text, {"already been", "redefinition of", "multiple definition"}))
        return Diagnosis{"declarations-differ", fmt::format("`{}` is declared {}", spelling, both),
                         "if they are one thing, give both the same form, or keep only one; if not, rename one"};
    const auto side = [](const CodePlace& place) {
        const std::string line = lower(line_of(place.file, place.line));
        return contains(line.substr(0, line.find('(')), "device") && !contains(line.substr(0, line.find('(')), "host");
    };
    if (contains(error.text, "function") && side(earlier) != side(later) && earlier.file == later.file)
        return Diagnosis{
            "defined-twice",
            fmt::format("`{}` is defined {}; unlike Clang, nvcc does not overload on __host__ and __device__", spelling,
                        both),
            "write one __host__ __device__ function, with #ifdef __CUDA_ARCH__ in its body"};
    if (contains(spelling, "<") && earlier.file == later.file &&
        line_of(earlier.file, earlier.line) != line_of(later.file, later.line))
        return Diagnosis{
            "defined-twice",
            fmt::format(
                "`{}` is defined {}; two names may stand for one type, as uint64_t and size_t do for unsigned long",
                spelling, both),
            "remove one of the two"};
    return Diagnosis{"defined-twice",
                     fmt::format("`{}` is defined {}{}", spelling, both,
                                 earlier.file == later.file ? "" : ", and one source includes both"),
                     earlier.file == later.file ? "rename one, or remove it"
                     : contains(spelling, "<")  ? "remove your own, or keep it for the versions that lack the other"
                                                : "rename one, or include only one of the two"};
}

/// A library may keep its classes in an inline namespace, which a declaration by hand does not open.
Finding declared_ahead_elsewhere(const Inquiry& inquiry, const std::string& name,
                                 const std::vector<CodePlace>& places) {
    const auto ahead = std::ranges::find_if(places, [](const CodePlace& place) {
        return place.tail == ";" && match_any(place.head + "$", {"class$", "struct$"});
    });
    for (const auto& place :
         ahead == places.end() ? std::vector<CodePlace>() : find_in(inquiry.read, name, Mention::declaration)) {
        if (place.tail != ";" && file_name(place.file) != file_name(ahead->file) &&
            match_any(place.head + "$", {"class$", "struct$"}))
            return Diagnosis{"declarations-differ",
                             fmt::format("{} declares `{}` ahead, and {} defines it in another namespace, perhaps an "
                                         "inline one, so there are two",
                                         ahead->text(), name, place.text()),
                             include_instead(*ahead, place)};
    }
    return std::nullopt;
}

/// A macro that redirects calls also renames the declarations that are read after it.
Finding renamed_to(const Inquiry& inquiry, const std::string& name) {
    for (const auto& file : inquiry.own_files_read()) {
        for (const auto& macro : macros_standing_for(file, name)) {
            if (!find_in(inquiry.read, macro, Mention::function).empty())
                return Diagnosis{
                    "macro-clash",
                    fmt::format("a macro in {0} turns `{1}` into `{2}`, in the declaration of `{1}` too, so "
                                "there are two of `{2}`",
                                file, macro, name),
                    "define that macro after all the includes"};
        }
    }
    return std::nullopt;
}

/// As cuda.h turns a function's name into that of its newest version.
Finding renamed_by_library(Inquiry& inquiry, const std::string& name, const std::vector<CodePlace>& places) {
    for (const auto& place : places) {
        const auto macro = macro_that_brings(inquiry, {.file = place.file, .line = place.line}, name);
        if (macro && inquiry.is_others(macro->place.file) && name.starts_with(macro->name))
            return Diagnosis{"macro-clash",
                             fmt::format("{} turns `{}` into `{}`, so {} defines that too", macro->place.text(),
                                         macro->name, name, place.text()),
                             fmt::format("write #undef {} after the includes", macro->name)};
    }
    return std::nullopt;
}

}  // namespace

Finding explain_own_operator(Inquiry& inquiry, const Message& error) {
    const auto said = match_sign(error.text, R"(more than one operator "{name}")");
    std::optional<CodePlace> own;
    std::optional<CodePlace> theirs;
    for (const auto& place : said ? rivals_in(error) : std::vector<CodePlace>())
        (inquiry.is_toolkits(place.file) ? theirs : own) = place;
    if (!own || !theirs) return std::nullopt;
    const std::string operands(between(error.whole() + "\n", "operand types are", "\n"));
    const std::string type = contains(operands, "bfloat16") ? "BFLOAT16" : "HALF";
    const std::string macro =
        fmt::format("__CUDA_NO_{}{}_OPERATORS__", type, match_any(operands, {"half2", "162"}) ? "2" : "");
    Diagnosis diagnosis = defined_by_library(inquiry, "operator" + said->at("name"), *own, *theirs);
    if (inquiry.trials.run({.host_flags = {"-D" + macro}}) == Trial::compiles)
        diagnosis.fix += fmt::format("; or, to use only your own, add {} = 1 to `defines`", macro);
    return diagnosis;
}

Finding explain_redefinition(Inquiry& inquiry, const Message& error) {
    const Strings redefined = {"has already been defined",
                               "has already been declared",
                               "redefinition of",
                               "invalid redeclaration",
                               "conflicting declaration",
                               "conflicting types for",
                               "declaration is incompatible with",
                               "redeclared as different",
                               "cannot overload functions distinguished",
                               "ambiguating new declaration",
                               "conflicts with a previous",
                               "multiple definition of",
                               "redeclaration of",
                               "cannot be overloaded with",
                               "using typedef-name",
                               "has a different exception specifier"};
    const bool is_use =
        match_any(error.text, {"is ambiguous", "more than one instance of overloaded", "more than one operator"})
            .has_value();
    const auto quoted =
        match_any(contains(error.text, "return type alone") ? "'" + error.word_at_caret() + "'" : error.text,
                  {"\"{name}\"", "'{name}'"});
    if (!quoted || (!is_use && !match_any(error.text, redefined)) || contains(error.text, "linkage") ||
        contains(line_of(error.file, error.line), "extern __shared__"))
        return std::nullopt;
    const std::string& spelling = quoted->at("name");
    const Strings words = words_of(spelling.substr(0, spelling.find_first_of("(<")));
    const std::string name = words.empty() || contains(spelling, "operator") || contains(error.text, "one operator")
                                 ? "operator"
                                 : words.back();
    if (Finding finding = is_use ? std::nullopt : renamed_to(inquiry, name)) return finding;

    std::vector<CodePlace> places = is_use ? find_in(inquiry.own_files_read(), name, Mention::declaration)
                                           : std::vector<CodePlace>{{error.file, error.line}};
    std::erase_if(
        places, [](const CodePlace& place) { return place.head.starts_with("using ") && place.head.ends_with("::"); });
    if (places.empty()) return std::nullopt;
    if (Finding finding = is_use ? declared_ahead_elsewhere(inquiry, name, places) : std::nullopt) return finding;
    places.resize(1);
    auto other = other_place(error);
    // Of the overloads that a call could mean, the project's may be listed first.
    for (const auto& rival : is_use ? rivals_in(error) : std::vector<CodePlace>()) {
        if (other && !inquiry.is_foreign(other->file) && inquiry.is_foreign(rival.file)) other = rival;
    }
    if (!other && !is_use) other = variable_before(error.file, error.line - 1, name);
    if (other && (!is_use || inquiry.is_foreign(other->file))) {
        places.push_back(*other);
    } else if (!other || !is_use) {
        Strings others = inquiry.read;
        std::erase_if(others, [&](const auto& file) {
            return file == places[0].file || (spelling.starts_with("thrust::") && !contains(file, "/thrust/")) ||
                   (inquiry.is_foreign(file) && !inquiry.is_toolkits(file) && !is_use);
        });
        for (auto& place : find_in(others, name, Mention::declaration)) {
            // What is indented is another function's variable.
            if (is_use || place.tail.starts_with('(') || !line_of(place.file, place.line).starts_with(' '))
                places.push_back(std::move(place));
        }
        for (const auto& place : is_use || places.size() > 1 ? std::vector<CodePlace>()
                                                             : find_in({error.file}, name, Mention::declaration)) {
            if (place.line < error.line) places.push_back(place);
        }
    }
    const CodePlace& first = places[0];
    if (!is_use && (places.size() == 1 || places[1].text() == first.text()) && first.file != inquiry.action.source &&
        !contains(code_in(first.file), "#pragma once") && conditions_at(first.file, first.line, true).empty())
        return Diagnosis{"no-include-guard", first.file + " is included twice, and has no guard",
                         "start it with #pragma once"};
    if (places.size() == 1) return std::nullopt;
    const CodePlace& second = places[1];
    if (first.file != second.file && file_name(first.file) == file_name(second.file))
        return Diagnosis{
            "two-copies", fmt::format("two versions of one header are included: {} and {}", first.file, second.file),
            "include only one of them; that of the toolkit or the system cannot be left out if its own headers use it"};
    if (!is_use && !inquiry.is_foreign(first.file) && !inquiry.is_foreign(second.file)) {
        if (Finding finding = renamed_by_library(inquiry, name, {first, second})) return finding;
        return declared_twice(error, spelling, first, second);
    }
    if (inquiry.is_foreign(first.file) == inquiry.is_foreign(second.file)) return std::nullopt;
    Diagnosis diagnosis = inquiry.is_foreign(first.file) ? defined_by_library(inquiry, spelling, second, first)
                                                         : defined_by_library(inquiry, spelling, first, second);
    if (contains(error.text, "of C function"))
        diagnosis.fix += "; if yours is to replace it, give it the same parameters";
    return diagnosis;
}

}  // namespace cudapack
