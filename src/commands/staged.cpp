#include "cudapack/commands/staged.hpp"

#include "cudapack/commands/cutoffs.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/tools/extern_variables.hpp"
#include "cudapack/tools/lost_calls.hpp"
#include "cudapack/tools/stages.hpp"

namespace cudapack {
namespace {

/// A folder of intermediate files that nothing outlives.
class Scratch {
  public:
    explicit Scratch(std::string path) : path_(std::move(path)) {
        remove_tree(path_);
        make_folders(path_);
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() { remove_tree(path_); }

  private:
    std::string path_;
};

/// cicc's stage fails, and so is not cached, if it has lost a call.
class CheckedCutoffs : public Cutoffs {
  public:
    using Cutoffs::Cutoffs;

    Outcome execute(const Action& stage, unsigned idle_cores, const Run& run) override {
        Outcome outcome = Cutoffs::execute(stage, idle_cores, run);
        const std::string program = device_program_file(stage);
        if (!outcome.ok() || program.empty() || allows_lost_calls(stage)) return outcome;
        const std::string errors = lost_calls_in(try_read_file(program).value_or(""), outcome.output);
        if (!errors.empty()) outcome.status = Outcome::Status::failed;
        outcome.output.insert(0, errors);
        return outcome;
    }
};

}  // namespace

std::optional<Outcome> run_in_stages(const Action& call, Executor& executor, Observer& observer) {
    const auto whole = [&](const std::string& why) {
        observer.note(call.label() + " is one nvcc call: " + why);
        return std::nullopt;
    };
    const Scratch scratch(call.split.scratch);
    StageHooks as_they_are;
    const Outcome listing = executor.run_stages(call, {dryrun_action(call)}, as_they_are);
    if (listing.status == Outcome::Status::cancelled) return listing;
    std::string unknown = "its --dryrun failed";
    auto stages = listing.ok() ? lower_to_stages(call, listing.output, find_program, unknown) : std::nullopt;
    if (!stages) return whole("not recognised: " + unknown);

    Outcome first = executor.run_stages(call, stages->preprocess, as_they_are);
    if (!first.ok()) return first;
    CheckedCutoffs cutoffs(*stages);
    std::map<std::string, PreprocessedText> texts;
    std::optional<std::string> unreported;
    for (const auto& stage : stages->preprocess) {
        if (stage.writes_file()) continue;
        const std::string text = read_file(stage.outputs.at(0));
        if (has_assembler_reads(text)) return whole("its assembly reads files that no stage lists");
        if (!unreported) unreported = unreported_extern_variable(call, text);
        texts[stage.outputs[0]] = cutoffs.take(stage.outputs[0], text);
    }
    refine_stages(*stages, texts, own_executable());
    cutoffs.adapt_stages();

    Outcome outcome = executor.run_stages(call, stages->rest, cutoffs);
    for (const auto& list : outcome.ok() ? stages->must_agree : Strings()) {
        if (hash_file(list) != hash_file(stages->must_agree[0]))
            return whole("its architectures link different objects");
    }
    if (outcome.ok() && unreported) outcome = {Outcome::Status::failed, *unreported};
    outcome.output.insert(0, stages->warnings + first.output);
    outcome.seconds += first.seconds;
    append(outcome.read, first.read);
    sort_unique(outcome.read);
    return outcome;
}

Actions open_into_stages(const Actions& actions) {
    Actions opened;
    for (const auto& action : actions) {
        std::string unknown;
        Command listing{dryrun_action(action).argv, tool_environment()};
        append(listing.environment, action.environment);
        const auto stages = action.split.scratch.empty()
                                ? std::nullopt
                                : lower_to_stages(action, run_process(listing).output, find_program, unknown);
        if (!stages) {
            opened.push_back(action);
            continue;
        }
        append(opened, stages->preprocess);
        append(opened, stages->rest);
    }
    return opened;
}

}  // namespace cudapack
