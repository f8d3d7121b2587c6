#include "cudapack/plan/planner.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/base/templates.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/driver/verdicts.hpp"
#include "cudapack/plan/trailer.hpp"
#include "cudapack/tools/clangd.hpp"

namespace cudapack {
namespace {

constexpr const char* editor_prelude = "editor.h";
constexpr uint64_t mebibyte = uint64_t{1} << 20;

}  // namespace

std::string unit_stem(const std::string& folder, const std::string& source) {
    return fmt::format("{}/{}-{}", folder, to_identifier(file_name(source)).substr(0, 60),
                       hash_bytes(source).hex().substr(0, 10));
}

std::string Planner::write(const std::string& path, std::string content) {
    add(write_action(path, std::move(content)));
    return path;
}

void Planner::add(Action action) {
    // cudapack decides how a call is split into stages, and what a compile is taken to have read.
    if (!action.split.scratch.empty() || !action.discovery.depfile.empty()) action.recipe = settings.cudapack_identity;
    const auto [position, is_new] = positions_.emplace(action.id, plan_.actions.size());
    if (is_new) return plan_.actions.push_back(std::move(action));
    if (plan_.actions[position->second] != action)
        throw failure("the plan has two different actions for " + action.id, "this is a fault in cudapack");
}

Action Planner::tool_action(const Configured& configured, const std::string& verb, const std::string& subject,
                            Strings argv, Strings inputs, const std::string& output) const {
    return {.id = relative_to(output, settings.work_dir),
            .verb = verb,
            .subject = subject,
            .origin = {configured.target.name},
            .argv = std::move(argv),
            .inputs = std::move(inputs),
            .outputs = {output},
            .tools = configured.tools};
}

Action Planner::step_action(const std::string& name, const std::string& subject, const std::string& file,
                            Strings inputs, Strings outputs) const {
    inputs.push_back(file);
    return {.id = name + " " + subject,
            .verb = name,
            .subject = subject,
            .argv = {settings.cudapack, "step", name, file},
            .inputs = std::move(inputs),
            .outputs = std::move(outputs),
            .tools = settings.cudapack_identity,
            .updates_outputs = true};
}

void Planner::plan_generators() {
    if (input.generators.empty()) return;
    Strings listed;
    Strings causes;
    for (const auto& [generator, environment, tools] : input.generators) {
        const std::string first = relative_to(generator.outputs[0], generated_folder(settings.out_dir));
        const size_t others = generator.outputs.size() - 1;
        // It is never taken from the cache: if it reads more than it lists, a clean build at least is right.
        add({.id = "generate " + first,
             .verb = "generate",
             .subject = others == 0 ? first : fmt::format("{} and {} more", first, others),
             .argv = generator.command,
             .environment = environment,
             .inputs = generator.inputs,
             .outputs = generator.outputs,
             .tools = tools,
             .always_runs = generator.always_runs,
             .cost = 1});
        plan_.generating.insert(plan_.actions.back().id);
        append(listed, generator.outputs);
        append_new(causes, generator.inputs);
    }
    append_new(causes, listed);
    before_compiling_ = {settings.work_dir + "/swept"};
    Action sweep = step_action("sweep", "${out}", write(settings.work_dir + "/generated.txt", join(listed, "\n")),
                               causes, before_compiling_);
    append(sweep.argv, {generated_folder(settings.out_dir), before_compiling_[0]});
    plan_.generating.insert(sweep.id);
    add(std::move(sweep));
}

Action Planner::source_action(const Compilation& compilation, const Unit& unit, Strings argv,
                              const std::string& output) const {
    const Configured& artifact = compilation.artifact;
    const std::string depfile = output + ".d";
    append(argv, language_arguments(unit.language, unit.source));
    append(argv, depfile_arguments(depfile));
    append(argv, output_arguments(output));
    Action action = tool_action(artifact, "compile", unit.source + " (" + artifact.target.name + ")", std::move(argv),
                                {unit.source}, output);
    action.origin.target = compilation.owner.target.name;
    action.origin.source = unit.source;
    append_new(action.inputs, unit.flags->files);
    append(action.inputs, compilation.generated_headers);
    action.after = before_compiling_;
    action.tools = Hasher().field("owner", compilation.owner.tools).field("artifact", artifact.tools).digest();
    action.discovery.depfile = depfile;
    const Tool tool = unit.has_device_code() ? Tool::nvcc : Tool::compiler;
    action.discovery.search_dirs = include_folders_in(parse_flags(tool, action.argv));
    append(action.discovery.search_dirs, include_folders_in(parse_flags(Tool::nvcc, unit.flags->in_files)));
    append(action.discovery.search_dirs, input.ambient_include_dirs);
    action.discovery.system_dirs = artifact.chain.toolkit.include_dirs;
    std::erase_if(action.discovery.search_dirs,
                  [&](const auto& folder) { return has(action.discovery.system_dirs, folder); });
    append(action.discovery.system_dirs, unit.flags->system_include_dirs);
    append(action.discovery.system_dirs, artifact.chain.host.include_dirs);
    action.sharing = sharing_of(compilation.job(unit));
    return action;
}

const Choices::Construction& Planner::construction_for(const Target& target) const {
    static const Choices::Construction none;
    const auto found = input.choices.constructions.find(target.name);
    return found == input.choices.constructions.end() ? none : found->second;
}

void Planner::add_source(Action& action, const Compilation& compilation, const std::string& source,
                         const std::string& trailer_path) {
    const Target& target = compilation.owner.target;
    const bool on_device = target.kind == TargetKind::module;
    std::string trailer;
    for (const auto& rule : target.exports.value_or(std::vector<ExportRule>())) {
        if (rule.is_instance() && input.choices.instances.at(target.name).at(rule.name).source() == source)
            trailer += instantiation_of(rule, on_device);
    }
    const Target& artifact = compilation.artifact.target;
    for (const auto& constructor : construction_for(artifact).wanted) {
        if (constructor.source != source) continue;
        trailer += construction_of(constructor, artifact.kind == TargetKind::module);
        ask(action, artifact, {std::string(constructor_prefix)});
    }
    if (trailer.empty()) return action.argv.push_back(source);
    action.inputs.push_back(write(trailer_path, trailer));
    append(action.argv, trailer_arguments(source, trailer_path));
}

void Planner::ask(Action& action, const Target& target, const Strings& signs) {
    append_new(action.verdicts, signs);
    if (!signs.empty()) plan_.asked_for[action.id] = target.name;
}

bool Planner::makes(const std::string& path) const {
    return std::ranges::any_of(plan_.actions, [&](const Action& action) { return has(action.outputs, path); });
}

void Planner::allow_rdc_verdict(Action& action, const Compilation& compilation) {
    const Target& target = compilation.owner.target;
    if (!compilation.rdc && target.link.rdc == Switch::automatic) ask(action, target, signs_of_separate_compilation());
}

void Planner::allow_verdicts(Action& action, const Compilation& compilation, bool on_rdc, const std::string& source) {
    const Target& target = compilation.owner.target;
    if (on_rdc) allow_rdc_verdict(action, compilation);
    if (const auto instances = input.choices.instances.find(target.name); instances != input.choices.instances.end()) {
        for (const auto& [name, instance] : instances->second) {
            if (!instance.is_last_try() && (source.empty() || instance.source() == source))
                ask(action, target, {std::string(instance_marker) + name});
        }
    }
}

void Planner::allow_lto_verdict(Action& action, const Compilation& compilation) {
    const Target& target = compilation.artifact.target;
    if (compilation.lto && target.link.lto == Switch::automatic) ask(action, target, signs_of_failed_lto());
}

void Planner::ask_about_interface(Action& action, const Target& target, const Strings& signs) {
    if (action.verdicts.empty()) plan_.about_interface.insert(action.id);
    ask(action, target, signs);
}

void Planner::list_for_editors(const Compilation& compilation, const Unit& unit) {
    const std::string& source = unit.source;
    if (&compilation.owner != &compilation.artifact || is_within(source, settings.work_dir)) return;
    Strings argv = editor_command(compilation.job(unit), unit.language,
                                  path_join(settings.root, path_join(settings.out_dir, editor_prelude)));
    argv.push_back(source);
    const nlohmann::json entry = {
        {"directory", settings.root}, {"file", path_join(settings.root, source)}, {"arguments", argv}};
    compile_commands_.append(compile_commands_.empty() ? "\n" : ",\n")
        .append(entry.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

std::string Planner::compile_cuda(const Compilation& compilation, const Unit& unit, NvccCall call, Purpose purpose,
                                  const std::string& suffix) {
    const std::string stem = unit_stem(compilation.folder, unit.source);
    std::string output = stem + suffix;
    if (positions_.contains(relative_to(output, settings.work_dir))) return output;
    if (purpose == Purpose::code) list_for_editors(compilation, unit);

    Action action = source_action(compilation, unit, std::move(call.argv), output);
    if (compilation.artifact.target.kind == TargetKind::module && compilation.owner.asks_architecture) {
        // To write a depfile, nvcc also preprocesses as if for the host, which a module's source need not allow.
        const int newest = std::ranges::max(compilation.artifact.archs).number;
        const std::string header =
            write(compilation.folder + "/device-pass.h",
                  fmt::format("#ifndef __CUDA_ARCH__\n#define __CUDA_ARCH__ {}0\n#endif\n", newest));
        action.inputs.push_back(header);
        action.argv.push_back(nvcc_host_include(header));
    }
    add_source(action, compilation, unit.source, stem + ".cu");
    if (!call.indirect.empty()) action.inputs.push_back(write(call.response_path, response_file(call.indirect)));
    append_new(action.discovery.search_dirs, include_folders_in(parse_flags(Tool::compiler, call.indirect)));
    if (purpose == Purpose::types) action.verb = "read types of";
    action.hides_warnings = call.hides_warnings;
    action.split = split_for(compilation, unit, output);
    action.split.checks = call.checks;
    // By itself nvcc derives symbol names from the source's absolute path.
    if (!settings.staged) action.sharing = std::min(action.sharing, Sharing::this_folder);
    action.cost = 2;
    action.memory = 500 * mebibyte;
    allow_verdicts(action, compilation, !unit.stands_alone, unit.source);
    if (!unit.stands_alone) allow_lto_verdict(action, compilation);
    add(std::move(action));
    return output;
}

Split Planner::split_for(const Compilation& compilation, const Unit& unit, const std::string& output) const {
    const std::string name = is_generated(unit.source) ? relative_to(unit.source, settings.out_dir) : unit.source;
    const Toolchain& chain = compilation.artifact.chain;
    // The host compiler keeps its counts beside its own output, which for a stage is a folder that goes away.
    return {.scratch = output + ".stages",
            .unit_name = input.project.name + "/" + compilation.owner.target.name + "/" + name,
            .objcopy = chain.host.objcopy,
            .ptxas_has_threads = chain.toolkit.at_least(13, 0),
            .may_precompile = may_precompile(compilation.job(unit)),
            .runs_whole = !settings.staged || unit.flags->effects.uses_profile_files};
}

std::string Planner::compile(const Compilation& compilation, const Unit& unit) {
    const std::string& source = unit.source;
    const CompileJob job = compilation.job(unit);
    if (unit.language == Language::cuda) return compile_cuda(compilation, unit, nvcc_object(job), Purpose::code, ".o");
    const std::string stem = unit_stem(compilation.folder, source);
    std::string object = stem + ".o";
    if (positions_.contains(relative_to(object, settings.work_dir))) return object;
    if (unit.language == Language::ptx) {
        Action action = device_action(compilation, "compile", source + " (" + compilation.artifact.target.name + ")",
                                      nvcc_plain_object(job, source, object), object);
        append_new(action.inputs, unit.flags->files);
        action.inputs.push_back(source);
        action.origin.target = compilation.owner.target.name;
        action.origin.source = source;
        action.split = split_for(compilation, unit, object);
        add(std::move(action));
        return object;
    }
    Strings argv = host_compile(job, unit.language);
    list_for_editors(compilation, unit);
    Action action = source_action(compilation, unit, std::move(argv), object);
    add_source(action, compilation, source, stem + ".cpp");
    action.cost = 12;  // it has no stages, so it must not be left for last
    action.memory = 300 * mebibyte;
    if (settings.staged && unit.language == Language::cxx && may_precompile(job))
        action.parsing = {Parsing::By::gcc, source, source};
    allow_verdicts(action, compilation, false, source);
    add(std::move(action));
    return object;
}

Action Planner::device_action(const Compilation& compilation, const std::string& verb, const std::string& subject,
                              NvccCall call, const std::string& output) const {
    Action action =
        tool_action(compilation.artifact, verb, subject, std::move(call.argv), compilation.owner.flags.files, output);
    action.hides_warnings = call.hides_warnings;
    action.fatal_warnings = std::move(call.fatal_warnings);
    action.sharing = settings.staged ? sharing_of(compilation.job()) : Sharing::this_folder;
    action.cost = 0.5;
    action.memory = 300 * mebibyte;
    return action;
}

Action Planner::device_link(const Compilation& compilation, const std::string& subject, const DeviceLink& link) {
    Action action =
        device_action(compilation, "device-link", subject, nvcc_device_link(compilation.job(), link), link.output);
    if (auto list = link.list()) action.inputs.push_back(write(link.list_path(), std::move(*list)));
    return action;
}

Wanted Planner::wanted_by(const Target& target) {
    return {target.name, target.location_of(target.kind == TargetKind::module ? "kernels" : "exports"),
            target.exports.has_value(), target.exports.value_or(std::vector<ExportRule>()),
            !target.group.empty() || !target.link.is_sealed};
}

TypeSources Planner::types_for(const Target& target) const {
    return {.constructors = construction_for(target).wanted, .uncallable = construction_for(target).uncallable};
}

Artifact Planner::artifact_for(const Configured& configured, bool rdc) const {
    const Target& target = configured.target;
    Artifact artifact{target.name,
                      input.project.name,
                      input.project.version,
                      kind_name(target.kind),
                      version_text(configured.chain.toolkit.version),
                      arch_names(configured.archs),
                      rdc};
    artifact.per_thread_stream = configured.flags.effects.per_thread_stream;
    artifact.target = configured.chain.platform.triple();
    artifact.glibc = target.toolchain.glibc;
    artifact.provides = target.provides;
    artifact.sealed = target.link.is_sealed;
    artifact.group = target.group;
    auto& files = artifact.files;
    files["json"] = target.name + ".json";
    if (target.kind == TargetKind::device || target.is_final()) return artifact;
    files["header"] = "include/" + target.header_name();
    // The file that holds all of a group has the group's name.
    files["rust"] = rust_bindings_path(target.name == target.group ? target.name + "_" : target.name);
    files["python"] = "bindings/" + target.python_file_name();
    files["julia"] = "bindings/" + target.name + ".jl";
    files["pkg-config"] = "lib/pkgconfig/" + target.name + ".pc";
    files["cmake"] = fmt::format("lib/cmake/{0}/{0}Config.cmake", target.name);
    files["cmake-version"] = fmt::format("lib/cmake/{0}/{0}ConfigVersion.cmake", target.name);
    if (target.kind == TargetKind::module) files["wolfram"] = "bindings/" + target.name + ".wl";
    return artifact;
}

std::string Planner::compile_call_path(const Configured& configured, const std::string& folder) {
    const FileSet files = embedded_folder("native");
    Strings parts;
    for (const auto& file : files) parts.push_back(file.first);
    const std::string source = write(folder + "/call.cpp", as_one_source(files, parts));
    std::string library = path_join(folder + "/python", call_path_name);
    Action action =
        tool_action(configured, "compile", "Python's call path (" + configured.target.name + ")",
                    call_path_compile(configured.chain.host, configured.flags, source, library), {source}, library);
    action.sharing = Sharing::everybody;
    action.cost = 1;
    add(std::move(action));
    return library;
}

Strings Planner::generated_files(const Configured& configured, const Artifact& artifact,
                                 const DescriptionFolder& folder) {
    Strings files;
    for (const std::string role :
         {"json", "header", "rust", "python", "julia", "wolfram", "pkg-config", "cmake", "cmake-version"}) {
        if (artifact.files.contains(role)) files.push_back(artifact.files.at(role));
    }
    if (artifact.files.contains("python")) {
        for (const auto& file : embedded_folder("python"))
            files.push_back(path_join(parent_of(call_path_file()), file.first));
        if (configured.chain.platform.is_cross()) {
            publish(artifact.name, compile_call_path(configured, folder.path), call_path_file());
        } else {
            files.push_back(call_path_file());
        }
    }
    Strings paths;
    for (const auto& file : files) {
        paths.push_back(folder.generated(file));
        publish(artifact.name, paths.back(), file);
    }
    return paths;
}

std::string Planner::plan_comments(const Compilation& compilation, const DescriptionFolder& folder) {
    const Target& target = compilation.owner.target;
    CommentsSpec spec{target.sources, compilation.job().include_dirs, folder};
    for (const auto& table : target.file_settings) append_new(spec.include_dirs, table.compile.include_dirs);
    Action action = spec_action(spec, target.name, folder.path + "/comments.json", spec.sources, {folder.comments()});
    action.after = before_compiling_;
    action.discovery.depfile = spec.depfile();
    action.discovery.reads_libraries = action.discovery.has_small_files = true;
    add(std::move(action));
    return folder.comments();
}

void Planner::publish(const std::string& target, const std::string& from, const std::string& to) {
    publication_.files[target].emplace_back(from, to);
}

Plan Planner::finish() {
    if (settings.is_for_editors) {
        publication_.files.clear();
        required_.clear();
    }
    // Building some targets leaves the editor's list as the last whole build wrote it.
    if (input.selected.size() == input.project.targets.size()) {
        publish(
            "",
            write(settings.work_dir + "/compile_commands.json", "[" + std::exchange(compile_commands_, {}) + "\n]\n"),
            "compile_commands.json");
        publish("", write(path_join(settings.work_dir, editor_prelude), render_template("editor/prelude.h", {})),
                editor_prelude);
    }
    publication_.out_dir = settings.out_dir;
    publication_.project =
        hash_bytes(relative_to(settings.root, path_join(settings.root, settings.out_dir))).hex().substr(0, 8);
    publication_.known_targets = {""};
    for (const auto& target : input.project.targets)
        append_new(publication_.known_targets, {target.name, target.group});
    Strings inputs = required_;
    Strings outputs;
    for (const auto& target : publication_.files) {
        for (const auto& [from, to] : target.second) {
            inputs.push_back(from);
            outputs.push_back(path_join(settings.out_dir, to));
        }
    }
    // One last action places every artifact, so a build that fails leaves the last good ones.
    plan_.published = outputs;
    add(spec_action(publication_, join(input.selected, ", "), settings.work_dir + "/publish.json", inputs, outputs));
    return std::move(plan_);
}

}  // namespace cudapack
