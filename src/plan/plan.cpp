#include "cudapack/plan/plan.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/driver/verdicts.hpp"
#include "cudapack/plan/planner.hpp"

namespace cudapack {

namespace {

/// Takes one verdict into a target's choices, and says whether that has changed them.
struct Revision {
    Choices& choices;
    const std::string& target;

    bool operator()(const NeedsSeparateCompilation& /*verdict*/) const {
        return choices.needs_rdc.insert(target).second;
    }
    bool operator()(const NeedsStaticCufft& /*verdict*/) const {
        return choices.needs_static_cufft.insert(target).second;
    }
    bool operator()(const CannotOptimiseAtLink& /*verdict*/) const { return choices.lto_failed.insert(target).second; }

    bool operator()(const NeedsTypes& verdict) const {
        std::set<std::string>& typed = choices.typed[target];
        const size_t known = typed.size();
        typed.insert(verdict.sources.begin(), verdict.sources.end());
        return typed.size() > known;
    }

    bool operator()(const CannotInstantiate& verdict) const {
        bool has_learnt = false;
        for (auto& [name, instance] : choices.instances[target]) {
            if (instance.is_last_try() || !verdict.exports.contains(name)) continue;
            ++instance.refused;
            has_learnt = true;
        }
        return has_learnt;
    }

    bool operator()(const NeedsConstructors& verdict) const {
        Choices::Construction& construction = choices.constructions[target];
        construction.is_guess = false;
        // Asking for the same again would go round for ever.
        const std::pair request{verdict.wanted, construction.uncallable.size()};
        if (has(construction.asked, request)) return false;
        construction.asked.push_back(request);
        return std::exchange(construction.wanted, verdict.wanted) != verdict.wanted;
    }

    bool operator()(const CannotConstruct& verdict) const {
        Choices::Construction& construction = choices.constructions[target];
        if (construction.wanted.empty()) return false;
        if (construction.is_guess) {
            construction = {};
            return true;
        }
        const auto is_newly_refused = [&](const Constructor& constructor) {
            return verdict.records.contains(constructor.record) &&
                   construction.uncallable.insert(constructor.record).second;
        };
        return std::erase_if(construction.wanted, is_newly_refused) > 0;
    }
};

/// Its sources are otherwise compiled for the targets that take them in.
void check_unused_library(Planner& planner, const Configured& library) {
    for (const auto& target : planner.input.targets) {
        if (has(target.second.target.deps, library.target.name)) return;
    }
    const Compilation own = compilations_for(library, planner.input).front();
    for (const auto& unit : own.units()) planner.require(planner.compile(own, unit));
}

}  // namespace

void Choices::revise(const std::string& target, std::string_view output) {
    for (const Verdict& verdict : verdicts_in(output)) {
        if (std::visit(Revision{*this, target}, verdict)) return;
    }
    throw failure("`" + target + "` does not compile\n" + std::string(output));
}

PlanInput::PlanInput(Configuration configuration, PlanSettings settings)
    : Configuration(std::move(configuration)), settings(std::move(settings)) {
    for (const auto& [name, configured] : targets) {
        for (const auto& [instance, candidates] : configured.instance_candidates)
            choices.instances[name][instance].candidates = candidates;
    }
}

std::string target_folder(const PlanSettings& settings, const std::string& target) {
    return settings.work_dir + "/targets/" + target;
}

std::string packaged_library(const PlanSettings& settings, const std::string& target) {
    return target_folder(settings, target) + "/packaged/" + Platform::shared_name(target);
}

std::string cargo_folder(const PlanSettings& settings) { return settings.work_dir + "/cargo"; }

Plan make_plan(const PlanInput& input) {
    Planner planner(input);
    planner.plan_generators();
    for (const auto& name : input.selected) {
        const Configured& configured = input.targets.at(name);
        switch (configured.target.kind) {
            case TargetKind::library: plan_library(planner, configured); break;
            case TargetKind::device: plan_device_library(planner, configured); break;
            case TargetKind::module: plan_module(planner, configured); break;
            case TargetKind::internal: check_unused_library(planner, configured); break;
            default: break;
        }
    }
    plan_module_groups(planner);
    for (const auto& name : input.selected) {
        if (input.targets.at(name).target.is_final()) plan_final(planner, input.targets.at(name));
    }
    return planner.finish();
}

}  // namespace cudapack
