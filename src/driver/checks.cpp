#include "cudapack/driver/checks.hpp"

#include <fmt/core.h>

namespace cudapack {
namespace {

using ExternVariables = SourceChecks::ExternVariables;

constexpr const char* lost_calls_step = "find-lost-calls";
constexpr const char* extern_variables_step = "find-extern-variables";
constexpr const char* c_names_pass = "--but-c-names";

Action check_stage(const Action& call, const std::string& cudapack, const char* step, const Strings& inputs) {
    return {.id = fmt::format("{} {} {}", call.id, step, inputs.at(0)),
            .verb = step,
            .subject = call.subject,
            .argv = {cudapack, "step", step},
            .inputs = inputs,
            .recipe = call.recipe};
}

}  // namespace

Actions check_stages(const Action& call, const FrontEndFiles& pass, const std::string& cudapack) {
    const SourceChecks& checks = call.split.checks;
    Actions stages;
    if (checks.lost_calls && !pass.device_program.empty()) {
        Action stage = check_stage(call, cudapack, lost_calls_step, {pass.preprocessed, pass.device_program});
        append(stage.argv, stage.inputs);
        stage.origin.arch = pass.arch;
        stages.push_back(std::move(stage));
    }
    if (checks.extern_variables == ExternVariables::allowed) return stages;
    Action stage = check_stage(call, cudapack, extern_variables_step, {pass.preprocessed});
    stage.argv.push_back(pass.preprocessed);
    if (checks.extern_variables == ExternVariables::refused_unless_c) stage.argv.emplace_back(c_names_pass);
    append(stage.argv, call.discovery.system_dirs);
    // nvcc's own errors come first.
    if (!pass.device_program.empty()) stage.inputs.push_back(pass.device_program);
    stages.push_back(std::move(stage));
    return stages;
}

std::optional<std::string> run_check(const std::string& step, const Strings& arguments,
                                     const std::function<std::string(const std::string& path)>& read) {
    if (step == lost_calls_step) return lost_calls_in(read(arguments.at(1)), read(arguments.at(0)));
    if (step != extern_variables_step) return std::nullopt;
    const std::string preprocessed = read(arguments.at(0));
    Strings system_dirs(arguments.begin() + 1, arguments.end());
    const bool spares_c_names = std::erase(system_dirs, c_names_pass) > 0;
    const auto rule = spares_c_names ? ExternVariables::refused_unless_c : ExternVariables::refused;
    return extern_variables_in(preprocessed, rule, system_dirs);
}

}  // namespace cudapack
