// Code that was written for another version of a library.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/explain/knowledge.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

bool declares_template(const std::string& file, const std::string& name) {
    const std::string code = code_if_it_has(file, name);
    for (size_t at = 0; (at = find_word(code, name, at)) != std::string::npos; ++at) {
        const size_t start = code.find_last_of(";{}", at) + 1;
        if (contains(code.substr(start, at - start), "template")) return true;
    }
    return false;
}

/// Among the words of the files. A name that differs in a digit is another thing.
std::string nearest_name(const Strings& files, const std::string& word) {
    const auto digits = [](std::string text) {
        std::erase_if(text, [](char c) { return std::isdigit(static_cast<unsigned char>(c)) == 0; });
        return text;
    };
    Strings words;
    for (const auto& file : word.size() < 4 ? Strings() : files) {
        for (const auto& line : split(code_in(file), "\n")) {
            if (contains(lower(line), lower(word.substr(0, 3))) || contains(line, word.substr(word.size() - 4)))
                append(words, words_of(line));
        }
    }
    sort_unique(words);
    std::erase_if(words, [&](const auto& other) {
        return other == word || other.size() + 2 < word.size() || digits(other) != digits(word);
    });
    const Strings near = near_matches(word, words, 1);
    return near.empty() ? "" : near[0];
}

/// The declaration that a call of a toolkit's function meets, through the macro that picks its version.
std::optional<CodePlace> declaration_of(const Inquiry& inquiry, const std::string& function) {
    Strings files = inquiry.read;
    std::erase_if(files,
                  [&](const auto& file) { return !inquiry.is_toolkits(file) || contains(file, "device_runtime"); });
    std::ranges::stable_sort(files, {}, [](const auto& file) { return file.ends_with("/cuda_runtime.h"); });
    const auto found = find_in(files, function, Mention::declaration);
    if (found.empty()) return std::nullopt;
    if (!found[0].is_macro()) return found[0];
    for (const auto& word : words_of(found[0].tail)) {
        if (auto real = word.starts_with(function + "_v") ? declaration_of(inquiry, word) : std::nullopt) return real;
    }
    // Some are declared under the macro's own name.
    const std::string code = code_in(found[0].file);
    const size_t at = code.find("API " + function + "(");
    if (at == std::string::npos) return std::nullopt;
    return CodePlace{.file = found[0].file, .tail = "(" + std::string(between(code.substr(at), "(", ";"))};
}

}  // namespace

Finding explain_changed_call(Inquiry& inquiry, const Message& error) {
    const Strings signs = {"too few arguments",           "too many arguments",
                           "incompatible with parameter", "incompatible type for argument",
                           "invalid conversion",          "cannot convert",
                           "could not convert",           "no suitable constructor",
                           "no matching function",        "matches the argument list",
                           "makes pointer from integer"};
    if (!match_any(error.text, signs)) return std::nullopt;
    // The call may have begun some lines up.
    std::string statement = join(error.lines, " ");
    for (size_t line = error.line; line > 0 && line + 6 > error.line; --line) {
        const std::string text = line_of(error.file, line);
        if (line < error.line && text.find_first_of(";{}") != std::string::npos) break;
        statement += " " + text;
    }
    Finding uncertain;
    for (const auto& word : words_of(statement)) {
        const std::string changed = word.starts_with("cu") ? history_of(word).changed : "";
        // Nothing is known of the past of cuDNN and its kin.
        const bool miscounts = contains(error.text, "too few") || contains(error.text, "too many");
        const auto other = changed.empty() && miscounts && (word.starts_with("cu") || word.starts_with("n")) &&
                                   contains(statement, word + "(")
                               ? declaration_of(inquiry, word)
                               : std::nullopt;
        if (other && other->tail.starts_with('(') && !uncertain)
            uncertain = Diagnosis{
                "changed-call",
                fmt::format("{} declares {}{}", file_name(other->file), word, replace_all(other->tail, ";", "")),
                "call it in that form, or build with the version of that library that the code was written for"};
        if (changed.empty()) continue;
        const auto declared = declaration_of(inquiry, word);
        const std::string here = declared ? fmt::format("; in {} it is {}{}", inquiry.cuda_name(), word,
                                                        replace_all(declared->tail, ";", ""))
                                          : "";
        const bool is_older = parse_version(changed) > inquiry.toolkit().version;
        const auto advice = is_older ? std::nullopt : advice_on_name(word + "()");
        return Diagnosis{advice ? advice->kind : "changed-call",
                         fmt::format("CUDA {} changed the parameters of `{}`{}", changed, word, here),
                         (advice ? advice->fix : "call it in that form") +
                             fmt::format("; `#if {} >= {}0{}0` keeps both",
                                         word.starts_with("cuda") ? "CUDART_VERSION" : "CUDA_VERSION",
                                         parse_version(changed)[0], parse_version(changed)[1])};
    }
    return contains(error.text, "in function call") || contains(error.text, "to function") ? uncertain : std::nullopt;
}

