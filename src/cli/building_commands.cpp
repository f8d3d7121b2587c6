#include "cudapack/cli/building_commands.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/commands/cmake.hpp"
#include "cudapack/commands/own_crate.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {

BuildRecord BuildingCommands::run(const PlacedBuild& placed, std::FILE* json_stream) {
    if (is_json_) report_.json = json_stream;
    const Workspace& workspace = placed.workspace;
    const ScopedVariables variables(placed.environment);
    Reporter reporter(report_);
    if (!placed.note.empty()) reporter.inform(placed.note);
    BuildRecord record = build(workspace, placed.options, reporter);
    if (is_json_ || started_in_ != workspace.root) {
        for (auto& path : record.artifacts) path = path_join(workspace.root, path);
    }
    reporter.summarize(record.targets, record.artifacts,
                       path_join(workspace.root, private_folder(workspace.out_dir)) + "/timings.json");
    return record;
}

Workspace BuildingCommands::run_main_build(std::FILE* json_stream) {
    const PlacedBuild placed = EditableInstalls(enter_workspace(build_)).main_build(build_);
    run(placed, json_stream);
    return placed.workspace;
}

void BuildingCommands::build_targets() {
    const EditableInstalls installs(enter_workspace(build_));
    const BuildRecord record = run(installs.main_build(build_), stdout);
    for (const auto& other : installs.other_builds(build_)) run(other, stdout);
    if (!is_json_ && !report_.quiet) fmt::print("{}\n", join(record.artifacts, "\n"));
}

void BuildingCommands::print_commands(bool with_stages) {
    const PlacedBuild placed = EditableInstalls(enter_workspace(build_)).main_build(build_);
    const ScopedVariables variables(placed.environment);
    Reporter reporter({.quiet = true});
    fmt::print("{}", dry_run(placed.workspace, placed.options, with_stages, is_json_, reporter));
}

void BuildingCommands::run_program(const Strings& arguments) {
    select_program(build_);
    Strings argv = {program_path(run_main_build(stderr), build_.request.targets[0])};
    append(argv, arguments);
    change_folder(started_in_);
    replace_process(argv);
}

bool BuildingCommands::test(TestOptions options) {
    select_tests(build_);
    options.json = is_json_;
    options.shows_output = report_.verbose;
    return run_tests(run_main_build(stdout), build_, options);
}

void BuildingCommands::emit(const EmitOptions& options) {
    const std::string& format = options.format;
    if (options.is_optional && format != "cargo") throw usage_error({}, "only `emit cargo` can be optional");
    build_.request.kinds = {TargetKind::library, TargetKind::device, TargetKind::module};
    if (options.lists_targets) return fmt::print("{}", targets_for_cmake(build_));
    if (format == "cargo") {
        build_.is_for_cargo = true;
        adopt_cargo_settings(build_);
        if (const auto lines = cargo_lines_without_build(build_, options.is_optional)) return fmt::print("{}", *lines);
    }
    // cudapack.load() comes this way, and its settings are for that one process.
    const bool has_own_settings = !build_.request.settings.assignments.empty() || !build_.profile.empty();
    build_.request.falls_back_to_extensions = format == "python";
    const EditableInstalls installs(enter_workspace(build_));
    const PlacedBuild placed =
        format == "python" && has_own_settings ? installs.build_apart(build_) : installs.main_build(build_);
    fmt::print("{}", emit_snippet(format, placed.workspace, run(placed, stderr)));
}

void BuildingCommands::package(PackageOptions options) {
    const std::string& kind = options.kind;
    if (options.editable && kind != "wheel") throw usage_error({}, "only a wheel can be editable");
    build_.package = kind;
    build_.request.kinds = {TargetKind::library, TargetKind::device, TargetKind::module};
    if (kind == "wheel" || kind == "sdist") build_.request.kinds.push_back(TargetKind::extension);
    build_.is_for_cargo = kind == "crate";
    if (options.lists_requirements) return fmt::print("{}", backend_requirements(build_));
    hand_over_to_backend(options, build_);
    build_and_write(options);
}

void BuildingCommands::build_and_write(PackageOptions& options) {
    EditableInstalls installs(enter_workspace(build_));
    if (options.kind == "crate") build_.request.settings.features = default_features_of_own_crate();
    const auto install = options.editable ? std::optional(installs.describe(build_)) : std::nullopt;
    const PlacedBuild placed = install ? installs.build_for(*install, build_) : installs.build_apart(build_);
    if (options.is_metadata_alone || options.keeps_promise) {
        const ScopedVariables variables(placed.environment);
        Reporter reporter({.quiet = true});
        options.promised = requirements_in_advance(placed.workspace, placed.options, reporter);
    }
    const BuildRecord record = options.needs_build() ? run(placed, stderr) : BuildRecord();
    if (install && !options.is_metadata_alone) options.places = installs.remember(*install);
    const std::string written = write_package(options, build_.request, placed.workspace, record);
    if (!options.is_for_release || !options.parts_folder.empty()) fmt::print("{}\n", written);
}

}  // namespace cudapack
