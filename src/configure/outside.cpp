#include "cudapack/configure/outside.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/dependency/pkg_config.hpp"
#include "cudapack/dependency/python.hpp"
#include "cudapack/manifest/sources.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/toolchain/probe.hpp"
#include "cudapack/tools/gnu.hpp"

namespace cudapack {
namespace {

Usage usage_of_folder(const Dependency& dependency, const std::string& folder, FileTable& files) {
    const auto is_folder = [&](const std::string& path) { return files.exists(path) && stamp_of(path).is_folder(); };
    if (!is_folder(folder))
        throw usage_error(dependency.where, "the folder " + folder + " does not exist", path_help(folder));
    Usage usage;
    for (const auto& name :
         dependency.include_dirs.value_or(Strings{is_folder(folder + "/include") ? "include" : "."})) {
        usage.include_dirs.push_back(normalized(path_join(folder, name)));
        if (is_folder(usage.include_dirs.back())) continue;
        Strings present;
        for (const auto& entry : list_folder(folder)) {
            if (entry.is_folder) present.push_back(entry.name);
        }
        throw usage_error(dependency.where, "`" + dependency.name + "` has no folder " + name,
                          present.empty() ? "it has no folders; if it is a submodule, run `git submodule update --init`"
                                          : suggest(name, present));
    }
    return usage;
}

/// Memory, streams and errors pass between the two, so they share one runtime.
void match_cuda(Target& target, const Dependency& dependency, const std::string& version) {
    const std::string major = version.substr(0, version.find('.'));
    const auto allows = [&](int minor) {
        return meets_requirement({parse_version(major).at(0), minor}, target.toolchain.cuda) == true;
    };
    if (std::ranges::none_of(std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, allows)) {
        throw usage_error(
            target.location_of("cuda"),
            fmt::format("the installed {} was built with CUDA {}, which `cuda` rules out", dependency.address, version),
            "install a build of it for your CUDA, or change `cuda`");
    }
    target.toolchain.cuda += (target.toolchain.cuda.empty() ? "" : ", ") + major;
    target.toolchain.cuda_reason = fmt::format("the installed {} was built with CUDA {}", dependency.address, version);
    if (!target.key_locations.contains("cudart")) target.link.shared_cudart = true;
}

void add_usage(Target& target, const Dependency& dependency, const Usage& usage) {
    append_new(target.compile.include_dirs, usage.include_dirs);
    append_new(target.system_include_dirs, usage.system_include_dirs);
    // The manifest has the last word.
    const auto put_first = [&](Strings& own, Strings given, size_t name_start) {
        std::erase_if(given, [&](const std::string& word) {
            return has(target.compile.redefined, word.substr(name_start, word.find('=') - name_start));
        });
        own.insert(own.begin(), given.begin(), given.end());
    };
    put_first(target.compile.defines, usage.defines, 0);
    put_first(target.compile.nvcc_flags, usage.nvcc_flags, 2);
    put_first(target.compile.host_flags, usage.host_flags, 2);
    append_new(target.link.links, usage.links);
    append_new(target.link.link_dirs, usage.link_dirs);
    if (year_of(usage.standard) > year_of(target.compile.standard))
        target.compile.standard =
            replace_all(target.compile.standard, year_of(target.compile.standard), year_of(usage.standard));
    if (!usage.cuda.empty()) match_cuda(target, dependency, usage.cuda);
    if (target.kind != TargetKind::extension) return;
    append_new(target.link.links, usage.extension_links);
    if (dependency.address == "torch") {
        const std::string& name = target.import_name.empty() ? target.name : target.import_name;
        put_first(target.compile.defines, {"TORCH_EXTENSION_NAME=" + name.substr(name.rfind('.') + 1)}, 0);
    }
    if (usage.extension_sources.empty()) return;
    append_new(target.sources, usage.extension_sources);
    target.file_settings.push_back({.files = usage.extension_sources,
                                    .where = dependency.where,
                                    .compile = {.host_flags = usage.extension_source_flags}});
}

/// An `assert` in a fetched file would otherwise put the user's home folder into a package.
void hide_cache_folder(Target& target, const Project& project) {
    const std::string folder = user_cache_folder() + "/dependencies/";
    Strings paths = target.sources;
    append(paths, target.compile.include_dirs);
    for (const auto& table : target.file_settings) append(paths, table.compile.include_dirs);
    for (const Target* below : project.dependencies_of(target)) append(paths, below->compile.include_dirs);
    // The flag has that folder too, and would keep other users from sharing the results.
    if (std::ranges::none_of(paths, [&](const std::string& path) { return path.starts_with(folder); })) return;
    const std::string flag = flag_hiding_folder(folder);
    target.outside_flags.compile[Language::cuda].push_back(flag);
    // The compiler for offloading may be nvc++, which need not know the flag.
    if (target.offload != Offload::none) return;
    for (const Language language : {Language::cxx, Language::c}) target.outside_flags.compile[language].push_back(flag);
}

/// An extension that keeps to the limited API serves that Python and all later ones.
void apply_limited_api(const Target& target, Interpreter& python) {
    for (const auto& define : target.compile.defines) {
        if (!define.starts_with("Py_LIMITED_API=") || python.tag.ends_with('t')) continue;
        const unsigned long version = std::strtoul(define.substr(define.find('=') + 1).c_str(), nullptr, 0);
        python.tag = fmt::format("cp3{}-abi3", std::max(version >> 16U & 0xFFU, 2UL));
        python.suffix = ".abi3.so";
    }
}

}  // namespace

const Usage& OutsideInputs::usage_of(const Dependency& dependency) {
    if (const auto known = usages_.find(dependency.name); known != usages_.end()) return known->second;
    Usage usage;
    if (dependency.is_folder()) {
        usage = usage_of_folder(dependency, dependency_folder(dependency, request_.fetching), files_);
    } else if (dependency.source == Dependency::Source::python) {
        append_new(project_.variables, python_variables());
        usage = ask_python_package(dependency, files_, store_);
    } else {
        append_new(project_.variables, pkg_config_variables());
        usage = ask_pkg_config(dependency, request_.platform, files_);
    }
    return usages_[dependency.name] = std::move(usage);
}

void OutsideInputs::add_packages(Target& target) {
    Strings names = target.packages;
    for (const Target* below : project_.dependencies_of(target)) append_new(names, below->packages);
    for (const auto& name : names) {
        const Usage& usage = usage_of(*project_.find_package(name));
        add_usage(target, *project_.find_package(name), usage);
        // They switch assertions off, which is the opposite of what a debug build or a test is for.
        const bool checks_itself =
            request_.is_debug || target.kind == TargetKind::test || target.kind == TargetKind::program;
        if (checks_itself || usage.cxx_flags.empty()) continue;
        Strings& flags = target.outside_flags.compile[Language::cxx];
        flags.insert(flags.begin(), usage.cxx_flags.begin(), usage.cxx_flags.end());
    }
    hide_cache_folder(target, project_);
}

Interpreter OutsideInputs::add_python(Target& target) {
    if (request_.platform.is_cross()) {
        throw usage_error(target.where,
                          "an extension is built for the Python that is here, so it cannot be cross-built",
                          "name the other targets, or build it on that machine");
    }
    append_new(project_.variables, python_variables());
    Interpreter python = ask_interpreter(target.where, files_, store_);
    append_new(target.system_include_dirs, python.include_dirs);
    // The interpreter has these symbols, and a second copy of it would not work.
    std::erase_if(target.link.links, [](const auto& name) { return name.starts_with("python3"); });
    apply_limited_api(target, python);
    return python;
}

ConfiguredGenerator OutsideInputs::locate(const Generator& generator) {
    append_new(project_.variables, python_variables());
    ConfiguredGenerator located{generator, environment_of({"PYTHONPATH"})};
    // Python would write beside the script, and order its sets differently on each run.
    append(located.environment, {"PYTHONDONTWRITEBYTECODE=1", "PYTHONHASHSEED=0"});
    std::string& program = located.generator.command[0];
    Hasher tools;
    if (!is_generated(program)) {
        const std::string found = program == "python3" || program == "python"
                                      ? find_python(generator.where, files_)
                                      : locate_program(program, env("PATH"), files_);
        if (found.empty()) {
            throw usage_error(generator.where, "there is no program `" + program + "`",
                              stamp_of(program).is_file() ? "make it executable and write `./" + normalized(program) +
                                                                "`, or name its interpreter first"
                                                          : "install it, or give its path");
        }
        // One of the project's own is among the inputs, where a new time alone changes nothing.
        if (!has(generator.inputs, program)) tools.field("program", files_.observe(program = found, Aspect::identity));
    }
    located.tools = tools.field("environment", join(located.environment, "\n")).digest();
    return located;
}

}  // namespace cudapack
