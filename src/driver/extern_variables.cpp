// No parser is needed. After preprocessing, a memory space is an attribute, and a variable's name is the last word
// before its brackets or its initialiser. A wrong guess costs only separate compilation, which is always right.

#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/driver/checks.hpp"
#include "cudapack/driver/declarations.hpp"

namespace cudapack {
namespace {

/// The stretches of the text that do not come from the headers of the toolkit and the compiler. Those are most of it,
/// so they are passed over by their line markers, unread.
std::vector<std::string_view> users_stretches(std::string_view text, const Strings& system_dirs) {
    std::vector<std::string_view> stretches;
    std::string_view file;
    bool is_users = true;
    for (size_t start = 0; start < text.size();) {
        const size_t next_marker = text.find("\n# ", start);
        const size_t end = next_marker == std::string_view::npos ? text.size() : next_marker + 1;
        const std::string_view stretch = text.substr(start, end - start);
        const Token first = Lexer(stretch).next();
        const std::string_view named = first.kind == Token::Kind::line_marker ? read_line_marker(first).file : "";
        if (!named.empty() && named != file) {
            file = named;
            is_users = std::ranges::none_of(
                system_dirs, [&](const auto& folder) { return is_within(between(file, "\"", "\""), folder); });
        }
        if (is_users) stretches.push_back(stretch);
        start = end;
    }
    return stretches;
}

}  // namespace

std::string extern_variables_in(std::string_view preprocessed, SourceChecks::ExternVariables rule,
                                const Strings& system_dirs) {
    std::set<std::string_view> declared;
    std::set<std::string_view> defined;
    Tokens statement;
    for (const std::string_view stretch : users_stretches(preprocessed, system_dirs)) {
        Lexer lexer(stretch);
        while (const Token token = lexer.next_code()) {
            if (!token.is(";") && !token.is("{") && !token.is("}")) {
                statement.push_back(token);
                continue;
            }
            const auto variable = device_variable_in(statement);
            statement.clear();
            if (!variable) continue;
            // In a source that is a whole module, extern "C" only gives a loader the variable's name.
            const bool is_only_named =
                variable->has_c_linkage && rule == SourceChecks::ExternVariables::refused_unless_c;
            if (variable->is_extern && !variable->has_value && !is_only_named) {
                declared.insert(variable->name);
            } else {
                defined.insert(variable->name);
            }
        }
    }
    // These are nvcc's words, so that the planner takes them as the verdict that they are.
    for (const auto name : declared) {
        if (!defined.contains(name))
            return fmt::format("error: extern declaration of the entity {} is treated as a static definition\n", name);
    }
    return {};
}

}  // namespace cudapack
