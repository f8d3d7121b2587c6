// Members and variables that are not there.

#include <fmt/core.h>

#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

struct ClassBody {
    std::string place;
    std::string file;
    bool has_bases = false;
    Strings members;
};

/// The names that stand before a parameter list or at the end of a declarator.
Strings members_in(std::string_view body) {
    Strings members;
    for (size_t at = 0; at < body.size(); ++at) {
        if (!contains("(;=,[{", body.substr(at, 1))) continue;
        const std::string_view before = trim(body.substr(0, at));
        const std::string name(std::find_if_not(before.rbegin(), before.rend(), is_word_char).base(), before.end());
        if (is_identifier(name) && !name.starts_with('_') &&
            !has(Strings{"const", "override", "noexcept", "default", "delete", "operator", "final", "union", "struct"},
                 name))
            append_new(members, {name});
        if (body[at] == '(' || body[at] == '{') at += enclosed(body.substr(at)).size() + 1;
        if (at < body.size() && body[at] == '=') at = std::min(body.find(';', at), body.size());
    }
    return members;
}

/// Nothing if there are several, as there are of a template with specializations.
std::optional<ClassBody> body_of(const Inquiry& inquiry, const std::string& name) {
    std::vector<ClassBody> bodies;
    for (const auto& file : inquiry.read) {
        const std::string code = code_if_it_has(file, name);
        for (size_t at = 0; (at = find_word(code, name, at)) != std::string::npos; at += name.size()) {
            const size_t start = code.find_last_of(";{}>:,", at) + 1;
            const size_t end = code.find_first_of(";{()", at);
            const Strings words = words_of(code.substr(start, at - start));
            if (end == std::string::npos || code[end] != '{' ||
                !(has(words, "struct") || has(words, "class") || has(words, "enum")))
                continue;
            ClassBody body{fmt::format("{}:{}", file, line_at(code, at)), file,
                           contains(code.substr(at, end - at), ":"),
                           members_in(std::string(enclosed(code.substr(end))) + ";")};
            std::erase(body.members, name);
            bodies.push_back(std::move(body));
        }
    }
    return bodies.size() == 1 ? std::optional(bodies[0]) : std::nullopt;
}

/// Those of the last template that starts above the error.
Strings template_parameters_at(const Message& error) {
    const std::string code = code_in(error.file);
    const size_t at = code.rfind("template", start_of_line(code, error.line));
    Strings names;
    if (at == std::string::npos || contains(code.substr(at, start_of_line(code, error.line) - at), "\n}")) return names;
    for (const auto& parameter : split_arguments(enclosed(trim(code.substr(at + 8, 1000))))) {
        const Strings words = words_of(parameter.substr(0, parameter.find('=')));
        if (words.size() > 1) names.push_back("`" + words.back() + "`");
    }
    return names;
}

std::string other_macros_missing(const Inquiry& inquiry, const std::string& first) {
    Strings names;
    for (const auto& error : inquiry.errors) {
        const std::string name = unknown_name_in(error);
        if (name.size() > 2 && name != first && name == upper(name)) append_new(names, {name});
    }
    return names.empty() ? "" : ", and likewise " + listed(names, 12);
}

Finding in_dependent_base(const Inquiry& inquiry, const Message& error, const std::string& name) {
    if (scope_at(error.file, error.line).empty() || !contains(code_in(error.file), "template") ||
        find_in(inquiry.read, name, Mention::declaration).empty())
        return std::nullopt;
    Diagnosis diagnosis{"member-of-a-template-base",
                        fmt::format("`{}` is a member of a base that depends on the template's parameters, and a bare "
                                    "name is not looked up there",
                                    name),
                        "write this-> before it"};
    return try_edits(inquiry, {with_word_replaced(error, name, "this->" + name)}, diagnosis) && diagnosis.was_tried
               ? Finding(diagnosis)
               : std::nullopt;
}

}  // namespace

Diagnosis absent_variable(const Inquiry& inquiry, const Message& error, const std::string& name,
                          const std::string& lacks) {
    if (inquiry.unit->language != Language::cuda &&
        match_any(join(inquiry.unit->flags->nvcc, " ") + " ",
                  {"-D" + name + "=", "-D" + name + " ", "-D" + name + ","}))
        return {
            "misplaced-flag",
            fmt::format("`nvcc-flags` define {}, and {} goes to the host compiler alone", name, inquiry.action.source),
            "move each -D from there to `defines`"};
    const Strings conditions = conditions_at(error.file, error.line);
    const Strings parameters = template_parameters_at(error);
    const bool is_called = contains(line_of(error.file, error.line), name + "(");
    const std::string cause = lacks + (conditions.empty() ? ""
                                                          : "; its use is under `" + conditions.back() +
                                                                "`, which other builds may never compile");
    const Strings read = inquiry.own_files_read();
    const bool may_be_a_librarys = (name == upper(name) && read.size() > 1) ||
                                   std::ranges::any_of(read, [&](const auto& file) { return inquiry.is_others(file); });
    const std::string from_outside =
        name == upper(name) && !is_called
            ? "if the project's old build defined it with -D, add it to `defines`" + other_macros_missing(inquiry, name)
        : name.size() > 5 && may_be_a_librarys
            ? "if a library had it, build with the version that the code was written for"
            : "";
    if (parameters.empty() || is_called) return {"name-nowhere", cause, from_outside};
    return {
        "name-nowhere", cause + "; the template there has " + listed(parameters, 8),
        "if it is an old name of one of those, write the new one" + (from_outside.empty() ? "" : "; " + from_outside)};
}

