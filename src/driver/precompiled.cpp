#include "cudapack/driver/precompiled.hpp"

#include <fmt/core.h>

#include "cudapack/driver/declarations.hpp"
#include "cudapack/driver/options.hpp"

namespace cudapack {
namespace {

constexpr std::string_view warning_pragma = "#pragma GCC diagnostic ";

/// Follows the directives of a text, to tell where nothing is in force but macros and the settings of warnings.
class DirectiveState {
  public:
    void read(const Token& token) {
        const Directive directive = read_directive(token);
        if (directive.name.starts_with("if")) ++open_;
        if (directive.name == "endif") --open_;
        if (directive.name == "pragma") read_pragma(code_tokens(directive.rest, false));
    }

    [[nodiscard]] bool is_clear() const { return open_ == 0 && !is_set_for_good_; }

  private:
    void read_pragma(const Tokens& words) {
        const size_t first = !words.empty() && words[0].is("GCC") ? 1 : 0;
        if (words.size() <= first) return;
        const std::string_view name = words[first].text;
        const auto says = [&](std::string_view word) { return std::ranges::count(words, word, &Token::text) > 0; };
        if (name == "push_options" || ((name == "visibility" || name == "pack") && says("push"))) {
            ++open_;
            pushed_.push_back(name == "push_options" ? "target" : name);
        } else if (name == "pop_options" || ((name == "visibility" || name == "pack") && says("pop"))) {
            --open_;
            if (!pushed_.empty()) pushed_.pop_back();
        } else if (!has(pushed_, name == "optimize" ? "target" : name) && !leaves_no_state(words)) {
            is_set_for_good_ = true;
        }
    }

    static bool leaves_no_state(const Tokens& words) {
        const std::string_view name = words[words[0].is("GCC") ? 1 : 0].text;
        if (name == "omp") return words.size() > 1 && !has(Strings{"declare", "begin", "requires"}, words[1].text);
        return name.starts_with("nv_") ||
               has(Strings{"diagnostic", "unroll", "ivdep", "clang", "region", "endregion", "hd_warning_disable"},
                   name);
    }

