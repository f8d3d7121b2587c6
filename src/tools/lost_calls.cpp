#include "cudapack/tools/lost_calls.hpp"

#include <fmt/core.h>

#include <array>
#include <unordered_map>
#include <utility>

namespace cudapack {
namespace {

/// The words and marks of C, without its literals.
class CodeTokens {
  public:
    /// `marker` is the line marker that holds at its start.
    explicit CodeTokens(std::string_view code = {}, std::string_view marker = {}) : rest_(code), marker_(marker) {}

    /// Empty at the end.
    std::string_view next() {
        while (!rest_.empty()) {
            const char first = rest_[0];
            if (first == '#') {
                const std::string_view line = take(rest_.find('\n'));
                if (line.starts_with("# ")) marker_ = line;
            } else if (first == '"' || first == '\'') {
                size_t end = 1;
                while (end < rest_.size() && rest_[end] != first && rest_[end] != '\n')
                    end += rest_[end] == '\\' ? 2 : 1;
                take(end + 1);
            } else if (is_word_char(first)) {
                return take(static_cast<size_t>(std::ranges::find_if_not(rest_, is_word_char) - rest_.begin()));
            } else if (const std::string_view mark = take(1); first != ' ' && first != '\n') {
                return mark;
            }
        }
        return {};
    }

    /// Up to the one that closes the bracket that was just read.
    void skip_brackets(std::string_view open, std::string_view close) {
        for (size_t depth = 1; depth > 0 && !rest_.empty();) {
            const std::string_view token = next();
            depth = token == open ? depth + 1 : token == close ? depth - 1 : depth;
        }
    }

    [[nodiscard]] std::string_view rest() const { return rest_; }
    [[nodiscard]] std::string_view marker() const { return marker_; }
    [[nodiscard]] bool is_at_arguments() const { return rest_.starts_with('('); }

  private:
    std::string_view take(size_t count) {
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::string_view rest_;
    std::string_view marker_;
};

struct DeviceProgram {
    /// All that it declares. A host function is only called.
    std::unordered_map<std::string_view, CodeTokens> bodies;
    std::vector<std::string_view> kernels;
};

DeviceProgram read_device_program(std::string_view text) {
    DeviceProgram program;
    CodeTokens tokens(text);
    std::string_view function;
    bool is_kernel = false;
    for (std::string_view token; !(token = tokens.next()).empty();) {
        const bool is_attribute = token.starts_with("__") && token.ends_with("__");
        if (is_attribute && tokens.is_at_arguments()) {
            tokens.next();
            tokens.skip_brackets("(", ")");
        } else if (token == "__global__") {
            is_kernel = true;
        } else if (function.empty() && is_word_char(token[0]) && tokens.is_at_arguments()) {
            function = token;
            program.bodies[function];
        } else if (token == "{" || token == ";") {
            const CodeTokens start = tokens;
            if (token == "{") tokens.skip_brackets("{", "}");
            if (token == "{" && !function.empty()) {
                program.bodies[function] =
                    CodeTokens(start.rest().substr(0, start.rest().size() - tokens.rest().size()), start.marker());
                if (is_kernel) program.kernels.push_back(function);
            }
            function = {};
            is_kernel = false;
        }
    }
    return program;
}

struct DeviceCall {
    std::string_view caller;
    std::string_view callee;
    std::string_view marker;

    /// From `# 3 "k.cu"`.
    [[nodiscard]] std::string place() const {
        return fmt::format("{}({})", between(marker, "\"", "\""), between(marker, "# ", " "));
    }
};

/// But for those that a constant rules out, as when a template tests its type. cicc has folded each such condition.
std::vector<DeviceCall> calls_by(std::string_view function, const DeviceProgram& program) {
    CodeTokens tokens = program.bodies.at(function);
    const auto skip_block = [&] {
        while (!tokens.rest().empty() && tokens.next() != "{") continue;
        tokens.skip_brackets("{", "}");
    };
    std::vector<DeviceCall> calls;
    std::vector<bool> open_blocks;  // whether each runs whenever the one around it does
    bool next_always_runs = true;
    bool is_returning = false;
    for (std::string_view token; !(token = tokens.next()).empty() && !(is_returning && token == ";");) {
        if (token == "if" && tokens.rest().starts_with(" (0)")) {
            skip_block();
            if (CodeTokens(tokens).next() == "else") tokens.next();
        } else if (token == "switch" && !parse_version(between(tokens.rest(), "(", ")")).empty()) {
            skip_block();
        } else if (has(std::array{"if", "else", "switch", "for", "while"}, token)) {
            next_always_runs = token == "if" && tokens.rest().starts_with(" (1)");
        } else if (token == "{") {
            open_blocks.push_back(std::exchange(next_always_runs, true));
        } else if (token == "}" && !open_blocks.empty()) {
            if (open_blocks.back() && CodeTokens(tokens).next() == "else") skip_block();
            open_blocks.pop_back();
        } else if (token == "return") {
            is_returning = !has(open_blocks, false);
        } else if (is_word_char(token[0]) && (tokens.is_at_arguments() || program.bodies.contains(token))) {
            // The constructor of an array's elements is only named.
            calls.push_back({function, token, tokens.marker()});
        }
    }
    return calls;
}

/// Of one that the program does not declare. Nor does it declare the compiler's own functions, which have plain names;
/// of those, only the arithmetic of C's complex numbers is missing on a GPU.
bool is_hosts(std::string_view function, std::string_view warnings) {
    return function.starts_with("_Z") || function.starts_with("__c99_") ||
           contains(warnings, fmt::format("__host__ function(\"{}\")", function));
}

/// The standard library has many such checks, and without them correct code still gives the right result.
bool ends_the_program(std::string_view function) {
    const std::string name = lower(function);
    return std::ranges::any_of(std::array{"throw", "abort", "assert", "terminate"},
                               [&](const char* word) { return contains(name, word); }) ||
           name.ends_with("exit");
}

}  // namespace

bool allows_lost_calls(const Action& cicc) {
    for (size_t i = 0; i + 1 < cicc.argv.size(); ++i) {
        if (cicc.argv[i].starts_with("--diag_suppress") &&
            has(split(cicc.argv[i] + "," + cicc.argv[i + 1], "=,"), "20011"))
            return true;
    }
    return false;
}

std::string lost_calls_in(std::string_view device_program, std::string_view warnings) {
    const DeviceProgram program = read_device_program(device_program);
    std::vector<std::string_view> reached = program.kernels;
    std::unordered_map<std::string_view, DeviceCall> reached_by;
    for (const auto kernel : program.kernels) reached_by[kernel];
    std::string errors;
    for (size_t i = 0; i < reached.size(); ++i) {
        for (const auto& call : calls_by(reached[i], program)) {
            if (!reached_by.emplace(call.callee, call).second) continue;
            if (program.bodies.contains(call.callee)) {
                reached.push_back(call.callee);
            } else if (is_hosts(call.callee, warnings) && !ends_the_program(call.callee)) {
                errors += fmt::format("{}: error: {} \"{}\"\n", call.place(), lost_call_words, call.callee);
                for (auto above = reached_by[call.caller]; !above.caller.empty(); above = reached_by[above.caller])
                    errors += fmt::format("  from \"{}\" at {}\n", above.caller, above.place());
            }
        }
    }
    return errors;
}

}  // namespace cudapack