Finding explain_unknown_member(Inquiry& inquiry, const Message& error) {
    const std::string name = unknown_name_in(error);
    const std::string word = unqualified(name);
    if (word == name || contains(line_of(error.file, error.line), word + "#") || inquiry.is_foreign(error.file) ||
        contains(error.text, "namespace") || name.starts_with("std::"))
        return std::nullopt;
    const std::string type = name.substr(0, name.rfind("::"));
    const auto alias = match_sign(error.text, "aka '{type}'");
    const std::string defined = unqualified(without_template_arguments(alias ? alias->at("type") : type));
    const auto body = body_of(inquiry, defined.substr(defined.rfind(' ') + 1));
    if (!body || has(body->members, word)) return std::nullopt;
    const std::string lacks = fmt::format("`{}`, as {} defines it, has no `{}`", type, body->place, word);
    for (const auto& near : word.size() > 3 ? near_matches(word, body->members, 1) : Strings()) {
        const std::vector<LineEdit> edits = {with_word_replaced(error, word, near),
                                             with_word_replaced(error, word, near + "()")};
        if (Diagnosis diagnosis{"near-name", fmt::format("{}, but it has `{}`", lacks, near),
                                "if that is what is meant, write it"};
            try_edits(inquiry, edits, diagnosis))
            return diagnosis;
    }
    Strings quoted;
    for (const auto& member : body->members) quoted.push_back("`" + member + "`");
    const std::string members =
        quoted.empty()
            ? ""
            : fmt::format("; {}it has {}", body->has_bases ? "besides its bases' members " : "", listed(quoted, 12));
    if (const auto instance = error.template_arguments(); instance && contains(*instance, type))
        return Diagnosis{"no-such-member",
                         fmt::format("the template is used with {}, and {}{}", *instance, lacks, members),
                         "use it with a type that has that member, or put that code under `if constexpr`"};
    return Diagnosis{
        "no-such-member", lacks + members,
        body->file == error.file
            ? "use one of those, or add the member"
            : "use what it has; or, if the code was written for another version of that header, build with that one"};
}

Finding explain_unknown_variable(Inquiry& inquiry, const Message& error) {
    const std::string name = unknown_name_in(error);
    if (name.empty() || inquiry.follows_edit || inquiry.is_foreign(error.file)) return std::nullopt;
    if (const std::string word = unqualified(name);
        word != name && contains(error.text, word) && !name.starts_with("std::"))
        return Diagnosis{
            "name-nowhere",
            fmt::format("nothing that {} includes declares `{}` in `{}`", inquiry.action.source, word,
                        name.substr(0, name.rfind("::"))),
            std::string(match_any(error.text, {"class \"", "struct \"", "member named", "has no field"})
                            ? ""
                            : "include the header that does; ") +
                "if a library had it, build with the version that the code was written for, or do without it"};
    if (!is_identifier(name) || contains(error.text, "has no member")) return std::nullopt;
    if (Finding finding = in_dependent_base(inquiry, error, name)) return finding;
    if (const auto place = variable_before(error.file, error.line - 1, name);
        place && !contains(place->head, "struct")) {
        const Strings here = conditions_at(error.file, error.line);
        for (const auto& condition : place->conditions) {
            if (!has(here, condition))
                return Diagnosis{"condition-not-met",
                                 fmt::format("`{}` is declared at {} only under `{}`, and {} uses it regardless", name,
                                             place->text(), condition, error.place()),
                                 "put its use under the same condition, or its declaration outside it"};
        }
        if (match_sign(line_of(place->file, place->line), "for...(..." + name + "...;"))
            return Diagnosis{
                "out-of-scope",
                fmt::format("`{}` counts the loop at {}, which has ended by {}", name, place->text(), error.place()),
                "move that line into the loop, or write it without the counter; outside the loop, the "
                "counter would have only its last value"};
        return Diagnosis{
            "out-of-scope",
            fmt::format("`{}` is declared at {}, in a block that has ended by {}", name, place->text(), error.place()),
            "declare it where both can see it, or pass it as a parameter"};
    }
    const std::string code = code_in(error.file);
    Strings words = words_of(code.substr(0, start_of_line(code, error.line + 1)));
    words.push_back(lower(name));
    std::erase_if(words, [&](const auto& word) { return word == name || word.size() + 1 < name.size(); });
    for (const auto& near : name.size() > 2 ? near_matches(name, words, 1) : Strings()) {
        if (Diagnosis diagnosis{"near-name", fmt::format("nothing declares `{}`, but there is `{}`", name, near),
                                "if that is what is meant, write it"};
            try_edits(inquiry, {with_word_replaced(error, name, near)}, diagnosis))
            return diagnosis;
    }
    const std::string scope = unqualified(scope_at(error.file, error.line));
    for (const auto& place : find_in({error.file}, scope, Mention::declaration)) {
        if (place.tail.starts_with(':') && place.line < error.line &&
            find_in({error.file}, name, Mention::declaration).empty())
            return Diagnosis{"no-such-member",
                             fmt::format("neither `{}` nor its base, in `{}`, has a member `{}`", scope,
                                         place.declaration(scope), name),
                             "if another version of the base had it, use what this one has in its place, or another "
                             "base; a new member of that name would not be the same"};
    }
    if (name.size() > 5 || !find_in(inquiry.own_files_read(), name, Mention::declaration).empty()) return std::nullopt;
    return absent_variable(
        inquiry, error, name,
        fmt::format("nothing in {}, or in the project's headers that it includes, declares `{}`", error.file, name));
}

}  // namespace cudapack
