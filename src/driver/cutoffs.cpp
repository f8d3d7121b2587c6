#include "cudapack/driver/cutoffs.hpp"

#include <fmt/core.h>

#include <array>

#include "cudapack/driver/checks.hpp"

namespace cudapack {
namespace {

bool writes_code_for_lto(const Action& cicc) { return has(cicc.argv, "-lto") || has(cicc.argv, "-olto"); }

/// cicc's arguments, but for the architecture and the names of its files.
Strings without_architecture(const Action& cicc, const Arch& arch) {
    Strings argv;
    for (const auto& argument : cicc.argv) argv.push_back(replace_all(argument, arch.as_ptx().name(), ""));
    return argv;
}

/// From the same text, cicc writes the same PTX for all of these but for its .target; the tests hold it to that.
bool can_share_ptx(const Action& cicc, const Arch& arch) {
    return arch.suffix == 0 && has(std::array{80, 86, 87, 88, 89}, arch.number) && !writes_code_for_lto(cicc) &&
           !has(cicc.argv, "-g");
}

Stage copy_of(const Action& leader, const Action& cicc, const Arch& arch, const std::string& cudapack) {
    Strings argv = {cudapack, "step", "retarget", arch.as_ptx().name()};
    append(argv, leader.outputs);
    append(argv, cicc.outputs);
    return {StageTool::cicc_copy,
            {.id = cicc.id,
             .verb = "retarget",
             .subject = cicc.subject,
             .origin = cicc.origin,
             .argv = std::move(argv),
             .inputs = leader.outputs,
             .outputs = cicc.outputs}};
}

}  // namespace

void estimate_costs(Stages& stages, const PreprocessedTexts& texts) {
    uint64_t size = 0;
    for (const auto& text : texts) size = std::max(size, text.second.size);
    // Seconds for each megabyte of text, roughly. The host's stages are near that, and the device's may be a hundred
    // times longer, so until their times are known they go first, and the host's fill the cores at the end.
    // The more architectures, the earlier the host's start: they are one chain, which would be left running alone.
    const auto archs = static_cast<double>(std::ranges::count(stages.rest, StageTool::cicc, &Stage::tool));
    const std::map<StageTool, double> rates = {{StageTool::cudafe, 0.2 * archs},
                                               {StageTool::cicc, 1},
                                               {StageTool::ptxas, 0.7},
                                               {StageTool::host_compiler, 0.3 * archs}};
    for (Stage& stage : stages.rest) {
        if (!rates.contains(stage.tool) || size == 0) continue;
        stage.action.cost = rates.at(stage.tool) * static_cast<double>(size) / 1e6;
        stage.action.memory = (uint64_t{100} << 20) + 80 * size;
    }
}

void share_cicc_runs(Stages& stages, const PreprocessedTexts& texts, const std::string& cudapack) {
    std::map<std::pair<Digest, Strings>, const Action*> leaders;
    for (Stage& stage : stages.rest) {
        const std::optional<Arch> arch = stage.action.origin.arch;
        if (stage.tool != StageTool::cicc || !arch || !texts.contains(stage.preprocessed)) continue;
        const PreprocessedText& text = texts.at(stage.preprocessed);
        if (text.asks_architecture || !can_share_ptx(stage.action, *arch)) continue;
        const auto [leader, is_first] =
            leaders.try_emplace({text.digest, without_architecture(stage.action, *arch)}, &stage.action);
        if (!is_first) stage = copy_of(*leader->second, stage.action, *arch, cudapack);
    }
}

void add_checks(Stages& stages, const Action& call, const PreprocessedTexts& texts, const std::string& cudapack) {
    std::vector<Stage> checked;
    for (const Stage& stage : stages.rest) {
        checked.push_back(stage);
        if (stage.tool != StageTool::cicc || stage.preprocessed.empty()) continue;
        FrontEndFiles pass{stage.preprocessed, stage.device_program, stage.action.origin.arch};
        const auto text = texts.find(stage.preprocessed);
        if (text != texts.end() && !text->second.with_bodies.empty()) pass.preprocessed = text->second.with_bodies;
        for (Action& check : check_stages(call, pass, cudapack))
            checked.push_back({StageTool::check, std::move(check), stage.preprocessed});
    }
    stages.rest = std::move(checked);
}

bool makes_ptx_alone(const Stage& cicc) {
    return !writes_code_for_lto(cicc.action) && option_value(cicc.action.argv, "-o").ends_with(".ptx");
}

Action front_end_alone(const Stage& cicc) {
    Action front_end = cicc.action;
    front_end.verb = "cicc-front-end";
    front_end.argv.emplace_back("--device-syntax-only");
    front_end.outputs = {cicc.device_program, option_value(cicc.action.argv, "--stub_file_name")};
    return front_end;
}

void add_section(Stage& embed, std::string_view name, const std::string& file) {
    Strings& argv = embed.action.argv;
    argv.insert(argv.begin() + 1, {"--add-section", fmt::format("{}={}", name, file)});
}

std::optional<Action> with_threads(const Action& ptxas, unsigned threads) {
    if (ptxas.argv.back() != one_thread || threads < 2) return std::nullopt;
    Action threaded = ptxas;
    threaded.argv.back().back() = static_cast<char>('0' + threads);
    return threaded;
}

std::string without_thread_count(std::string cubin, unsigned threads) {
    const std::string recorded = fmt::format("-split-compile {} ", threads);
    if (const size_t at = cubin.find(recorded); at != std::string::npos) cubin[at + recorded.size() - 2] = '1';
    return cubin;
}

}  // namespace cudapack
