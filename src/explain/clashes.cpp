// The source means one thing by a name, and a header another.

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
                             fmt::format("remove the declaration at {}, and include {} in its place", ahead->text(),
                                         file_name(other.file))};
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
        if (place.tail != ";" && match_any(place.head + "$", {"class$", "struct$"}))
            return Diagnosis{"declarations-differ",
                             fmt::format("{} declares `{}` ahead, and {} defines it in another namespace, perhaps an "
                                         "inline one, so there are two",
                                         ahead->text(), name, place.text()),
                             fmt::format("remove the declaration at {}, and include {} in its place", ahead->text(),
                                         file_name(place.file))};
    }
    return std::nullopt;
}

/// A macro that redirects calls also renames the declarations that are read after it.
Finding renamed_to(const Inquiry& inquiry, const std::string& name) {
    for (const auto& file : inquiry.own_files_read()) {
        for (const auto& line : split(code_if_it_has(file, name), "\n")) {
            const Strings words = split(line, "# \t\r");
            if (words.size() == 3 && words[0] == "define" && words[2] == name &&
                !find_in(inquiry.read, words[1], Mention::function).empty())
                return Diagnosis{
                    "macro-clash",
                    fmt::format("a macro in {0} turns `{1}` into `{2}`, in the declaration of `{1}` too, so "
                                "there are two of `{2}`",
                                file, words[1], name),
                    "define that macro after all the includes"};
        }
    }
    return std::nullopt;
}

Diagnosis name_taken(const std::string& definer, const std::string& word, const std::string& user, std::string fix) {
    return {
        "macro-clash",
        fmt::format("{} makes `{}` a macro, and {} uses that name for something else", definer, word, normalized(user)),
        std::move(fix)};
}

}  // namespace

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
    for (size_t i = 1; is_use && other && !inquiry.is_foreign(other->file) && i < error.lines.size(); ++i) {
        const auto next = other_place({.file = error.file, .text = error.lines[i]});
        if (next && inquiry.is_foreign(next->file)) other = next;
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
    if (!is_use && !inquiry.is_foreign(first.file) && !inquiry.is_foreign(second.file))
        return declared_twice(error, spelling, first, second);
    if (inquiry.is_foreign(first.file) == inquiry.is_foreign(second.file)) return std::nullopt;
    return inquiry.is_foreign(first.file) ? defined_by_library(inquiry, spelling, second, first)
                                          : defined_by_library(inquiry, spelling, first, second);
}

Finding explain_macro_clash(Inquiry& inquiry, const Message& error) {
    if (contains(error.lines[0], "#error")) return std::nullopt;
    const bool in_header = inquiry.is_foreign(error.file);
    const bool is_syntax = error.text.starts_with("expected") || contains(error.text, "macro \"") ||
                           contains(error.text, "invalid combination") || error.text.starts_with("invalid digit");
    Strings lines = {line_of(error.file, error.line)};
    // GCC puts the error at the macro, and the place of its use in a note.
    std::string used_at = error.file;
    for (const auto& note : error.lines) {
        const auto captures = match_sign(note, "{file}:{line}:...note: in expansion of macro '{name}'");
        if (!captures) continue;
        lines = {captures->at("name")};
        used_at = captures->at("file");
    }
    const bool is_used_in_header = used_at == error.file ? in_header : inquiry.is_foreign(used_at);
    for (const auto& word : words_of(lines[0].substr(0, lines[0].find("//")))) {
        if (word.starts_with("__") || (!is_used_in_header && !is_syntax)) continue;
        const Strings& defines = inquiry.unit->flags->defines;
        if (std::ranges::any_of(defines, [&](const auto& define) { return define.starts_with(word + "="); }) &&
            (is_syntax || inquiry.trials.run({.host_flags = {"-U" + word}}) != Trial::fails_alike) && is_used_in_header)
            return name_taken("`defines`", word, used_at, "give the macro another name");
        Strings files = inquiry.read;
        std::erase_if(files, [&](const auto& file) {
            return is_used_in_header
                       ? inquiry.is_foreign(file)
                       : file == used_at || (!inquiry.is_foreign(file) && contains(error.text, "macro \""));
        });
        auto macros = find_in(files, word, Mention::macro, 4);
        std::erase_if(macros, [&](const CodePlace& place) {
            return !place.conditions.empty() && inquiry.preprocessed().leaves_out(place.file, place.line);
        });
        if (macros.empty()) continue;
        if (is_used_in_header) {
            Strings headers = inquiry.read;
            std::erase_if(headers, [&](const auto& file) { return !inquiry.is_foreign(file); });
            // A macro that the headers test or define is meant to be set.
            if (!find_in(headers, word, Mention::macro).empty() && !is_syntax) continue;
            return name_taken(
                macros[0].text(), word, used_at,
                "rename the macro or make it a constant or a function; or define it after all the includes");
        }
        // The line must be declaring the name, and not using the macro.
        if (match_any(error.text, {"expected an identifier", "expected identifier", "expected unqualified-id",
                                   "before numeric constant", "expected a \")\"", "macro \"" + word + "\""}) &&
            (!macros[0].tail.starts_with('(') || contains(error.text, word) || contains(error.text, "identifier")) &&
            (error.lines.size() < 2 || used_at != error.file || contains(error.text, word) ||
             find_word(error.lines[1], word) == std::string::npos))
            return name_taken(macros[0].text(), word, used_at,
                              contains(lines[0], "::" + word + "(") && macros[0].tail.starts_with('(')
                                  ? fmt::format("if the macro is meant, write it without a namespace; if not, write "
                                                "#undef {} after the includes",
                                                word)
                                  : fmt::format("use another name there, or write #undef {} after the includes", word));
    }
    return std::nullopt;
}