Finding explain_member_template(Inquiry& inquiry, const Message& error) {
    if (!match_any(error.text, {"pointer to a bound function", "type name is not allowed", "expected an expression",
                                "expected primary-expression", "invalid operands...unresolved overloaded"}))
        return std::nullopt;
    const std::string line = line_of(error.file, error.line);
    for (const auto& word : words_of(line)) {
        if (!contains(line, "." + word + "<") && !contains(line, "->" + word + "<")) continue;
        const auto places = find_in(inquiry.read, word, Mention::declaration);
        if (places.empty()) continue;
        if (std::ranges::any_of(inquiry.read, [&](const auto& file) { return declares_template(file, word); }))
            return Diagnosis{
                "member-template",
                fmt::format("`{}` is a template, and a member of a type that depends on a template parameter", word),
                fmt::format("write `.template {}<`", word)};
        return Diagnosis{
            "not-in-this-version",
            fmt::format("`{}` is called as a template, and {} declares it as a plain function", word, places[0].text()),
            "build with the version of that header that the code was written for, or use what this one has"};
    }
    return std::nullopt;
}

Finding explain_name_nowhere(Inquiry& inquiry, const Message& error) {
    const std::string name = unknown_name_in(error);
    const std::string word = unqualified(name);
    // After an edit the author knows that already.
    if (inquiry.follows_edit || word.size() < 6 || !is_identifier(word)) return std::nullopt;
    Strings files = inquiry.surroundings.project_headers();
    append(files, inquiry.read);
    for (const auto& header : inquiry.surroundings.toolkit_headers(inquiry.toolkit())) {
        if (!match_any(header, {"/thrust/", "/cub/"})) files.push_back(header);
    }
    if (!find_in(files, word, Mention::declaration).empty()) return std::nullopt;
    if (const auto places = find_in(inquiry.owner.target.sources, word, Mention::definition);
        !places.empty() && places[0].file != inquiry.action.source)
        return Diagnosis{"not-declared-here",
                         fmt::format("{} defines `{}`, and no header declares it", places[0].text(), word),
                         "declare it in a header that both include"};
    const std::string lacks =
        contains(error.text, "member") && name != word
            ? fmt::format("`{}` has no `{}`", name.substr(0, name.rfind("::")), word)
            : "no header of the project, or of the libraries that it includes, declares `" + word + "`";
    if (const std::string near = nearest_name(inquiry.read, word); !near.empty()) {
        Diagnosis diagnosis{"near-name", fmt::format("{}, but there is `{}`", lacks, near),
                            fmt::format("if that is what {} means, write it", error.place())};
        if (try_edits(inquiry, {with_word_replaced(error, word, near)}, diagnosis) && diagnosis.was_tried)
            return diagnosis;
    }
    return absent_variable(inquiry, error, word, lacks);
}

Finding explain_name_of_library(Inquiry& inquiry, const Message& error) {
    const std::string name = unknown_name_in(error);
    const Strings parts = split(name.substr(0, name.find('<')), ":");
    // Inside a library's template, what lacks the name is more likely one of its arguments.
    if (parts.empty() || parts[0] == "std" || !own_use_of_library(inquiry, error).empty()) return std::nullopt;
    const std::string word = unqualified(name);
    // Without a scope, its library is the one whose names start alike, as cudnnX and NCCL_X do.
    const auto is_break = [&](char c) {
        return c == '_' || (std::isupper(static_cast<unsigned char>(c)) != 0) !=
                               (std::isupper(static_cast<unsigned char>(word[0])) != 0);
    };
    const std::string prefix(word.begin(), std::ranges::find_if(word, is_break));
    const bool has_scope = word != name;
    if (!is_identifier(word) || (!has_scope && !match_any("^" + lower(prefix) + "$", {"^cu", "^nv", "^npp", "^nccl$"})))
        return std::nullopt;
    const Strings folders = inquiry.library_folders();
    Strings own = inquiry.own_files_read();
    std::erase_if(own, [&](const auto& file) {
        return std::ranges::any_of(folders, [&](const auto& folder) { return is_within(file, folder); });
    });
    if (has_scope ? !find_in(own, parts[0], Mention::declaration).empty() : prefix == word) return std::nullopt;

    for (const auto& folder : folders) {
        Strings read = inquiry.read;
        std::erase_if(read, [&](const auto& file) { return !is_within(file, folder); });
        const auto has_library = [&](const std::string& file) {
            return has_scope ? contains(file, "/" + parts[0] + "/") ||
                                   !find_in({file}, parts[0], Mention::declaration).empty()
                             : lower(file_name(file)).starts_with(lower(prefix));
        };
        if (std::ranges::none_of(read, has_library)) continue;
        // A class is whole where it is defined, but a namespace may go on in a header that was not read.
        const bool is_member =
            match_any(error.text, {"class \"", "struct \"", "has no member named", "has no field"}).has_value();
        if (!is_member && !find_in(files_below(folder), word, Mention::declaration).empty()) return std::nullopt;
        std::erase_if(read, [&](const auto& file) { return is_member || !has_library(file); });
        if (prefix.starts_with("npp") && !find_in(read, word + "_Ctx", Mention::function).empty())
            return Diagnosis{"other-version-of-name",
                             fmt::format("NPP has dropped its global stream, and with it `{}`", word),
                             fmt::format("call {}_Ctx, whose last argument is an NppStreamContext that you fill from "
                                         "the stream and cudaGetDeviceProperties; or set cuda = \"<13\"",
                                         word)};
        const std::string near = nearest_name(read, word);
        const std::string library =
            inquiry.is_toolkits(folder) ? "the headers of " + inquiry.cuda_name() : "the headers in " + folder;
        return Diagnosis{"not-in-this-version",
                         fmt::format("{} have no `{}`: it is misspelt, or belongs to another version of that library",
                                     library, name),
                         "build with the version that the code was written for, or use what this one has" +
                             (near.empty() ? "" : "; the nearest name is `" + near + "`")};
    }
    return std::nullopt;
}

}  // namespace cudapack
