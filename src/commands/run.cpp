#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>

#include "cudapack/base/path.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/toolchain/discover.hpp"

namespace cudapack {
namespace {

/// As Automake, CTest and Meson have it.
constexpr int skipped_status = 77;

Project outline_of(const BuildOptions& options) {
    const std::string started_in = current_folder();
    FileTable files;
    Project project = read_outline(enter_workspace(options).manifest, files, options.request.settings);
    change_folder(started_in);
    return project;
}

Strings names_of(const BuildOptions& options, const std::vector<TargetKind>& kinds) {
    if (options.request.platform.is_cross())
        throw usage_error("--target", "a program for another machine cannot run here", "`cudapack build` makes it");
    const std::string what = kind_name(kinds[0]);
    Strings names;
    for (const auto& target : outline_of(options).targets) {
        if (has(kinds, target.kind)) names.push_back(target.name);
    }
    if (names.empty()) throw usage_error({}, "the manifest has no " + what, "add [" + what + ".NAME] with its sources");
    for (const auto& name : options.request.targets) {
        if (!has(names, name))
            throw usage_error({}, fmt::format("there is no {} `{}`", what, name), suggest(name, names));
    }
    return names;
}

Strings sanitizer_command() {
    FileTable files;
    std::string folders;
    for (const auto& toolkit : toolkit_candidates(files)) folders += parent_of(toolkit.path) + ":";
    const std::string program = find_program("compute-sanitizer", folders + env("PATH"));
    if (program.empty())
        throw failure("there is no compute-sanitizer beside nvcc or on the PATH",
                      "install the toolkit's cuda-sanitizer-api package");
    // By default it exits as the test does, whatever it found; and fails a test that never reaches the GPU.
    return {program, "--error-exitcode", "1", "--require-cuda-init", "no"};
}

std::string cause_of(int status) {
    if (status <= 128 || status >= 128 + NSIG) return fmt::format("exit status {}", status);
    return fmt::format("signal {}, {}", status - 128, strsignal(status - 128));
}

}  // namespace

void fetch_dependencies(const BuildOptions& options) {
    FileTable files;
    for (const auto& dependency :
         read_outline(enter_workspace(options).manifest, files, options.request.settings).dependencies) {
        if (dependency.is_fetched())
            fmt::print("{} {}\n", dependency.name, dependency_folder(dependency, options.request.fetching));
    }
}

void select_tests(BuildOptions& options) {
    Strings tests = names_of(options, {TargetKind::test});
    if (!options.request.targets.empty()) return;
    // An outline does not show which have all their sources switched off.
    const std::string started_in = current_folder();
    FileTable files;
    const Project project = read_project(enter_workspace(options), options.request, files);
    change_folder(started_in);
    const auto is_left_out = [&](const std::string& name) { return project.find(name) == nullptr; };
    if (!std::ranges::all_of(tests, is_left_out)) std::erase_if(tests, is_left_out);
    options.request.targets = tests;
}

void select_program(BuildOptions& options) {
    Strings programs = names_of(options, {TargetKind::program, TargetKind::test});
    if (options.request.targets.size() > 1)
        throw usage_error({}, "`run` takes one program", "its own arguments go after `--`");
    if (!options.request.targets.empty()) return;
    if (programs.size() > 1) programs = names_of(options, {TargetKind::program});
    if (programs.size() > 1) throw usage_error({}, "there are several programs", "name one of " + join(programs, ", "));
    options.request.targets = programs;
}

std::string program_path(const Workspace& workspace, const std::string& target) {
    return workspace.absolute_out_dir() + "/bin/" + target;
}

bool run_tests(const Workspace& workspace, const BuildOptions& build, const TestOptions& options) {
    std::map<std::string, int> counts;
    // One at a time, since they share the GPU.
    for (const auto& name : build.request.targets) {
        Strings argv = options.sanitize ? sanitizer_command() : Strings();
        argv.push_back(program_path(workspace, name));
        append(argv, options.arguments);
        const auto start = std::chrono::steady_clock::now();
        const ProcessResult result = run_process({argv, whole_environment()});
        const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        const std::string outcome = result.ok() ? "passed" : result.status == skipped_status ? "skipped" : "failed";
        ++counts[outcome];
        if (options.json) {
            const nlohmann::ordered_json event = {{"event", "test"},    {"name", name},
                                                  {"status", outcome},  {"exit", result.status},
                                                  {"seconds", seconds}, {"output", result.output}};
            fmt::print("{}\n", event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
        } else {
            if (!result.output.empty() && (!result.ok() || options.shows_output))
                fmt::print("{}{}", result.output, result.output.ends_with('\n') ? "" : "\n");
            fmt::print("{} {} in {:.2f} s{}\n", name, outcome, seconds,
                       outcome == "failed" ? ": " + cause_of(result.status) : "");
        }
        std::fflush(stdout);
    }
    Strings totals;
    for (const char* outcome : {"passed", "failed", "skipped"}) {
        if (counts.contains(outcome)) totals.push_back(fmt::format("{} {}", counts.at(outcome), outcome));
    }
    if (!options.json) fmt::print("{}\n", join(totals, ", "));
    return !counts.contains("failed");
}

}  // namespace cudapack
