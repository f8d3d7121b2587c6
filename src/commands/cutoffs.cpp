#include "cudapack/commands/cutoffs.hpp"

#include "cudapack/driver/device_text.hpp"
#include "cudapack/model/interface.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

/// Each of the front end's warnings has a number. The optimiser's have none, and a probe would not repeat them.
bool is_all_from_front_end(const std::string& output) {
    if (output.empty()) return true;
    return contains(output, "warning #") && std::ranges::none_of(split(output, "\n"), [](const std::string& line) {
               return !line.starts_with(' ') && !line.starts_with("Remark:") && !contains(line, "warning #") &&
                      !contains(line, ": note #");
           });
}

}  // namespace

PreprocessedText Cutoffs::take(const std::string& path, const std::string& text) {
    PreprocessedText facts{{}, text.size(), contains(text, "__nvvm_reflect")};
    if (!renumbers_ || sees_line_numbers(text)) {
        facts.digest = hash_bytes(text);
        return facts;
    }
    Renumbered renumbered = renumber_preprocessed(text);
    write_file(path, renumbered.text);
    lines_[path] = std::move(renumbered.lines);
    facts.digest = hash_bytes(renumbered.text);
    return facts;
}

void Cutoffs::adapt_stages() {
    renumbers_host_ = std::ranges::any_of(stages_.rest, [&](const Action& stage) {
        return is(stage, StageTool::cudafe) &&
               std::ranges::any_of(stage.inputs, [&](const auto& path) { return lines_.contains(path); });
    });
    for (auto& stage : stages_.rest) {
        if (renumbers_host_ && is(stage, StageTool::embed)) add_section(stage, true_lines_section, true_lines_path());
    }
}

const LineMap& Cutoffs::lines_behind(const std::string& path) const {
    static const LineMap unchanged;
    for (const auto& stage : stages_.rest) {
        if (!has(stage.outputs, path)) continue;
        for (const auto& input : stage.inputs) {
            if (lines_.contains(input)) return lines_.at(input);
        }
        // A copy of another architecture's.
        if (is(stage, StageTool::cicc_copy)) return lines_behind(stage.inputs[0]);
    }
    return unchanged;
}

void Cutoffs::prepare(const Action& stage) {
    if (!renumbers_host_ || !is(stage, StageTool::host_compiler)) return;
    Renumbered stub = renumber_stub(read_file(stages_.stub));
    write_file(stages_.stub, stub.text);
    stub_lines_ = std::move(stub.lines);
    Renumbered host = renumber_host_text(read_file(stages_.host_text));
    write_file(stages_.host_text, host.text);
    host_lines_ = std::move(host.lines);
    const LineMap& source_lines = lines_behind(stages_.host_text);
    std::vector<uint32_t> pairs;
    for (const uint32_t line : host.definitions)
        append(pairs, {line, source_lines.original(host_lines_.original(line))});
    write_file(true_lines_path(), {reinterpret_cast<const char*>(pairs.data()), pairs.size() * sizeof(uint32_t)});
}

std::optional<StageHooks::Shortcut> Cutoffs::shortcut(const Action& stage) {
    const std::string program = device_program_file(stage);
    if (program.empty() || !stages_.ignores_lines || !makes_ptx_alone(stage)) return std::nullopt;
    Hasher likeness;
    for (const auto& input : stage.inputs) likeness.field("input", digest_without_host_functions(read_file(input)));
    return Shortcut{likeness.digest(), front_end_alone(stage),
                    [program] { return digest_of_device_program(read_file(program)); }, is_all_from_front_end};
}

Outcome Cutoffs::execute(const Action& stage, unsigned idle_cores, const Run& run) {
    constexpr int64_t least_worth_threads = 200'000;
    const unsigned threads = std::min(idle_cores, 8U);
    const bool is_long =
        is(stage, StageTool::ptxas) && !stage.inputs.empty() && stamp_of(stage.inputs[0]).size > least_worth_threads;
    const auto threaded = is_long ? with_threads(stage, threads) : std::nullopt;
    if (!threaded) return run(stage);
    Outcome outcome = run(*threaded);
    if (outcome.ok()) write_file(stage.outputs.at(0), without_thread_count(read_file(stage.outputs[0]), threads));
    return outcome;
}

std::string Cutoffs::translate(const Action& stage, std::string output) {
    if (output.empty() || stage.outputs.empty()) return output;
    if (!is(stage, StageTool::host_compiler)) return lines_behind(stage.outputs[0]).translate(output);
    // A message may have lines of both, and the host's are then already true when the stub's are translated.
    output = lines_behind(stages_.host_text).translate(host_lines_.translate(output));
    return lines_behind(stages_.stub).translate(stub_lines_.translate(output));
}

}  // namespace cudapack
