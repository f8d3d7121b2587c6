#include "cudapack/configure/configure.hpp"

#include <fmt/core.h>

#include <set>

#include "cudapack/base/codec.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/configure/ambient_flags.hpp"
#include "cudapack/configure/archs.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/configure/outside.hpp"
#include "cudapack/configure/units.hpp"
#include "cudapack/diagnose/compatibility.hpp"
#include "cudapack/diagnose/inspection.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/manifest/checks.hpp"
#include "cudapack/model/nvidia.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/resources.hpp"
#include "cudapack/toolchain/discover.hpp"

namespace cudapack {
namespace {

Strings ambient_include_dirs() {
    Strings folders;
    for (const auto& variable : header_variables()) {
        for (const auto& folder : split(env(variable), ":")) append_new(folders, {normalized(folder)});
    }
    return folders;
}

/// Whether a setting or a variable may name something by its path from this folder.
bool depends_on_folder(const ToolchainRequest& request) {
    const std::string variables = join(discovery_environment(), ":");
    // A space may part words, or belong to a path.
    Strings words = split(variables, ":=,'\"");
    append(words, split(variables, ":=,'\" "));
    words.push_back(request.host_compiler);
    const auto is_here = [](const std::string& word) { return !word.starts_with('/') && stamp_of(word).exists(); };
    return !request.host_flags.empty() || std::ranges::any_of(words, is_here);
}

/// `find_toolchain`, through the cache: asking the compilers takes far longer than checking that they are unchanged.
Toolchain cached_toolchain(const ToolchainRequest& request, FileTable& files, Store& store) {
    using Entry = std::pair<Toolchain, std::vector<Observation>>;
    const Digest key = Hasher()
                           .field("toolchain", encode(request))
                           .field("environment", join(discovery_environment(), "\n"))
                           .field("cudapack", files.observe(own_executable(), Aspect::identity))
                           .field("folder", depends_on_folder(request) ? current_folder() : "")
                           .digest();
    auto entry = decode<Entry>(store.get(key, Store::Reach::here).value_or(""));
    if (entry && files.all_hold(entry->second)) return entry->first;

    FileTable probed;
    Toolchain chain = find_toolchain(request, probed);
    store.put(key, encode(Entry{chain, probed.observations()}), Store::Reach::here);
    if (!files.all_hold(probed.observations())) files.distrust();
    return chain;
}

/// Whether a module's sources could declare something else for each architecture.
bool asks_architecture(const Configured& configured, const Project& project, FileTable& files) {
    const Target& target = configured.target;
    const Strings words = {"__CUDA_ARCH", "PTX_ARCH"};
    Strings flags = configured.flags.nvcc;
    for (const Strings* more : {&configured.flags.host, &configured.flags.in_files, &target.compile.defines})
        append(flags, *more);
    // A file that a flag names, as -include does, may ask too.
    if (!configured.flags.files.empty() || !target.file_settings.empty() || !project.generators.empty() ||
        std::ranges::any_of(words, [&](const auto& word) { return contains(join(flags, " "), word); }))
        return true;
    Strings folders = target.compile.include_dirs;
    for (const Target* dependency : project.dependencies_of(target)) append(folders, dependency->compile.include_dirs);
    append(folders, include_folders_in(parse_flags(Tool::nvcc, flags)));
    append(folders, ambient_include_dirs());
    return sources_mention(target, folders, words, files);
}

Configured configure_target(const Target& target, const Project& project, const BuildRequest& request, FileTable& files,
                            Strings& notes, const std::function<Toolchain(const ToolchainRequest&)>& toolchain_for) {
    Configured configured{target};
    const UserFlags& flags = configured.flags = read_flags(target, files);
    try {
        configured.chain = toolchain_for({target.toolchain.cuda,
                                          target.toolchain.host_compiler,
                                          target.offload != Offload::none,
                                          flags.effects.allows_any_compiler,
                                          flags.toolchain,
                                          {request.platform.machine, parse_version(target.toolchain.glibc)},
                                          needs_toolkit(target, project)});
    } catch (Error& error) {
        if (!target.toolchain.cuda_reason.empty())
            error.help += "\nthe major version must match, since " + target.toolchain.cuda_reason;
        throw;
    }
    const Toolchain& chain = configured.chain;
    if (!ambient_cxx().program.empty() && chain.host.origin == "PATH" && !request.platform.is_cross()) {
        append_new(notes,
                   {fmt::format("CXX names {}, which cannot be used with this toolkit, so the host compiler is {}",
                                ambient_cxx().program, chain.host.cxx)});
    }
    const std::vector<Located> archs = requested_archs(target, request.archs, notes);
    configured.archs = resolve_archs(archs, chain.toolkit, files);
    if (request.is_hurried)
        configured.archs = one_of(configured.archs, !archs.empty(), request.platform, chain.toolkit);
    make_units(configured, files, notes);
    guess_typed_units(configured, files);
    for (const auto& rule : target.exports.value_or(std::vector<ExportRule>())) {
        if (rule.is_instance())
            configured.instance_candidates[rule.name] = instance_candidates(configured.target, rule, files);
    }

    Hasher tools;
    tools.field("toolkit", chain.toolkit.identity)
        .field("host", chain.host.identity)
        .field("offload", chain.offload.identity);
    if (std::ranges::any_of(configured.units,
                            [](const Unit& unit) { return unit.flags->effects.asks_for_this_processor; })) {
        tools.field("processor", processor_model());
        files.distrust();
    }
    configured.tools = tools.digest();
    if (target.link.late_link && !target.has_source(Language::cuda) && target.deps.empty()) {
        throw usage_error(target.location_of("late-link"), "`" + target.name + "` has no device code to link into",
                          "remove `late-link`");
    }
    return configured;
}

/// nvlink passes over what lacks an architecture, and then says only that something is undefined, if anything.
void check_prebuilt(const Target& owner, const Archs& archs) {
    for (const auto& path : owner.prebuilt) {
        if (is_generated(path)) continue;
        const Inspection found = inspect_file(path, 0);
        for (const auto& arch : archs) {
            if (found.units == 0 || found.runs_on(arch.number) || !has(known_capabilities(), arch.number)) continue;
            throw failure(path + " has no code for " + Arch{arch.number}.name(),
                          "rebuild it for all of `archs`, or take that architecture out", owner.location_of("deps"));
        }
    }
}

/// A library's files are chosen by its own architectures, whoever takes them in.
void check_file_archs_agree(const Configured& artifact, const Configured& below) {
    if (below.archs == artifact.archs || std::ranges::none_of(below.target.file_settings, &FileSettings::limits_archs))
        return;
    throw usage_error(artifact.target.location_of("archs"),
                      fmt::format("`{}` picks files by architecture, so `{}` must have the same `archs`",
                                  below.target.name, artifact.target.name),
                      "set `archs` once, in [build]");
}

Strings wanted_headers(const Target& target, const Project& project, FileTable& files) {
    Strings libraries = target.deps;
    Strings folders = target.compile.include_dirs;
    for (const auto& settings : target.file_settings) append(folders, settings.compile.include_dirs);
    std::erase_if(libraries, [&](const std::string& name) {
        return project.find(name)->kind != TargetKind::library ||
               (project.generators.empty() && !sources_mention(target, folders, {name + ".h"}, files));
    });
    return libraries;
}

std::vector<Target*> libraries_first(Project& project) {
    std::vector<Target*> targets;
    targets.reserve(project.targets.size());
    for (auto& target : project.targets) targets.push_back(&target);
    // A target has more libraries below it than any of those has.
    std::ranges::stable_sort(targets, {},
                             [&](const Target* target) { return project.dependencies_of(*target).size(); });
    return targets;
}

/// Code that includes a library's headers must see them as the library does.
void inherit_provided_macros(Target& target, const Project& project, const Configuration& configured) {
    for (const Target* library : project.dependencies_of(target)) {
        for (const auto& [name, holds] : configured.targets.at(library->name).target.provides) {
            if (holds && !has(target.compile.redefined, name)) append_new(target.compile.defines, {name + "=1"});
        }
    }
}

Strings select_targets(const Project& project, const BuildRequest& request) {
    Strings names;
    Strings selected = request.targets;
    for (const auto& target : project.targets) std::erase(selected, target.group);
    for (const auto& target : project.targets) {
        names.push_back(target.name);
        if (!target.group.empty() && has(request.targets, target.group)) selected.push_back(target.name);
        if (request.targets.empty() && (request.kinds.empty() || has(request.kinds, target.kind)))
            selected.push_back(target.name);
    }
    if (request.falls_back_to_extensions && request.targets.empty() &&
        std::ranges::none_of(project.targets, &Target::has_bindings)) {
        for (const auto& target : project.targets) {
            if (target.kind == TargetKind::extension) selected.push_back(target.name);
        }
    }
    for (const auto& name : Strings(selected)) {
        if (const auto absent = std::ranges::find(project.left_out, name, &Target::name);
            absent != project.left_out.end())
            throw usage_error(absent->where, "`" + name + "` is left out by `when`", "switch it on with --set");
        if (!has(names, name)) throw usage_error({}, "there is no target `" + name + "`", suggest(name, names));
        // Their plain names and their headers come from their own builds.
        for (const Target* below : project.dependencies_of(*project.find(name))) {
            if (below->kind == TargetKind::library) selected.push_back(below->name);
        }
    }
    sort_unique(selected);
    return selected;
}

}  // namespace

bool needs_toolkit(const Target& target, const Project& project) {
    const auto is_nvidias = [](const std::string& name) {
        return name == "cuda" || find_nvidia_library(name) != nullptr;
    };
    std::vector<const Target*> parts = project.dependencies_of(target);
    parts.push_back(&target);
    return std::ranges::any_of(parts, [&](const Target* part) {
        return part->has_source(Language::cuda) || part->has_source(Language::ptx) || !part->prebuilt.empty() ||
               part->offload != Offload::none || part->kind == TargetKind::device || part->link.late_link ||
               std::ranges::any_of(part->link.links, is_nvidias);
    });
}

Configuration configure(Project project, const BuildRequest& request, FileTable& files, Store& store) {
    add_ambient_flags(project, request);
    check_project(project);

    Configuration result{.selected = select_targets(project, request), .ambient_include_dirs = ambient_include_dirs()};
    std::map<ToolchainRequest, Toolchain> chains;
    const auto toolchain_for = [&](const ToolchainRequest& needs) {
        if (!chains.contains(needs)) chains[needs] = cached_toolchain(needs, files, store);
        return chains.at(needs);
    };
    std::set<std::string> needed(result.selected.begin(), result.selected.end());
    std::set<std::string> in_modules;
    for (const auto& name : result.selected) {
        const bool is_module = project.find(name)->kind == TargetKind::module;
        if (is_module) in_modules.insert(name);
        for (const Target* below : project.dependencies_of(*project.find(name))) {
            needed.insert(below->name);
            if (is_module) in_modules.insert(below->name);
        }
    }
    OutsideInputs outside(project, request, files, store);
    for (const auto& generator : project.generators) result.generators.push_back(outside.locate(generator));
    for (Target* next : libraries_first(project)) {
        Target& target = *next;
        if (!needed.contains(target.name)) continue;
        inherit_provided_macros(target, project, result);
        target.is_hurried = request.is_hurried;
        if (request.is_hurried && target.link.lto == Switch::automatic) target.link.lto = Switch::off;
        outside.add_packages(target);
        const Interpreter python = target.kind == TargetKind::extension ? outside.add_python(target) : Interpreter();
        Configured& configured = result.targets[target.name] =
            configure_target(target, project, request, files, result.notes, toolchain_for);
        configured.python = python;
        if (target.is_final()) configured.wanted_headers = wanted_headers(target, project, files);
    }
    for (const auto& name : in_modules)
        result.targets.at(name).asks_architecture = asks_architecture(result.targets.at(name), project, files);
    for (const auto& name : result.selected) {
        const Configured& artifact = result.targets.at(name);
        check_prebuilt(artifact.target, artifact.archs);
        for (const Target* below : project.dependencies_of(artifact.target)) {
            check_prebuilt(*below, artifact.archs);
            check_file_archs_agree(artifact, result.targets.at(below->name));
        }
    }
    result.project = std::move(project);
    return result;
}

}  // namespace cudapack
