// A macro, or its value, that does not suit the code which meets it.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

Diagnosis name_taken(const std::string& definer, const std::string& word, const std::string& user, std::string fix) {
    return {
        "macro-clash",
        fmt::format("{} makes `{}` a macro, and {} uses that name for something else", definer, word, normalized(user)),
        std::move(fix)};
}

}  // namespace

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
             find_word(error.lines[1], word) == std::string::npos ||
             (!macros[0].tail.starts_with('(') && error.around_caret().first.ends_with(word + "("))))
            return name_taken(
                macros[0].text(), word, used_at,
                contains(lines[0], "::" + word + "(") && macros[0].tail.starts_with('(')
                    ? fmt::format("if the macro is meant, write it without a namespace; if not, write "
                                  "#undef {} after the includes",
                                  word)
                : is_header_name(used_at) && !inquiry.is_foreign(macros[0].file)
                    ? fmt::format("rename the macro, or include {} before it is defined", file_name(used_at))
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
