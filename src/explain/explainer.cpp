#include "cudapack/explain/explainer.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/tools/lost_calls.hpp"

namespace cudapack {
namespace {

double allowed_trial_seconds() {
    const std::string given = env("CUDAPACK_TRIAL_SECONDS");
    const auto seconds = given.empty() ? 30 : parse_integer(given);
    if (!seconds || *seconds < 0)
        throw usage_error("CUDAPACK_TRIAL_SECONDS", "`" + given + "` is not a number of seconds",
                          "write 0 for no trials");
    return static_cast<double>(*seconds);
}

}  // namespace

Explainer::Explainer(const Configuration& configuration, unsigned jobs, Observer& next)
    : configuration_(configuration),
      jobs_(jobs),
      next_(next),
      surroundings_(configuration.project),
      trial_seconds_(allowed_trial_seconds()) {}

void Explainer::planned(const Actions& actions) {
    for (const auto& action : actions) {
        if (!action.source.empty()) objects_[{action.target, action.source}] = action.outputs.at(0);
    }
    next_.planned(actions);
}

void Explainer::finished(const Event& event) {
    const std::lock_guard lock(mutex_);
    if (event.outcome.status != Outcome::Status::failed) return next_.finished(event);
    if (event.parent != nullptr) {
        Passes& passes = passes_[event.parent->id];
        const auto arch = arch_of_stage(event.action);
        if (arch) append_new(passes.failed_archs, {*arch});
        passes.host_failed = passes.host_failed || !arch;
        return next_.finished(event);
    }
    std::map<std::string, std::string> sources;
    for (const auto& [unit, object] : objects_) sources[file_name(object)] = unit.second;
    // What a generator prints is its own affair.
    const bool is_ours = !event.action.target.empty();
    const std::string output = is_ours ? readable(event.outcome.output, sources) : event.outcome.output;
    const auto errors = errors_in(output);
    const auto [known, is_new] =
        by_first_error_.try_emplace(errors.empty() || errors[0].file.empty() ? output : errors[0].identity());
    if (is_new) {
        next_.failing(event, is_ours ? brief(output) : output);
        known->second = look_into(event, output);
    }
    Event explained = event;
    explained.diagnoses = known->second;
    next_.finished(explained);
}

Diagnoses Explainer::look_into(const Event& event, const std::string& output) {
    const Action& action = event.action;
    const auto named = configuration_.targets.find(action.target);
    const Configured& owner = (named == configuration_.targets.end() ? configuration_.targets.begin() : named)->second;
    const auto unit = std::ranges::find(owner.units, action.source, &Unit::source);
    const bool is_compile = unit != owner.units.end();
    std::vector<Message> errors = errors_in(output);
    // A tool that was killed says nothing that looks like one.
    for (const auto& line : errors.empty() ? split(output, "\n") : Strings())
        errors.push_back({.text = line, .lines = {line}});
    if (errors.empty()) return {};
    // With a parameter of an unknown type, nvcc first finds fault with the function.
    const auto unknown = std::ranges::find_if(errors, [&](const Message& error) {
        return error.place() == errors[0].place() && !unknown_name_in(error).empty();
    });
    if (unknown != errors.end() &&
        match_any(errors[0].text, {"incomplete type", "already been declared", "is not a valid template"}))
        errors.erase(errors.begin(), unknown);

    Passes passes = passes_[action.id];
    sort_unique(passes.failed_archs);
    std::optional<Arch> arch;
    if (!passes.failed_archs.empty()) arch = passes.failed_archs[0];
    // The host's pass compiles the launch code that the last architecture's has written.
    if (!arch && is_compile && (passes.host_failed || unit->language != Language::cuda))
        arch = Arch{unit->archs.back().number, unit->archs.back().suffix};
    const auto start = Clock::now();
    // nvcc itself lets a lost call pass, so any trial would seem to help.
    const std::chrono::duration<double> for_trials(errors[0].text.starts_with(lost_call_words) ? 0 : trial_seconds_);
    const auto deadline = start + std::chrono::duration_cast<Clock::duration>(for_trials);
    Inquiry inquiry{configuration_,
                    owner,
                    is_compile ? &*unit : nullptr,
                    action,
                    event.outcome.output,
                    errors,
                    {},
                    passes,
                    event.command_has_worked,
                    {},
                    surroundings_,
                    Trials(action, is_compile && unit->has_device_code(), arch, errors, deadline, jobs_,
                           [&](const std::string& line) { next_.note(line); })};
    for (const auto& path : event.outcome.read) inquiry.read.push_back(normalized(path));
    sort_unique(inquiry.read);
    std::vector<const Target*> targets = configuration_.project.dependencies_of(owner.target);
    targets.push_back(&owner.target);
    for (const auto& [key, object] : objects_) {
        if (object.ends_with(".o") && std::ranges::find(targets, key.first, &Target::name) != targets.end())
            inquiry.objects[object] = key.second;
    }
    Diagnoses diagnoses;
    try {
        if (is_compile && unit->language == Language::cuda && unit->archs.size() > 1 && passes.only_host_failed())
            inquiry.trials.widen_unless_it_fails();
        diagnoses = is_compile ? explain_compile(inquiry) : explain_link(inquiry);
    } catch (const std::exception& error) {
        next_.note(std::string("the failure could not be looked into: ") + error.what());
    }
    trial_seconds_ -= std::chrono::duration<double>(Clock::now() - start).count();
    return diagnoses;
}

}  // namespace cudapack
