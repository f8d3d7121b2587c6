#include "cudapack/tools/elf_link.hpp"

#include <fmt/core.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/tools/nvhpc.hpp"

namespace cudapack {
namespace {

/// No other linker can leave some symbols undefined and refuse the rest.
constexpr std::string_view linker_that_can_leave_symbols = "-fuse-ld=bfd";

Strings library_arguments(const LinkNeeds& needs) {
    Strings arguments;
    for (const auto& folder : library_folders(needs)) arguments.push_back("-L" + folder);
    for (const auto& library : needs.libraries) arguments.push_back("-l" + linker_name(library));
    return arguments;
}

}  // namespace

Strings merge_call(const HostCompiler& host, const Strings& users_flags, const Strings& lists, bool keeps_debug_info,
                   const std::string& output) {
    Strings argv = {host.linker, "-r", "--force-group-allocation", "-z", "noexecstack", "-o", output};
    if (!keeps_debug_info) argv.emplace_back("--strip-debug");
    append(argv, users_flags);
    for (const auto& list : lists) argv.push_back("@" + list);
    return argv;
}

Strings merge_arguments(const Api& api, const Strings& wrapped, const Strings& archives) {
    Strings arguments;
    for (const auto& function : api.functions) {
        // Unquoted, ld would read `add` as a number and `ALIGN` as a keyword.
        if (function.name != function.symbol)
            arguments.push_back(fmt::format(R"(--defsym="{}"="{}")", function.name, function.symbol));
    }
    for (const auto& symbol : wrapped) arguments.push_back("--wrap=" + symbol);
    arguments.emplace_back("--start-group");
    append(arguments, archives);
    arguments.emplace_back("--end-group");
    return arguments;
}

Strings seal_call(const HostCompiler& host, const Sealing& sealing, const std::string& input,
                  const std::string& output) {
    Strings argv = {host.objcopy};
    argv.push_back(sealing.global_symbols.empty() ? "-D" : "--keep-global-symbols=" + sealing.global_symbols);
    append(argv, {"@" + sealing.arguments, "--remove-section=.llvm_addrsig"});
    if (!sealing.keeps_debug_info) argv.emplace_back("--strip-debug");
    if (sealing.has_gcc_offload) {
        // A GCC that links the library later must not take these for its own offload code.
        append(argv, {"--remove-section=.gnu.offload_lto_*", "--rename-section=.gnu.offload_funcs=.data.offload_funcs",
                      "--rename-section=.gnu.offload_vars=.data.offload_vars"});
    }
    append(argv, {input, output});
    return argv;
}

Strings sealing_arguments(const std::vector<std::pair<std::string, std::string>>& old_and_new_names) {
    Strings arguments;
    for (const auto& [old, name] : old_and_new_names) {
        if (old != name) arguments.push_back("--redefine-sym=" + old + "=" + name);
        arguments.push_back("--weaken-symbol=" + name);
    }
    return arguments;
}

Strings archive_call(const HostCompiler& host, const std::string& object, const std::string& archive) {
    return {host.archiver, "rcsD", archive, object};
}

Strings archive_lists_call(const HostCompiler& host, const Strings& lists, const std::string& archive) {
    Strings argv = {host.archiver, "qcsD", archive};
    for (const auto& list : lists) argv.push_back("@" + list);
    return argv;
}

Strings copy_archive_call(const HostCompiler& host, bool keeps_debug_info, const std::string& from,
                          const std::string& to) {
    Strings argv = {host.objcopy, "-D", from, to};
    if (!keeps_debug_info) argv.emplace_back("--strip-debug");
    return argv;
}

Strings shared_link_call(const CompileJob& job, const SharedLink& link) {
    const bool nvhpc = job.offload != Offload::none && job.chain.offload.is_nvhpc;
    Strings argv = {nvhpc ? job.chain.offload.cxx : job.chain.host.cxx, "-shared"};
    if (nvhpc) append(argv, nvhpc_target_flags(job));
    append(argv, {"-o", link.output});
    append(argv, link.objects);
    argv.push_back("-Wl,-soname," + link.soname);
    // Every symbol that the list does not name is bound inside the library.
    if (link.is_sealed) append(argv, {"-Wl,--no-undefined", "-Wl,--dynamic-list=" + link.replaceable_symbols});
    append(argv, {"-Wl,--as-needed", "-Wl,-z,text", "-Wl,--exclude-libs,ALL", "-Wl,--enable-new-dtags"});
    if (!link.is_sealed && !job.keeps_debug_info()) argv.emplace_back("-Wl,--strip-debug");
    append(argv, job.flags.link.for_driver);
    argv.push_back("@" + link.libraries);
    argv.push_back(link.run_path.empty() ? "@" + link.run_path_file : "-Wl,-rpath," + join(link.run_path, ":"));
    if (!link.cxx_runtime.empty()) append(argv, {"@" + link.cxx_runtime, "-Wl,--gc-sections"});
    return argv;
}

Strings with_build_id(Strings link_call, Digest identity) {
    link_call.insert(link_call.begin() + 1, "-Wl,--build-id=0x" + identity.hex());
    return link_call;
}

Strings final_link_call(const CompileJob& job, const FinalLink& link) {
    Strings argv = {job.chain.host.cxx, "-o", link.output, "@" + link.objects, "-Wl,@" + link.for_linker};
    if (link.is_shared) append(argv, {"-shared", "-Wl,--no-undefined", "-Wl,--exclude-libs,ALL"});
    // A framework's libraries need others, which only their own run paths lead to.
    append(argv, {"-Wl,--as-needed", "-Wl,--allow-shlib-undefined", "-Wl,--enable-new-dtags", "-Wl,-z,noexecstack"});
    if (!link.keeps_debug_info) argv.emplace_back("-Wl,--strip-debug");
    append(argv, job.flags.link.for_driver);
    if (link.is_shared) argv.emplace_back(linker_that_can_leave_symbols);
    argv.push_back("@" + link.libraries);
    append(argv, link.run_path.empty() ? Strings{"@" + link.run_path_file} : run_path_arguments(link.run_path));
    return argv;
}

Strings left_to_host(const Strings& symbols) {
    Strings arguments;
    for (const auto& symbol : symbols) arguments.push_back("--ignore-unresolved-symbol=" + symbol);
    return arguments;
}

Strings left_to_caller(const Strings& symbols) {
    Strings arguments;
    for (const auto& argument : left_to_host(symbols)) append(arguments, {"-Xlinker", argument});
    if (!symbols.empty()) arguments.emplace_back(linker_that_can_leave_symbols);
    return arguments;
}

Strings always_loaded(const Strings& libraries) {
    Strings arguments;
    for (const auto& library : libraries)
        append(arguments, {"-Wl,--push-state,--no-as-needed", library, "-Wl,--pop-state"});
    return arguments;
}

std::string checking_shared_libraries() { return "-Wl,--no-allow-shlib-undefined"; }

Strings archive_group(const Strings& archives) {
    Strings arguments = {"-Wl,--start-group"};
    append(arguments, archives);
    arguments.emplace_back("-Wl,--end-group");
    return arguments;
}

std::string dynamic_list(const Strings& replaceable, const std::string& placeholder) {
    std::string text = "{\n  " + placeholder + ";\n";
    for (const auto& name : replaceable) text += "  \"" + name + "\";\n";
    return text + "};\n";
}

Strings link_arguments(const LinkNeeds& needs, const std::string& cxx_runtime) {
    Strings arguments = library_arguments(needs);
    std::erase(arguments, "-l" + cxx_runtime);
    return arguments;
}

Strings run_path_arguments(const Strings& folders) {
    Strings arguments;
    for (const auto& folder : folders) append(arguments, {"-Xlinker", "-rpath", "-Xlinker", folder});
    return arguments;
}

Strings cxx_runtime_arguments(bool is_private) { return is_private ? Strings{"-static-libstdc++"} : Strings(); }

bool needs_file_name(const NeededLibrary& library) {
    return !library.path.empty() && !library.path.ends_with("/lib" + library.name + ".so");
}

std::string linker_name(const NeededLibrary& library) {
    return needs_file_name(library) ? ":" + file_name(library.path) : library.name;
}

Strings library_folders(const LinkNeeds& needs) {
    Strings folders;
    for (const auto& library : needs.libraries) {
        if (contains(library.path, "/")) append_new(folders, {parent_of(library.path)});
    }
    return folders;
}

Strings consumer_arguments(const LinkNeeds& needs) {
    Strings arguments = library_arguments(needs);
    for (const auto& folder : needs.run_path) {
        append(arguments,
               contains(folder, ",") ? Strings{"-Xlinker", "-rpath=" + folder} : Strings{"-Wl,-rpath," + folder});
    }
    return arguments;
}

Strings linker_arguments(const LinkNeeds& needs) {
    Strings arguments = library_arguments(needs);
    for (const auto& folder : needs.run_path) arguments.push_back("-rpath=" + folder);
    return arguments;
}

std::string include_argument(const std::string& folder) { return "-I" + folder; }

Strings renaming_arguments(const std::vector<std::pair<std::string, std::string>>& old_and_new_names) {
    Strings arguments = {"--enable-deterministic-archives"};
    for (const auto& [old, name] : old_and_new_names) arguments.push_back("--redefine-sym=" + old + "=" + name);
    return arguments;
}

Strings rename_symbols_call(const HostCompiler& host, const std::string& arguments, const std::string& from,
                            const std::string& to) {
    return {host.objcopy, "@" + arguments, from, to};
}

Strings assemble_call(const HostCompiler& host, const UserFlags& flags, const std::string& source,
                      const std::string& object) {
    Strings argv = {host.cxx, "-w"};
    append(argv, flags.toolchain);
    append(argv, {"-c", source, "-o", object});
    return argv;
}

}  // namespace cudapack
