#include "cudapack/plan/plan.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/plan/planner.hpp"

namespace cudapack {

void Choices::revise(const std::string& target, std::string_view output) {
    const Strings signs = signs_of_separate_compilation();
    const bool wants_rdc =
        std::any_of(signs.begin(), signs.end(), [&](const auto& sign) { return contains(output, sign); });
    if (wants_rdc && needs_rdc.insert(target).second) return;
    bool learnt = false;
    for (auto& [name, instance] : instances[target]) {
        if (instance.is_last_try() || find_word(output, std::string(instance_marker) + name) == std::string_view::npos)
            continue;
        ++instance.refused;
        learnt = true;
    }
    if (!learnt) throw failure("`" + target + "` does not compile\n" + std::string(output));
}

std::string target_folder(const PlanSettings& settings, const std::string& target) {
    return settings.work_dir + "/targets/" + target;
}

std::string packaged_library(const PlanSettings& settings, const std::string& target) {
    return target_folder(settings, target) + "/packaged/lib" + target + ".so";
}

Plan make_plan(const PlanInput& input) {
    Planner planner(input);
    for (const auto& name : input.selected) {
        const Configured& configured = input.targets.at(name);
        switch (configured.target.kind) {
            case TargetKind::library: plan_library(planner, configured); break;
            case TargetKind::device: plan_device_library(planner, configured); break;
            case TargetKind::module: plan_module(planner, configured); break;
        }
    }
    return planner.finish();
}

}  // namespace cudapack
