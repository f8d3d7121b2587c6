#include "cudapack/tools/device_program.hpp"

#include <array>
#include <utility>

namespace cudapack {
namespace {

/// Of a host function. Libraries have many such checks, and without them correct code still gives the right result.
bool ends_the_program(std::string_view function) {
    const auto is_in_name = [&](const char* part) { return contains(function, part); };
    return has(std::array{"abort", "exit", "_exit", "quick_exit"}, function) ||
           std::ranges::any_of(std::array{"_throw", "throw_", "assert_fail", "AssertFail", "CheckFail", "9terminate"},
                               is_in_name);
}

/// cicc has made 0 or 1 of each constant.
bool is_always(std::string_view condition, bool value) {
    const std::string_view constant = value ? "1" : "0";
    return condition == constant ||
           (!contains(condition, value ? "&&" : "||") && contains(condition, value ? "|| (1)" : "&& (0)"));
}

class CallReader {
  public:
    CallReader(std::string_view function, const DeviceProgram& program)
        : function_(function), program_(program), tokens_(program.bodies.at(function)) {}

    std::vector<DeviceCall> read() {
        for (std::string_view token; !(token = tokens_.next()).empty();) {
            if (has(std::array{"if", "while", "switch"}, token)) {
                read_condition(token);
            } else if (token == "else" || token == "for") {
                next_always_runs_ = false;
            } else if (token == "{") {
                blocks_.push_back({std::exchange(next_always_runs_, true), calls_.size()});
            } else if (token == "}") {
                close_block();
            } else if (token == "return" || token == "goto") {
                if (token == "goto" && !dead_from_) targets_.push_back(tokens_.peek());
                leaving_at_ = blocks_.size();
            } else if (token == ";" && leaving_at_ == blocks_.size()) {
                leaving_at_.reset();
                if (!dead_from_) dead_from_ = conditional_block();
            } else if (is_live_label(token)) {
                dead_from_.reset();
            } else if (is_word_char(token[0]) && !dead_from_) {
                read_name(token);
            }
        }
        calls_.resize(blocks_[0].ends_program ? 0 : calls_.size());
        return std::move(calls_);
    }

  private:
    struct Block {
        bool always_runs;  ///< whenever the one around it does
        size_t first_call;
        bool ends_program = false;
    };

    void read_condition(std::string_view keyword) {
        CodeTokens after = tokens_;
        after.next();
        const std::string_view condition = after.skip_brackets("(", ")");
        if (after.peek() != "{") return;  // the end of a `do`
        const bool is_constant_switch =
            keyword == "switch" && condition.find_first_not_of("0123456789UL") == std::string::npos;
        if (!is_always(condition, false) && !is_constant_switch) {
            next_always_runs_ = keyword == "if" && is_always(condition, true);
            return;
        }
        tokens_ = after;
        skip_block();
        if (tokens_.peek() == "else") tokens_.next();
    }

    void skip_block() {
        for (std::string_view token; !(token = tokens_.next()).empty() && token != "{";) continue;
        tokens_.skip_brackets("{", "}");
    }

    void close_block() {
        if (blocks_.size() == 1) return;
        const Block block = blocks_.back();
        blocks_.pop_back();
        if (block.ends_program) calls_.resize(std::min(calls_.size(), block.first_call));
        if (dead_from_ == blocks_.size()) dead_from_.reset();
        if (block.always_runs && tokens_.peek() == "else") skip_block();
    }

    /// The innermost that may not run.
    [[nodiscard]] size_t conditional_block() const {
        size_t at = blocks_.size() - 1;
        while (blocks_[at].always_runs) --at;
        return at;
    }

    [[nodiscard]] bool is_live_label(std::string_view token) const {
        return dead_from_ && (token == "case" || token == "default" ? conditional_block() == dead_from_
                                                                    : has(targets_, token) && tokens_.peek() == ":");
    }

    void read_name(std::string_view name) {
        const bool is_declared = program_.bodies.contains(name);
        // An exception is made and thrown within one expression.
        if (name.starts_with("__throw_setup")) {
            before_exception_ = calls_.size();
        } else if (name == "__throw") {
            calls_.resize(std::min(calls_.size(), before_exception_));
        } else if (!is_declared && tokens_.is_at_arguments() && ends_the_program(name)) {
            blocks_[conditional_block()].ends_program = true;
        } else if (is_declared || tokens_.is_at_arguments()) {  // the constructor of an array's elements is only named
            calls_.push_back({function_, name, tokens_.marker()});
        }
    }

    std::string_view function_;
    const DeviceProgram& program_;
    CodeTokens tokens_;
    std::vector<DeviceCall> calls_;
    std::vector<Block> blocks_ = {{false, 0}};
    bool next_always_runs_ = true;
    std::optional<size_t> leaving_at_;  // the depth of the `return` or `goto` that is being read
    std::optional<size_t> dead_from_;   // the block whose rest cannot be reached
    std::vector<std::string_view> targets_;
    size_t before_exception_ = 0;
};

}  // namespace

std::string_view CodeTokens::take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
}

std::string_view CodeTokens::next() {
    while (!rest_.empty()) {
        const char first = rest_[0];
        if (first == '#') {
            const std::string_view line = take(rest_.find('\n'));
            if (line.starts_with("# ")) marker_ = line;
        } else if (first == '"' || first == '\'') {
            size_t end = 1;
            while (end < rest_.size() && rest_[end] != first && rest_[end] != '\n') end += rest_[end] == '\\' ? 2 : 1;
            take(end + 1);
        } else if (is_word_char(first)) {
            return take(static_cast<size_t>(std::ranges::find_if_not(rest_, is_word_char) - rest_.begin()));
        } else if (const std::string_view mark = take(1); first != ' ' && first != '\n') {
            return mark;
        }
    }
    return {};
}

std::string_view CodeTokens::skip_brackets(std::string_view open, std::string_view close) {
    const std::string_view start = rest_;
    for (size_t depth = 1; depth > 0 && !rest_.empty();) {
        const std::string_view token = next();
        depth = token == open ? depth + 1 : token == close ? depth - 1 : depth;
    }
    return start.substr(0, start.size() - rest_.size() - close.size());
}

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
            program.bodies.try_emplace(function);
        } else if (token == "{" || token == ";") {
            const std::string_view marker = tokens.marker();
            const std::string_view body = token == "{" ? tokens.skip_brackets("{", "}") : "";
            if (token == "{" && !function.empty()) {
                program.bodies[function] = CodeTokens(body, marker);
                if (is_kernel) program.kernels.push_back(function);
            }
            function = {};
            is_kernel = false;
        }
    }
    return program;
}

std::vector<DeviceCall> calls_by(std::string_view function, const DeviceProgram& program) {
    return CallReader(function, program).read();
}

}  // namespace cudapack
