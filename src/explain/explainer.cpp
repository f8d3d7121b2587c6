#include "cudapack/explain/explainer.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/explain/probes.hpp"
#include "cudapack/os/environment.hpp"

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
        if (!action.origin.source.empty())
            objects_[{action.origin.target, action.origin.source}] = action.outputs.at(0);
    }
    next_.planned(actions);
}

void Explainer::finished(const Event& event) {
    const std::lock_guard lock(mutex_);
    if (event.outcome.status != Outcome::Status::failed) return next_.finished(event);
    if (event.parent != nullptr) {
        Passes& passes = passes_[event.parent->id];
        const Origin& origin = event.action.origin;
        if (origin.arch) append_new(passes.failed_archs, {*origin.arch});
        if (origin.is_host_pass) passes.host_failed = true;
        return next_.finished(event);
    }
    std::map<std::string, std::string> sources;
    for (const auto& [unit, object] : objects_) sources[file_name(object)] = unit.second;
    // What a generator prints is its own affair.
    const bool is_ours = !event.action.origin.target.empty();
    const std::string output = is_ours ? readable(event.outcome.output, sources) : event.outcome.output;
    const auto errors = errors_in(output);
    const auto [known, is_new] =
        by_first_error_.try_emplace(errors.empty() || errors[0].file.empty() ? output : errors[0].identity());
    if (is_new) {
        next_.failing(event, is_ours ? brief(output) : output);
        known->second = look_into(event, output);
    }
    Event explained = event;
    explained.findings = known->second;
    next_.finished(explained);
}

Strings Explainer::objects_of(const std::string& target) const {
    Strings objects;
    for (const auto& [unit, object] : objects_) {
        if (unit.first == target && object.ends_with(".o")) objects.push_back(object);
    }
    return objects;
}

Findings Explainer::look_into(const Event& event, const std::string& output) {
    const Action& action = event.action;
    const auto named = configuration_.targets.find(action.origin.target);
    const Configured& owner = (named == configuration_.targets.end() ? configuration_.targets.begin() : named)->second;
    const auto unit = std::ranges::find(owner.units, action.origin.source, &Unit::source);
    const Passes& passes = passes_[action.id];
    Failure failure{.owner = owner,
                    .unit = unit == owner.units.end() ? nullptr : &*unit,
                    .action = action,
                    .errors = errors_in(output),
                    .failed_archs = passes.failed_archs,
                    .host_pass_failed = passes.host_failed,
                    .surroundings = surroundings_};
    // A tool that was killed says nothing that looks like an error.
    const Strings lines = split(output, "\n");
    if (lines.empty()) return {};
    if (failure.errors.empty()) failure.errors.push_back({.text = lines.back(), .lines = {lines.back()}});
    for (const auto& path : event.outcome.read) failure.read.push_back(normalized(path));
    sort_unique(failure.read);
    sort_unique(failure.failed_archs);
    std::vector<const Target*> targets = configuration_.project.dependencies_of(owner.target);
    targets.push_back(&owner.target);
    for (const auto& [key, object] : objects_) {
        if (object.ends_with(".o") && std::ranges::count(targets, key.first, &Target::name) > 0)
            failure.sources_by_object[object] = key.second;
    }

    const auto start = Clock::now();
    const auto time_left = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(trial_seconds_));
    Trials trials(failure, start + time_left, [&](const std::string& line) { next_.note(line); });
    Findings findings;
    try {
        findings = explain_failure(failure, trials);
    } catch (const std::exception& error) {
        next_.note(std::string("the failure could not be looked into: ") + error.what());
    }
    trial_seconds_ -= std::chrono::duration<double>(Clock::now() - start).count();
    return findings;
}

}  // namespace cudapack
