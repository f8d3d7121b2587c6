#include "cudapack/binary/names.hpp"

#include <cxxabi.h>

#include <map>
#include <memory>

namespace cudapack {
namespace {

/// The last `separator` outside all brackets, or npos.
size_t find_last_outer(std::string_view text, char separator) {
    int depth = 0;
    for (size_t i = text.size(); i-- > 0;) {
        depth += text[i] == ')' || text[i] == '>' ? 1 : text[i] == '(' || text[i] == '<' ? -1 : 0;
        if (depth == 0 && text[i] == separator) return i;
    }
    return std::string_view::npos;
}

/// They change with the toolkit and the architectures.
std::string without_version_namespaces(std::string text) {
    for (const auto& word : split(text, ":")) {
        if (is_version_namespace(word)) text = replace_all(text, "::" + word + "::", "::");
    }
    return text;
}

Strings tokens_of(std::string_view text) {
    const auto in_name = [](char c) { return is_word_char(c) || c == ':'; };
    Strings tokens;
    for (size_t i = 0; i < text.size(); ++i) {
        if (text[i] == ' ') continue;
        if (i == 0 || !in_name(text[i]) || !in_name(text[i - 1])) tokens.emplace_back();
        tokens.back() += text[i];
    }
    return tokens;
}

/// One spelling for a parameter, however the user or the demangler wrote it.
std::string canonical_parameter(std::string_view text) {
    static const std::map<std::string, std::string> aliases = {
        {"size_t", "unsigned long"},    {"ssize_t", "long"},
        {"ptrdiff_t", "long"},          {"intptr_t", "long"},
        {"uintptr_t", "unsigned long"}, {"int8_t", "signed char"},
        {"uint8_t", "unsigned char"},   {"int16_t", "short"},
        {"uint16_t", "unsigned short"}, {"int32_t", "int"},
        {"uint32_t", "unsigned"},       {"int64_t", "long"},
        {"uint64_t", "unsigned long"},  {"half", "__half"},
        {"half2", "__half2"},           {"cudaStream_t", "CUstream_st*"},
        {"CUstream", "CUstream_st*"}};
    static const Strings modifiers = {"unsigned", "signed", "long", "short"};
    static const Strings builtins = {"int", "char", "double"};
    Strings tokens;
    for (const auto& token : tokens_of(text)) {
        const auto alias = aliases.find(replace_all(token, "std::", ""));
        if (!contains(token, "restrict") && token != "struct")
            append(tokens, alias == aliases.end() ? Strings{token} : tokens_of(alias->second));
    }
    const auto is_word = [](const std::string& token) { return is_word_char(token[0]); };
    const bool follows_type = tokens.size() > 2 || (tokens.size() == 2 && tokens[0] != "const");
    if (follows_type && is_word(tokens.back()) && tokens.back() != "const" && !has(modifiers, tokens.back()) &&
        !has(builtins, tokens.back())) {
        tokens.pop_back();  // the parameter's name
    }
    // The order of the words before any punctuation means nothing: `const unsigned int` is `unsigned const`.
    Strings words(tokens.begin(), std::find_if_not(tokens.begin(), tokens.end(), is_word));
    Strings rest(tokens.begin() + static_cast<ptrdiff_t>(words.size()), tokens.end());
    if (std::find_first_of(words.begin(), words.end(), modifiers.begin(), modifiers.end()) != words.end())
        std::erase(words, "int");
    if (rest.empty()) std::erase(words, "const");
    if (!rest.empty() && rest.back() == "const") rest.pop_back();
    std::sort(words.begin(), words.end());
    return join(words, " ") + join(rest, "");
}

Strings canonical_parameters(const SourceName& name) {
    Strings types;
    for (const auto& type : name.parameter_types())
        types.push_back(canonical_parameter(without_version_namespaces(type)));
    std::erase(types, "void");
    std::erase(types, "");
    return types;
}

/// Under separate compilation nvcc puts `__nv_static_<length>_<module id>_` before static names.
std::string without_module_prefix(const std::string& symbol) {
    constexpr std::string_view prefix = "__nv_static_";
    if (!symbol.starts_with(prefix)) return symbol;
    const std::string_view digits = between(symbol, prefix, "_");
    const auto length = static_cast<size_t>(parse_integer(digits).value_or(0));
    return symbol.substr(std::min(symbol.size(), prefix.size() + digits.size() + length + 2));
}

}  // namespace

bool is_version_namespace(const std::string& word) {
    return matches_glob("THRUST_[0-9]*_NS", word) || matches_glob("CUB_[0-9]*", word) || matches_glob("__[0-9]", word);
}

std::string SourceName::base() const {
    const std::string_view last = std::string_view(qualified).substr(find_last_outer(qualified, ':') + 1);
    return std::string(last.substr(0, last.find('<')));
}

std::string SourceName::scope() const { return qualified.substr(0, find_last_outer(qualified, ':') + 1); }

Strings SourceName::parameter_types() const {
    Strings types;
    const std::string list = parameters.value_or("");
    for (std::string_view rest = list; !rest.empty();) {
        const size_t comma = find_last_outer(rest, ',');
        types.emplace(types.begin(), trim(rest.substr(comma + 1)));
        rest = rest.substr(0, comma == std::string_view::npos ? 0 : comma);
    }
    return types;
}

bool SourceName::is_meant_by(std::string_view from) const {
    const SourceName wanted = parse_source_name(from);
    const auto plain = [](const std::string& name) { return replace_all(without_version_namespaces(name), " ", ""); };
    if (plain(wanted.qualified) != plain(qualified)) return false;
    return !wanted.parameters || !parameters || canonical_parameters(wanted) == canonical_parameters(*this);
}

SourceName parse_source_name(std::string_view text) {
    SourceName name;
    if (text.ends_with(" const")) text.remove_suffix(6);
    if (const size_t open = find_last_outer(text, '('); text.ends_with(')') && open != std::string_view::npos) {
        name.parameters = text.substr(open + 1, text.size() - open - 2);
        text = trim(text.substr(0, open));
    }
    if (text.starts_with("::")) text.remove_prefix(2);
    name.qualified = text;
    return name;
}

std::string readable_name(const std::string& symbol) {
    const std::string bare = without_module_prefix(symbol);
    const std::unique_ptr<char, void (*)(void*)> text(
        bare.starts_with("_Z") ? abi::__cxa_demangle(bare.c_str(), nullptr, nullptr, nullptr) : nullptr, std::free);
    return text ? text.get() : bare;
}

SourceName demangle(const std::string& symbol) {
    const std::string bare = without_module_prefix(symbol);
    const std::string text = readable_name(symbol);
    if (text == bare) return {bare, std::nullopt, bare != symbol};
    SourceName name =
        parse_source_name(replace_all(replace_all(text, "[abi:cxx11]", ""), "(anonymous namespace)::", ""));
    // A template's name comes with its result type.
    if (name.qualified.ends_with('>')) name.qualified.erase(0, find_last_outer(name.qualified, ' ') + 1);
    name.is_mangled = true;
    return name;
}

}  // namespace cudapack
