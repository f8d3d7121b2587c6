#include "cudapack/staged/nvcc_call.hpp"

#include <future>
#include <variant>
#include "cudapack/driver/checks.hpp"
#include "cudapack/driver/cutoffs.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/staged/cutoff_hooks.hpp"

namespace cudapack {
namespace {

/// The files that nvcc's --keep leaves are named NAME.cpp1.ii and NAME.cudafe1.gpu, or NAME.gpu, for each architecture.
Actions checks_of_kept_files(const Action& call) {
    constexpr std::string_view suffix = ".cpp1.ii";
    Actions checks;
    for (const auto& path : files_below(call.split.scratch)) {
        if (!path.ends_with(suffix)) continue;
        const std::string stem = path.substr(0, path.size() - suffix.size());
        FrontEndFiles pass{.preprocessed = path};
        for (const auto& program : {stem + ".cudafe1.gpu", stem + ".gpu"}) {
            if (stamp_of(program).is_file()) pass.device_program = program;
        }
        append(checks, check_stages(call, pass, own_executable()));
    }
    return checks;
}

/// Takes in what an earlier part of the same call did.
Outcome after(const Outcome& earlier, Outcome outcome) {
    outcome.output.insert(0, earlier.output);
    outcome.seconds += earlier.seconds;
    append(outcome.read, earlier.read);
    sort_unique(outcome.read);
    return outcome;
}

/// Nothing if the call has no checks, and so can run as it stands.
std::optional<Outcome> run_whole(const Action& call, Executor& executor) {
    if (call.split.checks == SourceChecks()) return std::nullopt;
    const TemporaryFolder scratch(call.split.scratch);
    StageHooks as_they_are;
    Outcome compiled = executor.run_stages(call, {whole_call(call)}, as_they_are);
    if (!compiled.ok()) return compiled;
    return after(compiled, executor.run_stages(call, checks_of_kept_files(call), as_they_are));
}

/// Nothing if a text has the assembler read a file.
std::optional<PreprocessedTexts> take_texts(const Stages& stages, CutoffHooks& cutoffs) {
    std::map<std::string, std::future<std::optional<PreprocessedText>>> pending;
    for (const Stage& stage : stages.preprocess) {
        if (stage.tool != StageTool::preprocessor) continue;
        const std::string& path = stage.action.outputs.at(0);
        pending[path] = std::async(std::launch::async, [&]() -> std::optional<PreprocessedText> {
            std::string text = read_file(path);
            if (has_assembler_reads(text)) return std::nullopt;
            return cutoffs.take(path, std::move(text));
        });
    }
    PreprocessedTexts texts;
    for (auto& [path, future] : pending) {
        auto text = future.get();
        if (!text) return std::nullopt;
        texts[path] = std::move(*text);
    }
    return texts;
}

/// Why a call must be made again in a plainer way.
struct Retreat {
    enum class To : uint8_t { keeping_bodies, one_call };

    To to;
    std::string why;
};

std::variant<Outcome, Retreat> run_split(const Action& call, Executor& executor, CutoffHooks::Bodies bodies) {
    const TemporaryFolder scratch(call.split.scratch);
    StageHooks as_they_are;
    const Outcome listing = executor.run_stages(call, {dryrun_action(call)}, as_they_are);
    if (listing.status == Outcome::Status::cancelled) return listing;
    std::string unknown = "its --dryrun failed";
    auto stages = listing.ok() ? lower_to_stages(call, listing.output, find_program, unknown) : std::nullopt;
    if (!stages) return Retreat{Retreat::To::one_call, "not recognised: " + unknown};

    Outcome preprocessed = executor.run_stages(call, actions_of(stages->preprocess), as_they_are);
    if (!preprocessed.ok()) return preprocessed;
    preprocessed.output.insert(0, stages->warnings);
    CutoffHooks cutoffs(*stages, bodies);
    const auto taken = take_texts(*stages, cutoffs);
    if (!taken) return Retreat{Retreat::To::one_call, "its assembly reads files that no stage lists"};
    const PreprocessedTexts& texts = *taken;
    estimate_costs(*stages, texts);
    share_cicc_runs(*stages, texts, own_executable());
    add_checks(*stages, call, texts, own_executable());
    cutoffs.adapt_stages();

    const Outcome outcome = executor.run_stages(call, actions_of(stages->rest), cutoffs);
    const auto differs = [&](const auto& list) { return hash_file(list) != hash_file(stages->must_agree[0]); };
    if (outcome.ok() && std::ranges::any_of(stages->must_agree, differs))
        return Retreat{Retreat::To::one_call, "its architectures link different objects"};
    if (auto why = cutoffs.why_bodies_are_needed(outcome)) return Retreat{Retreat::To::keeping_bodies, std::move(*why)};
    return after(preprocessed, outcome);
}

std::optional<Stages> stages_for_showing(const Action& call) {
    if (call.split.scratch.empty() || call.split.runs_whole) return std::nullopt;
    Command listing{dryrun_action(call).argv, tool_environment()};
    append(listing.environment, call.environment);
    std::string unknown;
    return lower_to_stages(call, run_process(listing).output, find_program, unknown);
}

}  // namespace

std::optional<Outcome> run_in_stages(const Action& call, Executor& executor, Observer& observer) {
    if (call.split.runs_whole) return run_whole(call, executor);
    auto result = run_split(call, executor, CutoffHooks::Bodies::dropped_if_unused);
    if (const auto* retreat = std::get_if<Retreat>(&result);
        retreat != nullptr && retreat->to == Retreat::To::keeping_bodies) {
        observer.note(call.label() + " needs the host functions of its system headers: " + retreat->why);
        result = run_split(call, executor, CutoffHooks::Bodies::kept);
    }
    if (auto* outcome = std::get_if<Outcome>(&result)) return std::move(*outcome);
    observer.note(call.label() + " is one nvcc call: " + std::get<Retreat>(result).why);
    return run_whole(call, executor);
}

Actions open_into_stages(const Actions& actions) {
    Actions opened;
    for (const auto& action : actions) {
        auto stages = stages_for_showing(action);
        if (!stages) {
            opened.push_back(action);
            continue;
        }
        add_checks(*stages, action, {}, own_executable());
        append(opened, actions_of(stages->preprocess));
        append(opened, actions_of(stages->rest));
    }
    return opened;
}

}  // namespace cudapack
