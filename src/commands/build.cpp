#include "cudapack/commands/build.hpp"

#include "cudapack/base/codec.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/commands/lost_exports.hpp"
#include "cudapack/configure/archs.hpp"
#include "cudapack/configure/configure.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/emit/snippets.hpp"
#include "cudapack/exec/graph.hpp"
#include "cudapack/explain/explainer.hpp"
#include "cudapack/manifest/checks.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/model/description.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/glob.hpp"
#include "cudapack/os/resources.hpp"
#include "cudapack/os/signals.hpp"
#include "cudapack/plan/plan.hpp"
#include "cudapack/staged/nvcc_call.hpp"
#include "cudapack/staged/shared_parsing.hpp"
#include "cudapack/steps/output_folder.hpp"
#include "cudapack/toolchain/discover.hpp"

namespace cudapack {
namespace {

/// All that decides a build's result and is not in a file.
Digest invocation_of(const Workspace& workspace, const BuildOptions& options) {
    Hasher hasher;
    hasher.field("root", workspace.root)
        .field("manifest", workspace.manifest)
        .field("out", workspace.out_dir)
        .field("cudapack", own_executable());
    hasher.field("targets", join(options.request.targets, "\n"))
        .field("kinds", encode(options.request.kinds))
        .field("archs", join(options.request.archs, "\n"))
        .field("extensions", encode(options.request.falls_back_to_extensions))
        .field("cargo", encode(options.is_for_cargo))
        .field("machine", options.request.platform.machine)
        .field("arch variables", join(environment_of(arch_variables()), "\n"))
        .field("options", encode(options.request.settings.assignments))
        .field("features", encode(options.request.settings.features))
        .field("environment", join(discovery_environment(), "\n"));
    return hasher.field("nvcc", options.plain_nvcc ? "plain" : "staged").field("purpose", options.package).digest();
}

/// A value may be a token, which must not lie in the output folder.
Digest digest_of_variables(const Strings& names) { return hash_bytes(encode(environment_of(names))); }

std::string record_path(const Workspace& workspace) { return workspace.work_dir + "/last-build"; }

/// Costs one `stat` for each file, and needs neither the manifest's meaning nor a plan.
std::optional<BuildRecord> unchanged_build(const Workspace& workspace, Digest invocation) {
    auto record = decode<BuildRecord>(try_read_file(record_path(workspace)).value_or(""));
    if (!record || record->invocation != invocation || record->environment != digest_of_variables(record->variables))
        return std::nullopt;
    const auto freshness = record->files.refresh();
    if (freshness == FileSnapshot::Freshness::changed) return std::nullopt;
    if (freshness == FileSnapshot::Freshness::touched) write_file(record_path(workspace), encode(*record));
    return record;
}

Store open_store(const BuildOptions& options, Observer& observer) {
    CacheOptions cache = options.no_cache ? CacheOptions() : CacheOptions::from_environment();
    if (!options.remote_cache.empty()) cache.remote.url = options.remote_cache;
    cache.remote.write = cache.remote.write || options.remote_write;
    if (options.request.fetching.offline) cache.remote = {};
    return {std::move(cache), [&observer](const std::string& message) { observer.warn(message); }};
}

RunnerOptions runner_options(const BuildOptions& options, const Project& project, int lock) {
    RunnerOptions runner{options.jobs == 0 ? default_jobs() : options.jobs,
                         free_memory() / options.memory_shares,
                         {},
                         options.launcher_jobs,
                         lock};
    runner.history = project.name + (options.request.is_hurried || options.profile == "debug" ? options.profile : "");
    if (options.launcher.empty()) return runner;
    runner.launcher = shell_split(options.launcher).value_or(Strings());
    if (!runner.launcher.empty()) runner.launcher[0] = find_program(runner.launcher[0], env("PATH"));
    if (runner.launcher.empty() || runner.launcher[0].empty()) {
        throw usage_error("--launcher", "`" + options.launcher + "` is not a program and its arguments",
                          "write it as in --launcher 'srun --quiet -c1'");
    }
    return runner;
}

Executor::Splitter splitter_for(Observer& observer) {
    return [&observer](const Action& call, Executor& executor) { return run_in_stages(call, executor, observer); };
}

Packaging packaging_for(const std::string& kind) {
    return kind.empty()                         ? Packaging::none
           : kind == "wheel" || kind == "julia" ? Packaging::for_interpreters
                                                : Packaging::for_compilers;
}

PlanInput plan_input(Project project, const Workspace& workspace, const BuildOptions& options, FileTable& files,
                     Store& store) {
    check_nvcc_can_take(workspace.root, false, workspace.manifest);
    check_nvcc_can_take(workspace.out_dir, true, "the output folder");
    BuildRequest request = options.request;
    request.is_debug = workspace.debug;
    return {configure(std::move(project), request, files, store),
            {workspace.root, workspace.out_dir, workspace.work_dir, own_executable(), files.observe(own_executable()),
             workspace.debug, !options.plain_nvcc, packaging_for(options.package), options.is_for_cargo}};
}

Plan plan_interruptibly(const PlanInput& input) {
    const ImmediateInterrupts interrupts;
    return make_plan(input);
}

std::string guess_path(const Workspace& workspace, const std::string& target, const std::string& what) {
    return target_folder({.work_dir = workspace.work_dir}, target) + "/" + what;
}

/// Starts from the constructors and the types that the last build needed, so that an edit compiles their source once.
void take_guesses(PlanInput& input, const Workspace& workspace) {
    for (const auto& target : input.selected) {
        if (auto wanted =
                parse_constructors_verdict(try_read_file(guess_path(workspace, target, "constructors")).value_or("")))
            input.choices.constructions[target] = {std::move(*wanted), {}, true};
        for (const auto& source : split(try_read_file(guess_path(workspace, target, "typed")).value_or(""), "\n"))
            input.choices.typed[target].insert(source);
    }
}

/// Whether the plan could change with what is in the targets' interfaces. It saves a dry run from compiling to find
/// out.
bool may_have_structs_or_callbacks(const PlanInput& input, FileTable& files) {
    return std::ranges::any_of(input.targets, [&](const auto& entry) {
        const Target& target = entry.second.target;
        Strings folders = target.compile.include_dirs;
        for (const auto& settings : target.file_settings) append(folders, settings.compile.include_dirs);
        return !input.generators.empty() ||
               sources_mention(target, folders, {"struct", "class", "union", "cufftXtSetCallback"}, files);
    });
}

/// How much of a plan to run.
enum class PlanPart {
    everything,
    questions,             ///< only what could give a verdict
    questions_about_code,  ///< but for those about the interface's structs and callbacks
};

/// Plans and runs until no verdict asks for another plan. The last one follows from the inputs alone, since every
/// choice starts empty or is checked.
bool settle(PlanInput& input, Executor& executor, PlanPart part, Strings& published) {
    while (true) {
        Plan plan = plan_interruptibly(input);
        published = plan.published;
        if (part != PlanPart::everything) {
            std::erase_if(plan.actions, [&](const Action& action) { return plan.generating.contains(action.id); });
            plan.actions = with_prerequisites(plan.actions, [&](const Action& action) {
                return !action.verdicts.empty() &&
                       (part == PlanPart::questions || !plan.about_interface.contains(action.id));
            });
        }
        const Executor::Result result = executor.run(std::move(plan.actions));
        if (result.failed || result.verdicts.empty()) return !result.failed;
        // Several verdicts may say the same; any that matters still will be given again.
        const auto& [id, output] = *std::min_element(result.verdicts.begin(), result.verdicts.end());
        input.choices.revise(plan.asked_for.at(id), output);
    }
}

}  // namespace

BuildRecord build(const Workspace& workspace, const BuildOptions& options, Observer& observer) {
    BuildRecord record{invocation_of(workspace, options)};
    if (auto unchanged = unchanged_build(workspace, record.invocation)) return std::move(*unchanged);

    FileTable files;
    Store store = open_store(options, observer);
    Project project = read_project(workspace, options.request, files);
    record.glob_folders = listed_folders(files);
    PlanInput input = plan_input(std::move(project), workspace, options, files, store);
    // The architecture may be this machine's GPU's.
    if (options.request.is_hurried) files.observe("/proc/driver/nvidia/gpus", Aspect::listing);
    record.variables = input.project.variables;
    record.has_options_from_variables = input.project.has_options_from_variables;
    record.environment = digest_of_variables(record.variables);
    record.targets = input.selected;
    record.absent_cfgs = cfg_names(input.project.left_out);
    for (const auto& note : input.notes) observer.inform(note);

    const OutputLock lock(workspace.out_dir,
                          [&] { observer.warn("waiting for another build in " + workspace.out_dir); });
    RunnerOptions runner = runner_options(options, input.project, lock.descriptor());
    auto shared = std::make_unique<SharedParsing>(workspace.work_dir + "/shared", observer);
    runner.find_quicker_way = std::bind_front(&SharedParsing::quicker_way, shared.get());
    Explainer explainer(input, runner.jobs, observer);
    Executor executor(workspace.work_dir, files, store, runner, explainer, splitter_for(observer));
    const EarlierExports earlier_exports(input, workspace.out_dir);
    take_guesses(input, workspace);
    bool succeeded = false;
    try {
        succeeded = settle(input, executor, PlanPart::everything, record.artifacts);
    } catch (const Interrupted&) {
        executor.save_journal(false);
        throw;
    }
    // Once the record is written, the next build has nothing to do, and would not remove what a kill had left of this.
    shared.reset();
    const auto own_output = executor.undeclared_read_of(record.artifacts);
    record.files = executor.save_journal(succeeded && input.selected.size() == input.project.targets.size());
    store.trim();
    if (!succeeded) throw BuildFailed();
    earlier_exports.report_lost(explainer, observer);
    for (const auto& [target, construction] : input.choices.constructions)
        update_file(guess_path(workspace, target, "constructors"), constructors_verdict(construction.wanted));
    for (const auto& [target, sources] : input.choices.typed)
        update_file(guess_path(workspace, target, "typed"), join({sources.begin(), sources.end()}, "\n"));
    if (own_output) {
        remove_file(record_path(workspace));
        throw usage_error(
            workspace.manifest,
            "the build reads " + *own_output + ", which it also writes, so it would always be one build behind",
            "share the sources through a `kind = [\"device\"]` library in `deps`, or give each library a manifest of "
            "its own");
    }

    for (const auto& target : record.targets) {
        if (has(record.artifacts, path_join(workspace.out_dir, target + ".json"))) record.described.push_back(target);
    }
    std::erase_if(record.artifacts, [&](const std::string& path) {
        if (is_within(path, path_join(workspace.out_dir, "bindings"))) return true;
        return !is_within(path, path_join(workspace.out_dir, "bin")) &&
               !has(Strings{".a", ".so", ".ptx", ".cubin", ".fatbin"}, extension_of(path));
    });
    record.is_complete = files.trusted();
    if (record.is_complete) {
        write_file(record_path(workspace), encode(record));
    } else {
        remove_file(record_path(workspace));
    }
    return record;
}

Configuration configure_alone(const Workspace& workspace, const BuildOptions& options, Observer& observer) {
    FileTable files;
    Store store = open_store(options, observer);
    return configure(read_project(workspace, options.request, files), options.request, files, store);
}

void prepare_for_editors(const Workspace& workspace, const BuildOptions& options, Observer& observer) {
    FileTable files;
    Store store = open_store(options, observer);
    PlanInput input = plan_input(read_project(workspace, options.request, files), workspace, options, files, store);
    input.settings.is_for_editors = true;
    const Plan plan = plan_interruptibly(input);
    const OutputLock lock(workspace.out_dir, {});
    Explainer explainer(input, 1, observer);
    Executor executor(workspace.work_dir, files, store, runner_options(options, input.project, lock.descriptor()),
                      explainer, {});
    if (executor
            .run(with_prerequisites(plan.actions,
                                    [&](const Action& action) { return action.outputs == plan.published; }))
            .failed)
        throw BuildFailed();
}

std::string dry_run(const Workspace& workspace, const BuildOptions& options, bool stages, bool json,
                    Observer& observer) {
    FileTable files;
    Store store = open_store(options, observer);
    PlanInput input = plan_input(read_project(workspace, options.request, files), workspace, options, files, store);
    const bool has_questions = !plan_interruptibly(input).asked_for.empty();
    // A dry run starts no command of the user's, so it goes by what the generators wrote last time.
    const bool lacks_generated = std::ranges::any_of(input.project.generators, [](const Generator& generator) {
        return !std::ranges::all_of(generator.outputs, [](const auto& path) { return stamp_of(path).exists(); });
    });
    if (has_questions && lacks_generated) {
        observer.warn("the generators have not run yet, so a build may choose other commands than these");
    } else if (has_questions) {
        const TemporaryFolder folder;
        const std::string work_dir = std::exchange(input.settings.work_dir, folder.path());
        const RunnerOptions runner = runner_options(options, input.project, -1);
        Explainer explainer(input, runner.jobs, observer);
        Executor executor(folder.path(), files, store, runner, explainer, splitter_for(observer));
        Strings published;
        const PlanPart part =
            may_have_structs_or_callbacks(input, files) ? PlanPart::questions : PlanPart::questions_about_code;
        if (!settle(input, executor, part, published))
            observer.warn("the sources do not compile, so a build may choose other commands than these");
        input.settings.work_dir = work_dir;
    }
    store.trim();
    Actions actions = plan_interruptibly(input).actions;
    if (stages) actions = open_into_stages(actions);
    return json ? plan_as_json(actions, workspace.root) : shell_script(actions, workspace.root);
}

std::vector<Artifact> read_artifacts(const Workspace& workspace, const BuildRecord& record, bool extensions_too) {
    std::vector<Artifact> artifacts;
    for (const auto& target : record.described) {
        Artifact artifact = parse_artifact(read_file(path_join(workspace.out_dir, target + ".json")));
        if (artifact.is_library() || artifact.is_module() || (extensions_too && artifact.is_extension()))
            artifacts.push_back(std::move(artifact));
    }
    if (artifacts.empty() && record.absent_cfgs.empty()) {
        throw usage_error(
            {},
            std::string("none of the targets is a library or a module") + (extensions_too ? " or an extension" : ""),
            "a device library cannot be used by itself: name a library or a module that has it in `deps`");
    }
    return artifacts;
}

Strings listed_folders(const FileTable& files) {
    Strings folders;
    for (const auto& seen : files.observations()) {
        if (seen.aspect == Aspect::listing || seen.aspect == Aspect::whole_listing) folders.push_back(seen.path);
    }
    return folders;
}

Strings watched_paths(const Workspace& workspace, const BuildRecord& record) {
    const std::string out_dir = workspace.absolute_out_dir();
    Strings paths;
    for (const auto& [seen, stamp] : record.files.present) {
        const bool is_read = seen.aspect == Aspect::content || seen.aspect == Aspect::identity;
        if (is_read && stamp.is_file() && !is_within(workspace.absolute(seen.path), out_dir))
            paths.push_back(workspace.absolute(seen.path));
    }
    FileTable files;
    for (const auto& folder : record.glob_folders) {
        // A glob such as `*/*.cu` looks into the outer build's own folder, which changes with each of its runs.
        const bool is_outer_builds =
            is_within(out_dir, workspace.absolute(folder)) && is_generated_folder(folder, files);
        if (folder == "." || !is_outer_builds) paths.push_back(workspace.absolute(folder));
    }
    return paths;
}

}  // namespace cudapack