Finding explain_define_value(Inquiry& inquiry, const Message& error) {
    const bool is_in_value = error.lines[0].starts_with("<command-line>");
    Strings words = words_of(line_of(error.file, error.line));
    for (const auto& note : is_in_value ? error.lines : Strings()) {
        if (const auto used = match_sign(note, "in expansion of macro '{name}'")) words.push_back(used->at("name"));
    }
    // The line may have it through one of the project's macros.
    for (const auto& word : inquiry.follows_edit || inquiry.is_foreign(error.file) ? Strings() : Strings(words)) {
        for (const auto& macro :
             find_in(word == upper(word) ? inquiry.own_files_read() : Strings(), word, Mention::macro))
            append_new(words, words_of(macro.tail));
    }
    for (const auto& flag : inquiry.macro_flags()) {
        const auto define = match_sign("^" + flag, "^-D{name}={value}");
        if (!define) continue;
        const std::string& name = define->at("name");
        const std::string& value = define->at("value");
        // A header's own macros may paste the name, and then no line shows it.
        const auto mentions = [&](const auto& file) {
            return inquiry.is_foreign(file) && find_word(code_in(file), name) != std::string::npos;
        };
        if (inquiry.is_foreign(error.file) && error.text.starts_with("expected") && !name.starts_with('_') &&
            std::ranges::any_of(inquiry.read, mentions) &&
            inquiry.trials.run({.dropped = {{flag}}}) != Trial::fails_alike && inquiry.trials.has_time())
            return Diagnosis{
                "macro-clash",
                fmt::format("`defines` makes `{}` a macro, and the headers around {} use that name", name, error.file),
                "give the macro another name"};
        if (!has(words, name)) continue;
        if (has_placeholder(value) && !value.starts_with('"'))
            return Diagnosis{
                "not-expanded",
                fmt::format("`{}` becomes {}, which is written for another build tool to fill in", name, value),
                "give it the value that this stands for"};
        if (contains(value, ";") && !value.starts_with('"') && !value.ends_with(';'))
            return Diagnosis{"define-value",
                             fmt::format("`{}` becomes {}, which is a whole list in CMake's form", name, value),
                             "give each macro an entry of its own in `defines`"};
        const auto helps_as = [&](const std::string& text) {
            return !inquiry.follows_edit && helps(inquiry.trials.run_edited(inquiry.read, name, text));
        };
        if (value.empty() && helps_as("1"))
            return Diagnosis{"define-value",
                             fmt::format("`{}` is defined as nothing, and {} needs a value", name, error.place()),
                             "give it one in `defines`"};
        // As the name of an extension is, when a version or a package's name goes into it.
        if (const std::string plain = to_identifier(value);
            plain != value && is_identifier(value.substr(0, 1)) && value.find_first_of("+-.") != std::string::npos &&
            inquiry.trials.run({.host_flags = {"-U" + name, fmt::format("-D{}={}", name, plain)}}) == Trial::compiles)
            return Diagnosis{
                "define-value",
                fmt::format("`{}` becomes {}, where a name of letters, digits and _ is needed", name, value),
                fmt::format(R"(write {} = "{}" in `defines`)", name, plain), true};
        if (match_any(error.text, {"expected an identifier", "expected identifier", "expected unqualified-id",
                                   "before numeric constant"}))
            return name_taken("`defines`", name, error.file, "give the macro another name");
        if (!value.empty() && !parse_integer(value) && !value.starts_with('"') &&
            (is_in_value || helps_as("\"" + value + "\"")))
            return Diagnosis{"define-value", fmt::format("`{}` becomes {}, without quotes", name, value),
                             fmt::format(R"(if it is text, write {} = '"{}"' in `defines`)", name, value)};
    }
    return std::nullopt;
}

}  // namespace cudapack
