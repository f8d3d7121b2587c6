#include <fmt/core.h>

#include <map>
#include <utility>

#include "cudapack/driver/checks.hpp"
#include "cudapack/driver/device_program.hpp"
#include "cudapack/driver/host_functions.hpp"

namespace cudapack {
namespace {

struct DeviceCall {
    std::string_view caller;
    std::string_view callee;
    LineMarker place;

    [[nodiscard]] std::string where() const {
        return fmt::format("{}({})", between(place.file, "\"", "\""), place.line);
    }
};

/// Finds a function's calls, but for those that a constant rules out, and those on the way to an exception or to the
/// program's end.
class CallReader {
  public:
    CallReader(std::string_view function, const DeviceProgram& program, HostFunctions& host)
        : function_(function), program_(program), host_(host), body_(program.functions.at(function), program) {}

    std::vector<DeviceCall> read() {
        while (at_ < body_.size()) {
            if (const auto skip = skips_.find(at_); skip != skips_.end()) {
                at_ = std::max(skip->second, at_ + 1);
            } else {
                read_token();
            }
        }
        if (blocks_[0].ends_program) calls_.clear();
        return std::move(calls_);
    }

  private:
    struct Block {
        bool always_runs;  ///< whenever the one around it does
        size_t first_call;
        bool ends_program = false;
    };

    void read_token() {
        const Token token = body_[at_++];
        if (token.is("if") || token.is("while") || token.is("switch")) {
            read_condition(token);
        } else if (token.is("else") || token.is("for")) {
            next_always_runs_ = false;
        } else if (token.is("{")) {
            blocks_.push_back({std::exchange(next_always_runs_, true), calls_.size()});
        } else if (token.is("}")) {
            close_block();
        } else if (token.is("(")) {
            skip_dead_operand(at_ - 1);
        } else if (token.is("return") || token.is("goto")) {
            if (token.is("goto") && !dead_from_) targets_.push_back(body_[at_].text);
            leaving_at_ = blocks_.size();
        } else if (token.is(";") && leaving_at_ == blocks_.size()) {
            leaving_at_.reset();
            if (!dead_from_) dead_from_ = conditional_block();
        } else if (is_live_label(token)) {
            dead_from_.reset();
        } else if (token.is_word() && !dead_from_) {
            read_name(token.text);
        }
    }

    void read_condition(const Token& keyword) {
        const size_t block = body_.after_brackets(at_);
        if (!body_[block].is("{")) return;  // the end of a `do`
        const auto value = body_.constant_value(at_, block);
        if (!value || (*value != 0 && !keyword.is("switch"))) {
            next_always_runs_ = keyword.is("if") && value;
            return;
        }
        // The condition itself is still read, since it may call something too.
        const size_t end = body_.after_brackets(block);
        skips_[block] = body_[end].is("else") ? end + 1 : end;
    }

    /// As after `(0) &&`, `(1) ||` and either in `(c) ? a : b`. cicc puts brackets around such a condition.
    void skip_dead_operand(size_t open) {
        const size_t after = body_.after_brackets(open);
        const Token how = body_[after];
        if (!how.is("&&") && !how.is("||") && !how.is("?")) return;
        if (open == 0 || !has(Strings{"(", "return", "=", ",", ";", "{", "}"}, body_[open - 1].text)) return;
        const auto value = body_.constant_value(open, after);
        if (!value) return;
        if (how.is("?")) {
            const size_t colon = body_.next_of(after + 1, {":"});
            if (*value == 0) skips_[after] = colon;
            if (*value != 0 && body_[colon].is(":")) skips_[colon] = body_.next_of(colon, {",", ";"});
        } else if (how.is("||") == (*value != 0)) {
            skips_[after] = body_.next_of(after + 1, {"||", "?", ":", ",", ";"});
        }
    }

    void close_block() {
        if (blocks_.size() == 1) return;
        const Block block = blocks_.back();
        blocks_.pop_back();
        if (block.ends_program) calls_.resize(std::min(calls_.size(), block.first_call));
        if (dead_from_ == blocks_.size()) dead_from_.reset();
        if (block.always_runs && body_[at_].is("else")) at_ = body_.after_brackets(body_.next_of(at_, {"{"}));
    }

    /// The innermost that may not run.
    [[nodiscard]] size_t conditional_block() const {
        size_t at = blocks_.size() - 1;
        while (blocks_[at].always_runs) --at;
        return at;
    }

    [[nodiscard]] bool is_live_label(const Token& token) const {
        if (!dead_from_) return false;
        if (token.is("case") || token.is("default")) return conditional_block() == dead_from_;
        return has(targets_, token.text) && body_[at_].is(":");
    }

    void read_name(std::string_view name) {
        const bool is_declared = program_.functions.contains(name);
        // cicc puts a space after a keyword such as `sizeof`, and none after a function's name.
        const bool is_called = body_[at_].is("(") && body_[at_].text.begin() == name.end();
        // An exception is made and thrown within one expression.
        if (name.starts_with("__throw_setup")) {
            before_exception_ = calls_.size();
        } else if (name == "__throw") {
            calls_.resize(std::min(calls_.size(), before_exception_));
        } else if (!is_declared && is_called && host_.never_returns(name)) {
            blocks_[conditional_block()].ends_program = true;
        } else if (is_declared || is_called) {  // the constructor of an array's elements is only named
            calls_.push_back({function_, name, body_.place_of(at_ - 1)});
        }
    }

    std::string_view function_;
    const DeviceProgram& program_;
    HostFunctions& host_;
    FunctionBody body_;
    size_t at_ = 0;
    std::map<size_t, size_t> skips_;  // from the first token that cannot run to the next that can
    std::vector<DeviceCall> calls_;
    std::vector<Block> blocks_ = {{false, 0}};
    bool next_always_runs_ = true;
    std::optional<size_t> leaving_at_;  // the depth of the `return` or `goto` that is being read
    std::optional<size_t> dead_from_;   // the block whose rest cannot be reached
    std::vector<std::string_view> targets_;
    size_t before_exception_ = 0;
};

/// A pointer to a function is called as a function is, but is also declared.
bool is_variable(std::string_view name, std::string_view program) {
    for (size_t at = 0; (at = find_word(program, name, at)) != std::string::npos; at += name.size()) {
        if (!program.substr(at + name.size()).starts_with('(')) return true;
    }
    return false;
}

}  // namespace

std::string lost_calls_in(std::string_view device_program, std::string_view preprocessed) {
    const DeviceProgram program = read_device_program(device_program);
    HostFunctions host(preprocessed);
    std::vector<std::string_view> reached = program.kernels;
    std::unordered_map<std::string_view, DeviceCall> reached_by;
    for (const auto kernel : program.kernels) reached_by.try_emplace(kernel);
    std::string errors;
    for (size_t i = 0; i < reached.size(); ++i) {
        for (const DeviceCall& call : CallReader(reached[i], program, host).read()) {
            if (!reached_by.emplace(call.callee, call).second) continue;
            if (program.functions.contains(call.callee)) {
                reached.push_back(call.callee);
            } else if (host.is_hosts(call.callee) && !is_variable(call.callee, device_program)) {
                errors += fmt::format("{}: error: a kernel reaches this call of the host function \"{}\"\n",
                                      call.where(), call.callee);
                for (auto above = reached_by[call.caller]; !above.caller.empty(); above = reached_by[above.caller])
                    errors += fmt::format("  from \"{}\" at {}\n", above.caller, above.where());
            }
        }
    }
    return errors;
}

}  // namespace cudapack
