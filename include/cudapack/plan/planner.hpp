#pragma once

#include "cudapack/plan/compilation.hpp"
#include "cudapack/steps/specs.hpp"
#include "cudapack/tools/nvcc.hpp"

namespace cudapack {

/// The state that planning shares between targets, and the actions that every kind of target uses.
class Planner {
  public:
    explicit Planner(const PlanInput& input) : input(input), settings(input.settings) {}

    /// Before any target. Every compile then waits for them.
    void plan_generators();

    /// Each returns the file that it makes.
    std::string compile(const Compilation& compilation, const Unit& unit);
    /// What an nvcc call that reads a .cu source is for.
    enum class Purpose { code, types };
    /// `suffix` ends the output's name.
    std::string compile_cuda(const Compilation& compilation, const Unit& unit, NvccCall call, Purpose purpose,
                             const std::string& suffix);
    /// An nvcc call on PTX, cubins or objects; the caller sets its inputs and adds it.
    [[nodiscard]] Action device_action(const Compilation& compilation, const std::string& verb,
                                       const std::string& subject, NvccCall call, const std::string& output) const;
    Action device_link(const Compilation& compilation, const std::string& subject, const DeviceLink& link);

    [[nodiscard]] Action tool_action(const Configured& configured, const std::string& verb, const std::string& subject,
                                     Strings argv, Strings inputs, const std::string& output) const;
    /// `cudapack step NAME FILE`
    [[nodiscard]] Action step_action(const std::string& name, const std::string& subject, const std::string& file,
                                     Strings inputs, Strings outputs) const;
    /// Writes the spec to `path`, too.
    template <class Spec>
    Action spec_action(const Spec& spec, const std::string& subject, const std::string& path, const Strings& inputs,
                       const Strings& outputs) {
        return step_action(std::string(Spec::step), subject, write(path, spec_text(spec)), inputs, outputs);
    }

    // What is known of a target before anything has compiled.
    [[nodiscard]] Artifact artifact_for(const Configured& configured, bool rdc) const;
    [[nodiscard]] static Wanted wanted_by(const Target& target);
    [[nodiscard]] TypeSources types_for(const Target& target) const;
    /// Plans that an artifact's description and bindings are published. Returns where its step must write them.
    Strings generated_files(const Configured& configured, const Artifact& artifact, const DescriptionFolder& folder);

    /// Returns the file in which the step that describes the target finds its doc comments.
    std::string plan_comments(const Compilation& compilation, const DescriptionFolder& folder);

    /// Lets the action answer the target's open questions by failing.
    void allow_verdicts(Action& action, const Compilation& compilation, bool on_rdc, const std::string& source);
    void allow_rdc_verdict(Action& action, const Compilation& compilation);
    /// Lets it show by failing that link-time optimisation, where cudapack chose it, does not work.
    void allow_lto_verdict(Action& action, const Compilation& compilation);
    /// Lets it ask for what the target's structs and callbacks need.
    void ask_about_interface(Action& action, const Target& target, const Strings& signs);

    std::string write(const std::string& path, std::string content);
    /// Adds it, unless the very same is there already, as when targets share a device library.
    void add(Action action);
    [[nodiscard]] bool makes(const std::string& path) const;
    void publish(const std::string& target, const std::string& from, const std::string& to);
    /// Nothing is published unless this file can be made too.
    void require(const std::string& path) { required_.push_back(path); }
    Plan finish();

    const PlanInput& input;
    const PlanSettings& settings;

  private:
    [[nodiscard]] Action source_action(const Compilation& compilation, const Unit& unit, Strings argv,
                                       const std::string& output) const;
    [[nodiscard]] Split split_for(const Compilation& compilation, const Unit& unit, const std::string& output) const;
    /// For another machine than the one that cudapack holds it for.
    std::string compile_call_path(const Configured& configured, const std::string& folder);
    /// Names the source, with any trailer that it needs.
    void add_source(Action& action, const Compilation& compilation, const std::string& source,
                    const std::string& trailer_path);
    [[nodiscard]] const Choices::Construction& construction_for(const Target& target) const;
    void ask(Action& action, const Target& target, const Strings& signs);
    void list_for_editors(const Compilation& compilation, const Unit& unit);

    Plan plan_;
    std::map<std::string, size_t> positions_;  // of the actions, by id
    PublishSpec publication_;
    Strings required_;
    Strings before_compiling_;
    std::string compile_commands_;
};

/// A name for a source's files that no other source has: `x/k.cu` and `y/k.cu` differ, and so do `a.cu` and `a.cpp`.
std::string unit_stem(const std::string& folder, const std::string& source);

void plan_library(Planner& planner, const Configured& configured);
void plan_device_library(Planner& planner, const Configured& configured);
/// A program, test or extension. Its libraries must have been planned.
void plan_final(Planner& planner, const Configured& configured);
void plan_module(Planner& planner, const Configured& configured);

/// For each table with `each = true` whose modules have all been planned.
void plan_module_groups(Planner& planner);

}  // namespace cudapack