    int open_ = 0;
    std::vector<std::string_view> pushed_;
    bool is_set_for_good_ = false;
};

/// Some warnings, and a sanitizer's reports, depend on a source's macros and columns.
bool needs_source_as_written(const Flag& flag) {
    const std::string& word = flag.words.at(0);
    if (flag.role == Role::warning) return !word.starts_with("-Wno-");
    return flag.role == Role::options_file || word.starts_with("-fsanitize");
}

/// A precompiled header loses such pragmas, and nothing would show that a message is missing.
bool turns_warnings_on(std::string_view text) {
    for (size_t at = 0; (at = find_part(text, warning_pragma, at)) != std::string_view::npos;) {
        at += warning_pragma.size();
        if (text.substr(at).starts_with("warning") || text.substr(at).starts_with("error")) return true;
    }
    return false;
}

}  // namespace

std::vector<size_t> places_to_precompile(std::string_view text) {
    if (turns_warnings_on(text)) return {};
    std::vector<size_t> places;
    DirectiveState state;
    DeclarationReader reader(text);
    while (const Declaration* declaration = reader.next()) {
        for (const Token& directive : declaration->directives) state.read(directive);
        if (declaration->depth > 0 || declaration->tokens.empty() || !state.is_clear()) continue;
        // The rest must start with a line marker.
        const auto end = static_cast<size_t>(declaration->tokens.back().text.end() - text.begin());
        const size_t next = text.find_first_not_of(" \n", end);
        if (next != std::string_view::npos && text.substr(next - 1).starts_with("\n# ")) places.push_back(next);
    }
    return places;
}

std::string warning_pragmas_of(std::string_view prefix) {
    std::string in_force;
    std::vector<size_t> pushes;
    for (size_t at = 0; (at = find_part(prefix, warning_pragma, at)) != std::string_view::npos;
         at += warning_pragma.size()) {
        if (at > 0 && prefix[at - 1] != '\n') continue;
        const std::string_view line = prefix.substr(at, prefix.find('\n', at) - at);
        const std::string_view setting = trim(line.substr(warning_pragma.size()));
        if (setting == "push") pushes.push_back(in_force.size());
        if (setting != "pop") {
            in_force.append(line).push_back('\n');
        } else if (pushes.empty()) {
            in_force.clear();
        } else {
            in_force.resize(pushes.back());
            pushes.pop_back();
        }
    }
    return in_force;
}

bool are_plain_messages(std::string_view messages, const Action& compile) {
    if (messages.empty()) return true;
    if (compile.parsing.by != Parsing::By::gcc_after_cudafe) return false;
    return std::ranges::none_of(split(messages, "\n"), [&](const std::string& line) {
        if (line.starts_with("In file included from")) return true;
        return contains(line, "warning: ") && !line.starts_with(compile.parsing.source + ":");
    });
}

std::string with_macros_as_users_text(std::string_view preprocessed) {
    SystemHeaders system_headers;
    std::string text;
    const char* copied = preprocessed.begin();
    Lexer lexer(preprocessed);
    while (const Token token = lexer.next()) {
        if (token.kind != Token::Kind::line_marker) continue;
        const LineMarker marker = read_line_marker(token);
        system_headers.note(marker);
        if (!marker.flags.starts_with(" 3") || system_headers.contains(marker.file)) continue;
        text.append(copied, marker.flags.begin());
        copied = marker.flags.end();
    }
    return text.append(copied, preprocessed.end());
}

bool sees_columns(std::string_view preprocessed) {
    return contains(preprocessed, "__builtin_source_location") || contains(preprocessed, "__builtin_COLUMN");
}

std::optional<PrecompiledCalls> PrecompiledCalls::of(const Action& compile) {
    PrecompiledCalls calls;
    calls.compile_ = &compile;
    const Strings& argv = compile.argv;
    for (const Flag& flag : parse_flags(Tool::compiler, argv)) {
        // The header must come first.
        if (flag.role == Role::first_header || flag.has(Trait::rules_out_precompiling)) return std::nullopt;
        if (!calls.is_after_cudafe() && needs_source_as_written(flag)) return std::nullopt;
    }
    for (size_t i = 0; i < argv.size(); ++i) {
        const std::string& word = argv[i];
        if (word == "-o" || word == "-MF" || word == "-x") {
            ++i;
        } else if (word != compile.parsing.text && word != "-c" && word != "-MD" && word != "-fpch-deps") {
            calls.common_.push_back(word);
        }
    }
    return calls;
}

Strings PrecompiledCalls::with(const Strings& more) const {
    Strings argv = common_;
    append(argv, more);
    return argv;
}

Strings PrecompiledCalls::preprocess(const std::string& output, const std::string& depfile) const {
    return with({"-E", "-MD", "-MF", depfile, "-o", output, "-x", "c++", compile_->parsing.text});
}

Strings PrecompiledCalls::precompile(const std::string& header, const std::string& depfile) const {
    // GCC collects its garbage before it writes the header, and every earlier collection is wasted.
    Strings argv = with({"--param=ggc-min-heapsize=2000000", "-c", "-o", header + ".gch", "-x", "c++-header", header});
    append(argv, is_after_cudafe() ? Strings{"-MD", "-MF", depfile} : Strings{"-fpreprocessed"});
    return argv;
}

Strings PrecompiledCalls::compile(const std::string& header, const std::string& rest) const {
    const std::string& object = compile_->outputs.at(0);
    if (!is_after_cudafe()) return with({"-c", "-o", object, "-x", "c++-cpp-output", rest});
    Strings argv = compile_->argv;
    append(argv, {"-Winvalid-pch", "-include", header});
    return argv;
}

std::string PrecompiledCalls::start_of_rest(const std::string& header) const {
    if (is_after_cudafe()) return {};
    return fmt::format("#pragma GCC pch_preprocess \"{}.gch\"\n", header);
}

}  // namespace cudapack
