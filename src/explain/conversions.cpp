// A value of one type where another is needed.

#include <fmt/core.h>

#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

std::optional<Captures> types_in(const Message& error) {
    const Strings signs = {R"(value of type "{from}"...entity of type "{to}")",
                           R"(argument of type "{from}"...parameter of type "{to}")",
                           R"(reference of type "{to}"...value of type "{from}")",
                           R"(no suitable...from "{from}"... to "{to}")",
                           "cannot convert '{from}'... to '{to}'",
                           "conversion from '{from}'... to ...'{to}'",
                           "could not convert '...' from '{from}'... to '{to}'",
                           "reference of type '{to}'...type '{from}'",
                           "cannot initialize a ... of type '{to}'...value of type '{from}'"};
    if (auto types = match_any(error.text, signs)) return types;
    const bool assigns = match_any(error.text, {"no operator \"=\"", "no match for 'operator='"}).has_value();
    return assigns
               ? match_any(join(error.lines, "$"), {"types are: {to} = {from}$", "types are '{to}'... and '{from}'"})
               : std::nullopt;
}

std::string bare(const std::string& type) {
    return replace_all(replace_all(with_word_replaced(type, "const", ""), " ", ""), "&", "");
}

bool is_braced_list(const std::string& type) { return contains(type, "brace-enclosed") || type == "{...}"; }

bool is_number(const std::string& type) {
    const Strings words = words_of(type);
    return !contains(type, "*") && !contains(type, "<") && std::ranges::any_of(words, [](const auto& word) {
        return has(Strings{"int", "long", "short", "char", "unsigned", "float", "double", "bool", "size_t"}, word) ||
               matches_glob("*int[0-9]*_t", word);
    });
}

/// As float4 or uchar2.
bool is_vector_type(const std::string& type) {
    const size_t start = type.starts_with('u') ? 1 : 0;
    return matches_glob("*[1-4]", type) && is_number(type.substr(start, type.size() - start - 1));
}

Finding by_explicit_constructor(const Inquiry& inquiry, const Message& error, const Captures& types) {
    std::string line = line_of(error.file, error.line);
    const size_t brace = line.find('{', error.around_caret().first.rfind('{'));
    if (!is_braced_list(types.at("from")) || brace == std::string::npos) return std::nullopt;
    Diagnosis diagnosis{
        "explicit-constructor",
        fmt::format("the constructor of `{}` is explicit, so braces alone do not call it", types.at("to")),
        "write the type before them"};
    line.insert(brace, types.at("to"));
    return try_edits(inquiry, {{error.file, error.line, line}}, diagnosis) ? Finding(diagnosis) : std::nullopt;
}

Finding by_two_conversions(const Inquiry& inquiry, const Message& error, const Captures& types) {
    const Strings from = words_of(without_template_arguments(bare(types.at("from"))));
    if (from.empty() || !contains(error.text, "user-defined conversion")) return std::nullopt;
    for (const auto& place : find_in(inquiry.own_files_read(), from.back(), Mention::declaration)) {
        const std::string code = code_in(place.file);
        const size_t open = std::min(code.find('{', start_of_line(code, place.line)), code.size());
        const std::string first_step(between(enclosed(code.substr(open)), "operator ", "("));
        if (is_number(first_step))
            return Diagnosis{"two-conversions",
                             fmt::format("`{}` becomes `{}`, but C++ makes only one conversion of a class's by itself, "
                                         "and {} needs a second, to `{}`",
                                         from.back(), first_step, error.place(), types.at("to")),
                             fmt::format("write the first, as static_cast<{}>", first_step)};
    }
    return std::nullopt;
}

}  // namespace

std::string without_aliases(const Inquiry& inquiry, std::string types) {
    constexpr size_t most_words = 20;
    const Strings files = inquiry.own_files_read();
    Strings words = words_of(types);
    for (size_t i = 0; i < std::min(most_words, words.size()); ++i) {
        const std::string word = words[i];
        const auto places = find_in(files, word, Mention::declaration, 2);
        const std::string text = places.size() == 1 ? "^" + places[0].declaration(word) + "$" : "";
        const auto alias = match_any(text, {"^using " + word + " = {type}$", "^typedef {type} " + word + "$"});
        if (!alias || contains(types, "::" + word)) continue;
        types = with_word_replaced(types, word, alias->at("type"));
        append_new(words, words_of(alias->at("type")));
    }
    return types;
}

