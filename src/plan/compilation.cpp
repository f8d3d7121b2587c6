#include "cudapack/plan/compilation.hpp"

#include "cudapack/steps/specs.hpp"

namespace cudapack {
namespace {

/// Answers for each target once, since many ways may lead to a library.
class LinkModes {
  public:
    explicit LinkModes(const PlanInput& input) : input_(input) {}

    bool uses_rdc(const Target& target) {
        if (!rdc_.contains(&target)) rdc_.emplace(&target, decide_rdc(target));
        return rdc_.at(&target);
    }

    bool uses_lto(const Configured& configured) {
        if (!lto_.contains(&configured)) lto_.emplace(&configured, decide_lto(configured));
        return lto_.at(&configured);
    }

  private:
    bool decide_rdc(const Target& target);
    bool decide_lto(const Configured& configured);

    const PlanInput& input_;
    std::map<const Target*, bool> rdc_;
    std::map<const Configured*, bool> lto_;
};

bool LinkModes::decide_rdc(const Target& target) {
    if (target.link.rdc != Switch::automatic) return target.link.rdc == Switch::on;
    const bool is_module = target.kind == TargetKind::module;
    return target.kind == TargetKind::device || !target.prebuilt.empty() || target.link.late_link ||
           (is_module ? target.sources.size() > 1
                      : target.link.lto == Switch::on || target.has_source(Language::ptx)) ||
           input_.choices.needs_rdc.contains(target.name) || input_.choices.needs_static_cufft.contains(target.name) ||
           std::ranges::any_of(target.deps, [&](const auto& name) {
               const Target& below = input_.targets.at(name).target;
               return below.kind == TargetKind::device || (!is_linked_sealed(below) && uses_rdc(below));
           });
}

/// Link-time optimisation removes what foreign code would refer to, and has no debug information.
bool rules_out_lto(const Configured& configured) {
    const Target& target = configured.target;
    return target.link.late_link || target.has_source(Language::ptx) || !target.prebuilt.empty() ||
           !configured.chain.toolkit.has_nvvm ||
           std::ranges::any_of(configured.units, [](const Unit& unit) { return unit.flags->effects.rules_out_lto; });
}

/// Separate compilation that the user did not ask for should not cost a call where the source has a small function.
bool LinkModes::decide_lto(const Configured& configured) {
    const Target& target = configured.target;
    if (target.kind == TargetKind::module || input_.settings.debug || !uses_rdc(target)) return false;
    if (target.link.lto != Switch::automatic) return target.link.lto == Switch::on;
    // A program follows the library that it tests, so that both use the same objects.
    const auto goes_without = [&](const auto& name) {
        const Configured& below = input_.targets.at(name);
        return below.target.kind == TargetKind::library && uses_rdc(below.target) && !uses_lto(below);
    };
    return target.kind != TargetKind::device && std::ranges::none_of(target.deps, goes_without) &&
           target.link.rdc == Switch::automatic && !rules_out_lto(configured) &&
           !input_.choices.lto_failed.contains(target.name) &&
           !input_.choices.needs_static_cufft.contains(target.name) &&
           std::ranges::none_of(input_.project.dependencies_of(target), [&](const Target* dependency) {
               return rules_out_lto(input_.targets.at(dependency->name));
           });
}

}  // namespace

std::vector<Unit> Compilation::units() const {
    std::vector<Unit> units = owner.units;
    for (auto& unit : units) {
        if (!unit.stands_alone) unit.archs = artifact.archs;
        unit.needs_types = unit.needs_types || typed.contains(unit.source);
    }
    return units;
}

CompileJob Compilation::job(const Unit& unit) const {
    CompileJob own = job(*unit.flags, unit.archs);
    own.needs_types = unit.needs_types;
    if (unit.stands_alone) own.rdc = own.lto = false;
    return own;
}

CompileJob Compilation::job(const UserFlags& flags, const Archs& archs) const {
    Strings include_dirs = flags.include_dirs;
    append_new(include_dirs, inherited_include_dirs);
    return {
        artifact.chain,          flags, archs, std::move(include_dirs), owner.target.offload, debug, rdc, lto, folder,
        !owner.target.is_final()};
}

bool is_linked_sealed(const Target& library) {
    return library.kind == TargetKind::library && (library.link.late_link || library.offload != Offload::none);
}

bool Compilation::keeps_debug_info() const {
    return debug ||
           std::ranges::any_of(owner.units, [](const Unit& unit) { return unit.flags->effects.asks_for_debug_info; });
}

std::vector<Compilation> compilations_for(const Configured& artifact, const PlanInput& input) {
    const PlanSettings& settings = input.settings;
    LinkModes modes(input);
    const bool rdc = modes.uses_rdc(artifact.target);
    const bool lto = modes.uses_lto(artifact);
    std::vector<const Target*> targets = {&artifact.target};
    append(targets, input.project.dependencies_of(artifact.target));
    std::erase_if(targets,
                  [&](const Target* target) { return target != &artifact.target && is_linked_sealed(*target); });
    std::vector<Compilation> compilations;
    for (const Target* target : targets) {
        const Configured& owner = input.targets.at(target->name);
        Strings include_dirs;
        for (const Target* dependency : input.project.dependencies_of(*target))
            append_new(include_dirs, dependency->compile.include_dirs);
        if (!input.generators.empty()) append_new(include_dirs, {generated_folder(settings.out_dir)});
        Strings headers;
        for (const auto& name : owner.wanted_headers) {
            include_dirs.push_back(DescriptionFolder{target_folder(settings, name)}.generated("include"));
            headers.push_back(include_dirs.back() + "/" + name + ".h");
        }
        // Artifacts that agree with a library on how to compile it share its objects.
        const bool as_its_own =
            &owner == &artifact ||
            (artifact.target.kind != TargetKind::module && owner.archs == artifact.archs &&
             modes.uses_rdc(owner.target) == rdc && modes.uses_lto(owner) == lto && owner.tools == artifact.tools);
        const std::string folder = as_its_own ? target_folder(settings, target->name) + (rdc ? "/rdc" : "/whole")
                                              : target_folder(settings, artifact.target.name) + "/deps/" + target->name;
        compilations.push_back({owner, as_its_own ? owner : artifact, std::move(include_dirs), settings.debug, rdc, lto,
                                folder, std::move(headers)});
        if (input.choices.typed.contains(target->name))
            compilations.back().typed = input.choices.typed.at(target->name);
    }
    return compilations;
}

Sharing sharing_of(const CompileJob& job) {
    if (job.flags.effects.uses_profile_files) return Sharing::nobody;
    return job.keeps_debug_info() ? Sharing::this_folder : Sharing::everybody;
}

}  // namespace cudapack
