#include "cudapack/plan/plan.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/plan/planner.hpp"

namespace cudapack {

namespace {

bool revise_construction(Choices::Construction& construction, std::string_view output) {
    if (auto wanted = parse_constructors_verdict(output)) {
        construction.is_guess = false;
        // Asking for the same again would go round for ever.
        const std::pair request{*wanted, construction.uncallable.size()};
        if (std::ranges::count(construction.asked, request) != 0) return false;
        construction.asked.push_back(request);
        return std::exchange(construction.wanted, std::move(*wanted)) != construction.wanted;
    }
    if (construction.wanted.empty() || !contains(output, constructor_prefix)) return false;
    if (construction.is_guess) {
        construction = {};
        return true;
    }
    return 0 < std::erase_if(construction.wanted, [&](const Constructor& constructor) {
               const bool is_named =
                   find_word(output, std::string(constructor_prefix) + constructor.record) != std::string::npos;
               return is_named && construction.uncallable.insert(constructor.record).second;
           });
}

bool revise_instances(std::map<std::string, Choices::Instance>& instances, std::string_view output) {
    bool learnt = false;
    for (auto& [name, instance] : instances) {
        if (instance.is_last_try() || find_word(output, std::string(instance_marker) + name) == std::string_view::npos)
            continue;
        ++instance.refused;
        learnt = true;
    }
    return learnt;
}

}  // namespace

void Choices::revise(const std::string& target, std::string_view output) {
    const auto says_any = [&](const Strings& signs) {
        return std::ranges::any_of(signs, [&](const auto& sign) { return contains(output, sign); });
    };
    if (says_any(signs_of_separate_compilation()) && needs_rdc.insert(target).second) return;
    if (contains(output, verdict::static_cufft) && needs_static_cufft.insert(target).second) return;
    if (const size_t at = output.find(verdict::types); at != std::string_view::npos) {
        const size_t known = typed[target].size();
        for (const auto& source : split(output.substr(at + verdict::types.size()), "\n")) typed[target].insert(source);
        if (typed[target].size() > known) return;
    }
    if (revise_instances(instances[target], output) || revise_construction(constructions[target], output)) return;
    if (says_any(signs_of_failed_lto()) && lto_failed.insert(target).second) return;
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
            default: break;
        }
    }
    for (const auto& name : input.selected) {
        if (input.targets.at(name).target.is_final()) plan_final(planner, input.targets.at(name));
    }
    return planner.finish();
}

}  // namespace cudapack
