#include "cudapack/staged/cutoff_hooks.hpp"

#include <fmt/core.h>

#include <map>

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

/// GCC quotes no line that has been renumbered, since the file does not have it.
std::string with_quoted_lines(const std::string& messages) {
    Strings quoted;
    std::map<std::string, Strings> lines_by_file;
    for (const auto& message : all_lines(messages)) {
        quoted.push_back(message);
        const Strings parts = split(message, ":");
        if (parts.size() < 5 || !has(Strings{" warning", " error", " note"}, parts[3])) continue;
        Strings& lines = lines_by_file[parts[0]];
        if (lines.empty()) lines = all_lines(try_read_file(parts[0]).value_or(""));
        const auto number = static_cast<size_t>(parse_integer(parts[1]).value_or(0));
        if (number > 0 && number <= lines.size()) quoted.push_back(fmt::format("{:5} | {}", number, lines[number - 1]));
    }
    return join(quoted, "\n");
}

}  // namespace

PreprocessedText CutoffHooks::take(const std::string& path, std::string text) {
    if (stages_.ignores_lines) text = with_places_in_asserts(std::move(text), stages_.mapped_paths);
    PreprocessedText facts{.size = text.size(), .asks_architecture = contains(text, "__nvvm_reflect")};
    const bool may_drop = bodies_ == Bodies::dropped_if_unused && !stages_.host_text.empty() && !stages_.is_separate;
    auto shortened = may_drop ? drop_host_bodies(text) : std::nullopt;
    const bool by_position = stages_.ignores_lines && !sees_line_numbers(text);
    Renumbered renumbered = renumber_preprocessed(shortened ? shortened->text : text,
                                                  by_position ? Numbering::by_position : Numbering::true_lines);
    if (shortened) {
        facts.with_bodies = path + ".whole";
        move_file(path, facts.with_bodies);
    }
    write_file(path, renumbered.text);
    facts.digest = hash_bytes(renumbered.text);
    const std::lock_guard lock(taking_);
    if (shortened) dropped_[path] = std::move(shortened->dropped);
    if (by_position) lines_[path] = std::move(renumbered.lines);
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

std::string CutoffHooks::host_text_with_bodies() {
    std::optional<std::string> text = read_file(stages_.host_text);
    if (dropped_.empty()) return std::move(*text);
    const auto cudafe = std::ranges::find(stages_.rest, StageTool::cudafe, &Stage::tool);
    if (dropped_.contains(cudafe->preprocessed)) text = dropped_.at(cudafe->preprocessed).put_back(*text);
    if (text) text = refusing_lost_kernels(*text);
    is_host_text_unknown_ = !text;
    return std::move(text).value_or("#error\n");
}

void CutoffHooks::write_true_lines(const std::vector<uint32_t>& definitions) const {
    const LineMap& source_lines = lines_behind(stages_.host_text);
    std::vector<uint32_t> pairs;
    for (const uint32_t line : definitions) append(pairs, {line, source_lines.original(host_lines_.original(line))});
    write_file(true_lines_path(), {reinterpret_cast<const char*>(pairs.data()), pairs.size() * sizeof(uint32_t)});
}

void CutoffHooks::prepare(const Action& stage) {
    if (stages_.host_text.empty() || stages_.stage_of(stage).tool != StageTool::host_compiler) return;
    const Numbering numbering = renumbers_host_ ? Numbering::by_position : Numbering::true_lines;
    Renumbered stub = renumber_stub(read_file(stages_.stub), numbering);
    write_file(stages_.stub, stub.text);
    stub_lines_ = std::move(stub.lines);
    Renumbered host = renumber_host_text(host_text_with_bodies(), numbering);
    write_file(stages_.host_text, host.text);
    host_lines_ = std::move(host.lines);
    if (renumbers_host_) write_true_lines(host.definitions);
}

std::optional<std::string> CutoffHooks::why_bodies_are_needed(const Outcome& outcome) const {
    if (dropped_.empty() || outcome.status == Outcome::Status::cancelled) return std::nullopt;
    if (is_host_text_unknown_) return "cudafe++ has written what is not recognised";
    if (has_host_compile_failed_) return "one may launch a kernel";
    const auto is_cause = [&](const auto& entry) { return entry.second.may_have_caused(outcome.output); };
    if (!outcome.ok() && std::ranges::any_of(dropped_, is_cause)) return "it fails without them";
    for (const Stage& stage : stages_.rest) {
        if (stage.tool == StageTool::cicc && has_dropped_body(try_read_file(stage.device_program).value_or("")))
            return "one is device code";
    }
    return std::nullopt;
}

std::optional<StageHooks::Shortcut> CutoffHooks::shortcut(const Action& stage) {
    const Stage& cicc = stages_.stage_of(stage);
    const std::string program = cicc.device_program;
    if (program.empty() || cicc.preprocessed.empty() || !stages_.ignores_lines || !makes_ptx_alone(cicc))
        return std::nullopt;
    DeviceText text(read_file(cicc.preprocessed));
    Hasher likeness;
    for (const auto& input : stage.inputs)
        likeness.field("input", input == cicc.preprocessed ? text.outline() : hash_file(input));
    const auto witness = [text = std::move(text)](std::string_view printed) { return text.used_by(printed); };
    return Shortcut{likeness.digest(), front_end_alone(cicc), program, witness, is_all_from_front_end};
}

Outcome CutoffHooks::execute(const Action& stage, unsigned idle_cores, const Run& run) {
    constexpr int64_t least_worth_threads = 200'000;
    const unsigned threads = std::min(idle_cores, 8U);
    const bool is_long = stages_.stage_of(stage).tool == StageTool::ptxas && !stage.inputs.empty() &&
                         stamp_of(stage.inputs[0]).size > least_worth_threads;
    const auto threaded = is_long ? with_threads(stage, threads) : std::nullopt;
    Outcome outcome = run(threaded.value_or(stage));
    if (stages_.stage_of(stage).tool == StageTool::host_compiler && outcome.status == Outcome::Status::failed)
        has_host_compile_failed_ = true;
    if (threaded && outcome.ok())
        write_file(stage.outputs.at(0), without_thread_count(read_file(stage.outputs[0]), threads));
    return outcome;
}

std::string CutoffHooks::translate(const Action& stage, std::string output) {
    if (output.empty()) return output;
    const Stage& typed = stages_.stage_of(stage);
    if (typed.tool != StageTool::host_compiler) return lines_of(typed.preprocessed).translate(output);
    // A message may have lines of both, and the host's are then already true when the stub's are translated.
    output = lines_behind(stages_.host_text).translate(host_lines_.translate(output));
    output = lines_behind(stages_.stub).translate(stub_lines_.translate(output));
    const bool lacks_quotes =
        renumbers_host_ && !contains(output, " | ") && !has(stage.argv, "-fno-diagnostics-show-caret");
    return lacks_quotes ? with_quoted_lines(output) : output;
}

}  // namespace cudapack
