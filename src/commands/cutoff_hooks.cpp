#include "cudapack/commands/cutoff_hooks.hpp"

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

PreprocessedText CutoffHooks::take(const std::string& path, const std::string& text) {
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

void CutoffHooks::adapt_stages() {
    renumbers_host_ = std::ranges::any_of(stages_.rest, [&](const Stage& stage) {
        return stage.tool == StageTool::cudafe && lines_.contains(stage.preprocessed);
    });
    for (Stage& stage : stages_.rest) {
        if (renumbers_host_ && stage.tool == StageTool::embed)
            add_section(stage, true_lines_section, true_lines_path());
    }
}

const LineMap& CutoffHooks::lines_of(const std::string& preprocessed) const {
    static const LineMap unchanged;
    const auto found = lines_.find(preprocessed);
    return found == lines_.end() ? unchanged : found->second;
}

const LineMap& CutoffHooks::lines_behind(const std::string& path) const {
    for (const Stage& stage : stages_.rest) {
        if (!has(stage.action.outputs, path)) continue;
        return stage.tool == StageTool::cicc_copy ? lines_behind(stage.action.inputs[0]) : lines_of(stage.preprocessed);
    }
    return lines_of({});
}

void CutoffHooks::prepare(const Action& stage) {
    if (!renumbers_host_ || stages_.stage_of(stage).tool != StageTool::host_compiler) return;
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

std::optional<StageHooks::Shortcut> CutoffHooks::shortcut(const Action& stage) {
    const Stage& cicc = stages_.stage_of(stage);
    const std::string program = cicc.device_program;
    if (program.empty() || !stages_.ignores_lines || !makes_ptx_alone(cicc)) return std::nullopt;
    Hasher likeness;
    for (const auto& input : stage.inputs) likeness.field("input", digest_without_host_functions(read_file(input)));
    return Shortcut{likeness.digest(), front_end_alone(cicc),
                    [program] { return digest_of_device_program(read_file(program)); }, is_all_from_front_end};
}

Outcome CutoffHooks::execute(const Action& stage, unsigned idle_cores, const Run& run) {
    constexpr int64_t least_worth_threads = 200'000;
    const unsigned threads = std::min(idle_cores, 8U);
    const bool is_long = stages_.stage_of(stage).tool == StageTool::ptxas && !stage.inputs.empty() &&
                         stamp_of(stage.inputs[0]).size > least_worth_threads;
    const auto threaded = is_long ? with_threads(stage, threads) : std::nullopt;
    if (!threaded) return run(stage);
    Outcome outcome = run(*threaded);
    if (outcome.ok()) write_file(stage.outputs.at(0), without_thread_count(read_file(stage.outputs[0]), threads));
    return outcome;
}

std::string CutoffHooks::translate(const Action& stage, std::string output) {
    if (output.empty()) return output;
    const Stage& typed = stages_.stage_of(stage);
    if (typed.tool != StageTool::host_compiler) return lines_of(typed.preprocessed).translate(output);
    // A message may have lines of both, and the host's are then already true when the stub's are translated.
    output = lines_behind(stages_.host_text).translate(host_lines_.translate(output));
    return lines_behind(stages_.stub).translate(stub_lines_.translate(output));
}

}  // namespace cudapack
