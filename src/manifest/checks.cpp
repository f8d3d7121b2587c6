#include "cudapack/manifest/checks.hpp"

#include <fmt/core.h>

#include <set>

#include "cudapack/base/error.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/driver/options.hpp"

namespace cudapack {
namespace {

/// `-D` and `-I` take any text, so what follows them in one entry would become part of the value.
void check_one_flag_each(const Strings& flags, const std::string& where) {
    for (const auto& flag : flags) {
        if (!flag.starts_with("-D") && !flag.starts_with("-I")) continue;
        const Strings words = shell_split(flag).value_or(Strings());
        const auto is_flag = [](const std::string& word) {
            return word.size() > 1 && word[0] == '-' &&
                   (std::isalpha(static_cast<unsigned char>(word[1])) != 0 || word[1] == '-');
        };
        if (words.size() < 2 || std::none_of(words.begin() + 1, words.end(), is_flag)) continue;
        throw usage_error(where, "`" + flag + "` could be several flags, or one with spaces in its value",
                          "give each flag an entry of its own; or put the value in `defines` or `include-dirs`");
    }
}

void check_values_are_given(Tool tool, const Strings& entries, const std::string& where) {
    for (const Flag& flag : parse_flags(tool, words_of_entries(tool, entries))) {
        if (flag.lacks_value)
            throw usage_error(where, "`" + flag.words[0] + "` has no value", "give it one, or remove it");
    }
}

/// Such text is mostly left over from another build system.
std::string way_around_the_shell(const std::string& flag) {
    if (contains(flag, "$<")) return "that is an expression of CMake's; write the flag that it stands for";
    if (contains(flag, "$") || contains(flag, "`"))
        return "nothing expands it here, so write the value itself, or take it from an option";
    if (contains(flag, ";-")) return "that is a list of CMake's; give each flag an entry of its own";
    if (flag.ends_with('"') || flag.ends_with('\''))
        return "an entry is one word already, so leave out the quotes inside it";
    return "`defines`, `include-dirs` and `host-flags` take any text";
}

void check_shell_syntax(const Strings& nvcc_flags, const std::string& where) {
    for (const auto& flag : nvcc_flags) {
        // nvcc pastes its arguments into shell commands.
        const size_t special = flag.find_first_of("$`;&|<>()*?\\\"'\n");
        if (special != std::string::npos && !flag.starts_with("-D") && !flag.starts_with("-I")) {
            throw usage_error(where, fmt::format("nvcc would pass the `{}` in `{}` to a shell", flag[special], flag),
                              way_around_the_shell(flag));
        }
    }
}

/// The key that stands for one of nvcc's options, or nothing.
std::string key_for(Role role) {
    static const std::map<Role, std::string> keys = {
        {Role::archs, "archs"},          {Role::rdc, "rdc"},           {Role::lto, "lto"},
        {Role::cudart, "cudart"},        {Role::standard, "std"},      {Role::host_compiler, "host-compiler"},
        {Role::output, "kind"},          {Role::compile_only, "kind"}, {Role::linked_product, "kind"},
        {Role::module_format, "formats"}};
    return keys.contains(role) ? keys.at(role) : "";
}

std::string use_of_key(const std::string& key) {
    static const std::map<std::string, std::string> uses = {
        {"archs", R"(, as in archs = ["sm_80", "sm_90"])"},
        {"rdc", ", or nothing: cudapack switches it on where it is needed"},
        {"kind", ", or nothing: cudapack compiles, links and names the files itself"},
        {"formats",
         R"( of a [module.NAME], as in formats = ["ptx"]; a library is host code too, and a module is device code alone)"}};
    return uses.contains(key) ? uses.at(key) : "";
}

void check_flags(const Strings& nvcc, const std::string& nvcc_where, const Strings& host,
                 const std::string& host_where) {
    check_one_flag_each(nvcc, nvcc_where);
    check_one_flag_each(host, host_where);
    check_flags_have_no_key(nvcc, nvcc_where);
    check_values_are_given(Tool::nvcc, nvcc, nvcc_where);
    check_values_are_given(Tool::compiler, host, host_where);
    check_shell_syntax(nvcc, nvcc_where);
}

void check_modes(const Project& project, const Target& target) {
    const auto refuse = [&](const std::string& key, const std::string& why, const std::string& help) {
        throw usage_error(target.location_of(key), why, help);
    };
    const bool is_module = target.kind == TargetKind::module;
    const bool takes_device_code =
        !target.prebuilt.empty() || std::ranges::any_of(project.dependencies_of(target), [](const Target* below) {
            return below->kind == TargetKind::device || below->link.rdc == Switch::on || !below->prebuilt.empty();
        });
    const std::string needs_link = target.link.lto == Switch::on                    ? "`lto = true`"
                                   : target.link.late_link                          ? "`late-link = true`"
                                   : target.kind == TargetKind::device              ? "a device library"
                                   : takes_device_code                              ? "`deps`"
                                   : is_module && target.sources.size() > 1         ? "a module of several sources"
                                   : !is_module && target.has_source(Language::ptx) ? "a .ptx source"
                                                                                    : "";
    if (target.link.rdc == Switch::off && !needs_link.empty()) {
        refuse("rdc", needs_link + " needs separate compilation, but `rdc` is false", "remove `rdc = false`");
    }
    if (target.link.lto == Switch::on && (target.link.late_link || (!is_module && target.has_source(Language::ptx)))) {
        refuse("lto", "link-time optimisation removes the functions and variables that foreign kernels refer to",
               "set `lto = false` on `" + target.name + "`");
    }
    if (is_module &&
        (target.has_source(Language::c) || target.has_source(Language::cxx) || target.has_source(Language::ptx))) {
        refuse("sources", "a module is made of .cu sources alone", "put host code and PTX in a [library]");
    }
    if (target.kind == TargetKind::internal && target.exports)
        refuse("exports", "an internal library exports nothing", "remove `exports`, or `kind`");
    if (target.offload != Offload::none && !target.has_source(Language::c) && !target.has_source(Language::cxx)) {
        refuse("offload", "`offload` applies to C and C++ sources, and `" + target.name + "` has none",
               "move the directives to a .c or .cpp file");
    }
}

void check_sealing(const Target& target) {
    const std::string key = target.link.is_sealed ? "imports" : "seal";
    if (target.kind != TargetKind::library && (!target.link.is_sealed || !target.link.imports.empty())) {
        throw usage_error(target.location_of(key), "a device library, or an internal one, is never sealed",
                          "remove `" + key + "`");
    }
    if (target.link.is_sealed) return;
    std::string needs_seal;
    if (target.link.late_link) needs_seal = "`late-link`";
    if (target.offload != Offload::none) needs_seal = "`offload`";
    if (target.has_source(Language::ptx)) needs_seal = "a .ptx source";
    if (needs_seal.empty()) return;
    throw usage_error(target.location_of("seal"), needs_seal + " works only in a sealed library",
                      "remove `seal = false`; `imports` lets a sealed library call the program's functions");
}

void check_can_depend(const Target& target, const Target& dependency) {
    const std::string where = target.location_of("deps");
    if (dependency.is_final() || dependency.kind == TargetKind::module) {
        throw usage_error(
            where, fmt::format("`{}` is a {}, which nothing can link", dependency.name, kind_name(dependency.kind)),
            "move the shared sources to a library with `kind = [\"internal\"]`");
    }
    const bool is_all_device_code = target.kind == TargetKind::module || target.kind == TargetKind::device;
    if (dependency.kind == TargetKind::device || target.is_final() ||
        (dependency.kind == TargetKind::internal && !is_all_device_code))
        return;
    throw usage_error(where,
                      "`" + dependency.name + "` is not a device library" +
                          (dependency.kind == TargetKind::library ? ", and its device link is done" : ""),
                      "set `kind = [\"device\"]` on it, or move the shared sources to such a library");
}

void check_dependencies(const Project& project, const Target& target, Strings& trail, std::set<std::string>& checked) {
    if (checked.contains(target.name)) return;
    trail.push_back(target.name);
    for (const auto& name : target.deps) {
        const std::string where = target.location_of("deps");
        const Target* dependency = project.find(name);
        if (dependency == nullptr) {
            Strings names;
            for (const auto& other : project.targets) names.push_back(other.name);
            for (const auto& package : project.dependencies) names.push_back(package.name);
            throw usage_error(where, "there is no target `" + name + "`, and no such entry in [dependencies]",
                              suggest(name, names));
        }
        if (const auto first = std::find(trail.begin(), trail.end(), name); first != trail.end()) {
            throw usage_error(where,
                              "`deps` form a cycle: " + join(Strings(first, trail.end()), " -> ") + " -> " + name,
                              "move what they share into a device library of its own");
        }
        check_can_depend(target, *dependency);
        check_dependencies(project, *dependency, trail, checked);
    }
    trail.pop_back();
    checked.insert(target.name);
}

}  // namespace

void check_flags_have_no_key(const Strings& nvcc_flags, const std::string& where) {
    for (const Flag& flag : parse_flags(Tool::nvcc, words_of_entries(Tool::nvcc, nvcc_flags))) {
        const std::string key = key_for(flag.role);
        if (key.empty()) continue;
        throw usage_error(where, "`" + flag.words[0] + "` would reach only some steps of the build",
                          "remove it, and use the key `" + key + "`" + use_of_key(key));
    }
}

void check_project(const Project& project) {
    std::set<std::string> checked;
    for (const auto& target : project.targets) {
        check_flags(target.compile.nvcc_flags, target.location_of("nvcc-flags"), target.compile.host_flags,
                    target.location_of("host-flags"));
        for (const auto& settings : target.file_settings) {
            check_flags(settings.compile.nvcc_flags, settings.where, settings.compile.host_flags, settings.where);
            if (!settings.limits_archs() || (target.kind != TargetKind::module && target.kind != TargetKind::device))
                continue;
            throw usage_error(
                settings.where,
                "all of `" + target.name + "` goes into one device link, so `archs` cannot differ by file",
                "set it on the target");
        }
        Strings trail;
        check_dependencies(project, target, trail, checked);
        check_modes(project, target);
        check_sealing(target);
    }
}

void check_nvcc_can_take(const std::string& path, bool commas_too, const std::string& where) {
    const size_t special = path.find_first_of(commas_too ? "$`\"\\\n\r," : "$`\"\\\n\r");
    if (special == std::string::npos) return;
    const char c = path[special];
    throw usage_error(where,
                      fmt::format("nvcc cannot take the {} in the path {}",
                                  c == '\n' || c == '\r' ? "line break" : fmt::format("character `{}`", c), path),
                      "rename the file or folder without it");
}

}  // namespace cudapack