std::string way_to_convert(const Message& error) {
    const auto types = types_in(error);
    if (!types) return {};
    const std::string& to = types->at("to");
    const std::string from = bare(types->at("from"));
    const std::string wanted = bare(to);
    if (contains(from, "nullptr_t") && !contains(wanted, "*")) return "write 0 or {}, since `" + to + "` is no pointer";
    if (contains(from, "(*)") || contains(from, "::*)"))
        return "give it a static or free function whose parameters and result are exactly those, and cast inside it";
    if (is_braced_list(from)) return {};
    if (contains(from, "lambda"))
        return "only a lambda that captures nothing is a function pointer; pass what it captures as an argument";
    if (from.ends_with(']') && wanted.ends_with(']'))
        return "make the array large enough; a text needs one more for its closing 0";
    if (from == wanted + "*") return "write * before the pointer, to give what it points to";
    if (from + "*" == wanted) return "write & before the variable, to give its address";
    if (from == wanted) return to.ends_with('&') ? "make the reference const, or bind it to a copy" : "";
    if (contains(from, "optional<")) return "take the value out, with .value() or .value_or()";
    if (match_any(from, {"unique_ptr<", "shared_ptr<"}) && wanted.ends_with('*')) return "pass its .get()";
    if (contains(from, "string_view") && contains(wanted, "string")) return "make a std::string of it";
    if (contains(from, "string") && wanted == "char*") return "pass its .c_str() or .data()";
    if (match_any(from, {"vector<", "array<", "span<"}) && wanted.ends_with('*')) return "pass its .data()";
    if (from.ends_with('*') && wanted == "void*" && !contains(to, "const") && types->at("from").starts_with("const "))
        return "that would drop its const; if nothing is written through it, cast it with (void*)";
    if (from.ends_with("**") && wanted == "void**") return "cast it, with reinterpret_cast<void**>";
    if (from.ends_with('*') && wanted.ends_with('*') &&
        match_any(error.text,
                  {"float...double", "double...float", "int...long", "long...int", "int...double", "int...float"}))
        return "their elements differ, so no cast would do: use one element type on both sides, or the function's form "
               "for the other";
    if (from.ends_with('*') && wanted.ends_with('*'))
        return fmt::format(
            "use one type on both sides; if the memory really holds the other, write reinterpret_cast<{}>", to);
    if (from.ends_with('*') && is_number(to))
        return "index the pointer, or keep it as one; as a number it is a uintptr_t";
    if (is_number(types->at("from")) && wanted.ends_with('*'))
        return "give a pointer, or nullptr; an address that is kept as a number needs reinterpret_cast";
    if (match_any(wanted + "$", {"half2$", "bfloat162$"}))
        return "build the pair, with __half2half2 from a half, __float2half2_rn from a float, or their bfloat16 kin";
    if (match_any(from + " " + wanted, {"half...bfloat16", "bfloat16...half"}))
        return "use one of the two types throughout, in a template its own parameter; or convert through float";
    if (is_vector_type(wanted))
        return fmt::format("it is a struct: build it with make_{}, and reach its parts as .x, .y, .z and .w", wanted);
    if (contains(error.text, "no suitable conversion function"))
        return fmt::format("take the `{}` out of it, by one of the members of `{}`; no cast does that", to,
                           types->at("from"));
    if (wanted == "void*" && contains(error.text, "(*)")) return "cast it, with reinterpret_cast<" + to + ">";
    // Only a number becomes an enumeration so, and a class that takes one would have its constructor named.
    if (is_number(types->at("from")) && !match_any(error.text, {"constructor", "operator", "could not convert"}))
        return fmt::format("give it as `{0}`; if the number is meant as it is, convert it with static_cast<{0}>",
                           trim(replace_all(with_word_replaced(to, "const", ""), "&", "")));
    return {};
}

Finding explain_conversion(Inquiry& inquiry, const Message& error) {
    const auto types = types_in(error);
    if (!types || inquiry.follows_edit || inquiry.is_foreign(error.file)) return std::nullopt;
    if (Finding finding = by_explicit_constructor(inquiry, error, *types)) return finding;
    if (Finding finding = by_two_conversions(inquiry, error, *types)) return finding;
    return Diagnosis{"no-conversion",
                     fmt::format("{} gives `{}` where `{}` is needed, and the one does not become the other by itself",
                                 error.place(), types->at("from"), types->at("to")),
                     way_to_convert(error)};
}

}  // namespace cudapack
