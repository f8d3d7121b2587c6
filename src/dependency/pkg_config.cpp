#include "cudapack/dependency/pkg_config.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/toolchain/probe.hpp"

namespace cudapack {
namespace {

/// The last word on a macro counts. It goes among the defines where it can, so that the manifest can override it.
void add_macro(const Flag& flag, Usage& usage) {
    const std::string macro = macro_named_by(flag.value);
    std::erase_if(usage.defines, [&](const auto& define) { return macro_named_by(define) == macro; });
    std::erase(usage.host_flags, "-U" + macro);
    if (flag.role == Role::define) {
        usage.defines.push_back(flag.value);
    } else if (may_be_predefined(macro)) {
        usage.host_flags.push_back("-U" + macro);
    }
}

}  // namespace

Strings pkg_config_variables() {
    return {"PKG_CONFIG", "PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR"};
}

Usage ask_pkg_config(const Dependency& dependency, const Platform& platform, FileTable& files) {
    const std::string name = env("PKG_CONFIG").empty() ? platform.tool_prefix() + "pkg-config" : env("PKG_CONFIG");
    const std::string program = locate_program(name, env("PATH"), files);
    if (program.empty())
        throw failure("`" + dependency.name + "` needs " + name + ", which is not on the PATH",
                      "install it, or name one in PKG_CONFIG", dependency.where);
    const auto ask = [&](Strings arguments) {
        arguments.insert(arguments.begin(), program);
        Command command{std::move(arguments), tool_environment()};
        append(command.environment, environment_of(pkg_config_variables()));
        const ProcessResult result = run_process(command);
        if (result.ok()) return std::string(trim(result.output));
        throw failure("pkg-config cannot give `" + dependency.address + "`\n" + std::string(trim(result.output)),
                      "install its development package, or add the folder of its .pc file to PKG_CONFIG_PATH",
                      dependency.where);
    };
    const std::string flags = ask({"--cflags", "--libs", "--", dependency.address});
    const std::string defaults =
        env("PKG_CONFIG_LIBDIR").empty() ? ask({"--variable=pc_path", "pkg-config"}) : env("PKG_CONFIG_LIBDIR");
    Strings packages = split(dependency.address, " ,<>=");
    for (size_t next = 0; next < packages.size(); ++next) {
        const std::string package = packages[next];
        bool is_found = package.ends_with(".pc") && !files.observe(package).absent();
        for (const auto& folder : split(env("PKG_CONFIG_PATH") + ":" + defaults, ":")) {
            for (const char* ending : {".pc", "-uninstalled.pc"})
                is_found = !files.observe(path_join(folder, package + ending)).absent() || is_found;
        }
        if (!is_found) continue;  // a version
        for (const auto& line : split(ask({"--print-requires", "--print-requires-private", "--", package}), "\n"))
            append_new(packages, {line.substr(0, line.find(' '))});
    }
    const auto words = shell_split(flags);
    if (!words)
        throw failure("pkg-config gives shell syntax for `" + dependency.address + "`: " + flags,
                      "correct its .pc file", dependency.where);
    Usage usage;
    for (const Flag& flag : unwrapped(parse_flags(Tool::compiler, *words))) {
        if (flag.role == Role::define || flag.role == Role::undefine) {
            add_macro(flag, usage);
        } else if (flag.role == Role::include_dir) {
            usage.include_dirs.push_back(flag.value);
        } else if (flag.role == Role::library_dir) {
            usage.link_dirs.push_back(flag.value);
        } else if (flag.role == Role::library) {
            // Libraries stay among the flags, since their order and the linker's modes around them matter.
            usage.host_flags.push_back(flag.name + flag.value);
        } else {
            append(usage.host_flags, flag.words);
        }
    }
    return usage;
}

}  // namespace cudapack
