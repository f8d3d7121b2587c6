// The name that a message is about, in the words of nvcc, GCC and Clang.

#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/messages.hpp"

namespace cudapack {
namespace {

/// Libraries hide their version in an inner namespace.
std::string plain_scope(const std::string& scope) {
    const std::string plain = without_template_arguments(scope);
    Strings parts = split(plain.substr(plain.rfind(' ') + 1), ":");
    std::erase_if(parts, [](const auto& part) { return part.starts_with("__"); });
    return join(parts, "::");
}

}  // namespace

std::string unknown_name_in(const Message& error) {
    static const Strings signs = {"identifier \"{name}\" is undefined$",
                                  "\"{scope}\" has no member \"{name}\"",
                                  "\"{scope}\" has no member class \"{name}\"",
                                  "\"{scope}\" has no field \"{name}\"",
                                  "the global scope has no \"{name}\"",
                                  "^{name} is not a template",
                                  "^'{name}' was not declared",
                                  "^'{name}' has not been declared",
                                  "^'{name}' is not a member of '{scope}'",
                                  "^'{name}' in namespace '{scope}' does not name",
                                  "^'{scope}'...has no member named '{name}'",
                                  "^'{name}' does not name a",
                                  "unknown type name '{name}'",
                                  "^'{name}' undeclared",
                                  "implicit declaration of function '{name}'",
                                  "there are no arguments to '{name}' that",
                                  "use of undeclared identifier '{name}'",
                                  "no member named '{name}' in...'{scope}'",
                                  "no template named '{name}' in namespace '{scope}'",
                                  "no type named '{name}' in namespace '{scope}'",
                                  "no template named '{name}'"};
    if (auto captures = match_any("^" + error.text + "$", signs)) {
        const std::string scope = plain_scope((*captures)["scope"]);
        const std::string name = captures->at("name");
        return (scope.empty() ? "" : scope + "::") + name.substr(name.starts_with("::") ? 2 : 0);
    }
    // GCC takes a macro that nothing has defined for a function.
    if (contains(error.text, "expected constructor, destructor, or type conversion before '('"))
        return callee_at_end(error.around_caret().first + "(");
    // Here nvcc names nothing, but points at it.
    const bool points =
        match_any(error.text,
                  {"name followed by \"::\" must be", "not a class or struct name", "name must be a namespace name",
                   "has no storage class or type specifier", "qualified name is not allowed"})
            .has_value();
    if (!points || error.lines.size() < 3 || error.lines[2].size() > error.lines[1].size()) return {};
    const std::string rest = error.lines[1].substr(error.lines[2].size() - 1);
    return rest.substr(
        0, static_cast<size_t>(std::ranges::find_if(rest, [](char c) { return !is_word_char(c) && c != ':'; }) -
                               rest.begin()));
}

std::string incomplete_type_in(const Message& error) {
    const auto noted = match_sign(join(error.lines, " "), "note: forward declaration of '{type}'");
    const auto captures = noted && contains(error.text, "has incomplete type")
                              ? noted
                              : match_any(error.text, {"incomplete type \"{type}\"", "incomplete class type \"{type}\"",
                                                       "incomplete type '{type}'", "undefined template '{type}'",
                                                       "'{type}' has initializer but incomplete type",
                                                       "aggregate '{type}' has incomplete type"});
    if (!captures) return {};
    Strings words = split(captures->at("type").substr(0, captures->at("type").find('<')), " ");
    std::erase_if(words, [](const auto& word) { return has(Strings{"const", "struct", "class", "union"}, word); });
    if (words.empty()) return {};
    return replace_all(plain_scope(words[0]), "std::basic_", "std::");
}

}  // namespace cudapack
