// The name that a message is about, in the words of nvcc, GCC and Clang.

#include "cudapack/explain/messages.hpp"

namespace cudapack {
namespace {

/// Without template arguments, and without the inner namespaces in which libraries hide their version.
std::string plain_scope(const std::string& scope) {
    const std::string plain = scope.substr(0, scope.find('<'));
    Strings parts = split(plain.substr(plain.rfind(' ') + 1), ":");
    std::erase_if(parts, [](const auto& part) { return part.starts_with("__"); });
    return join(parts, "::");
}

/// nvcc shows the line, and a caret below it.
std::string name_at_caret(const Message& error) {
    if (error.lines.size() < 3 || error.lines[2].size() > error.lines[1].size()) return {};
    const std::string rest = error.lines[1].substr(error.lines[2].size() - 1);
    return {rest.begin(), std::ranges::find_if(rest, [](char c) { return !is_word_char(c) && c != ':'; })};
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
        std::string name = captures->at("name");
        if (name.starts_with("::")) name.erase(0, 2);
        return scope.empty() ? name : scope + "::" + name;
    }
    const Strings without_a_name = {"name followed by \"::\" must be", "not a class or struct name",
                                    "name must be a namespace name"};
    return match_any(error.text, without_a_name) ? name_at_caret(error) : "";
}

}  // namespace cudapack
