#include "cudapack/import/script_settings.hpp"

namespace cudapack {
namespace {

/// setup.py and cc-rs name a macro by a string of its own, which is read as an input.
std::string macro_defined_by(const Flag& flag) {
    const std::string macro = flag.role == Role::define ? macro_named_by(flag.value) : flag.value;
    const bool is_macro = is_identifier(macro) && macro == upper(macro) && contains(macro, "_");
    return is_macro && (flag.role == Role::define || flag.role == Role::input) ? macro : "";
}

/// The condition under which a script defines such a macro is the very build that is wanted.
bool asks_for_this_build(const std::string& macro) {
    const bool denies = contains(macro, "NO_") || contains(macro, "WITHOUT") || contains(macro, "DISABLE");
    return (macro.ends_with("_CUDA") && !denies) || macro == "WITH_PYTHON";
}

}  // namespace

ScriptSettings::ScriptSettings(const BuildScript& script, const SourceTree& tree) : tree_(tree) {
    for (const Flag& flag : unwrapped(parse_flags(Tool::nvcc, script.flag_words()))) {
        if (!flag.lacks_value) flags_.push_back(flag);
    }
}

KeyedValues ScriptSettings::for_target(const Strings& sources) {
    KeyedValues settings;
    for (const Flag& flag : flags_) {
        if (take(flag, sources, settings)) {
            append_new(taken_, {flag.text()});
            if (flag.has(Trait::sets_meaning)) append_new(changing_results_, {join(flag.words, "=")});
        } else if (could_matter(flag, sources)) {
            append_new(passed_over_, {flag.text()});
        }
    }
    return settings;
}

Strings ScriptSettings::passed_over() const {
    Strings flags = passed_over_;
    std::erase_if(flags, [&](const std::string& flag) { return has(taken_, flag); });
    return flags;
}

bool ScriptSettings::take(const Flag& flag, const Strings& sources, KeyedValues& settings) const {
    const auto add = [&](const std::string& key, const std::string& value) {
        append_new(settings[key], {value});
        return true;
    };
    const auto disagrees = [&](const Flag& other) { return other.name == flag.name && other.value != flag.value; };
    if (flag.has(Trait::sets_meaning)) {
        // A value that is computed, or that differs between the script's branches, is not known.
        if (std::ranges::any_of(flags_, disagrees) || flag.value.find_first_of("{%$ ") != std::string::npos)
            return false;
        return add(flag.tool == Tool::nvcc ? "nvcc-flags" : "host-flags", join(flag.words, "="));
    }
    if (flag.role == Role::standard && flag.value == "c++20") return add("std", flag.value);
    if (flag.role == Role::undefine && flag.value.starts_with("__CUDA_NO_")) return add("defines", flag.value);
    const std::string macro = macro_defined_by(flag);
    const bool is_switched_on = flag.value == macro || flag.value == macro + "=1";
    return is_switched_on && asks_for_this_build(macro) && tree_.mention(sources, macro) &&
           add("defines", macro + "=1");
}

bool ScriptSettings::could_matter(const Flag& flag, const Strings& sources) const {
    switch (flag.role) {
        case Role::input: return !macro_defined_by(flag).empty() && tree_.mention(sources, flag.value);
        case Role::optimization: return flag.text() == "-Ofast";
        case Role::other: return flag.name.find_first_not_of('-') != std::string::npos;
        case Role::define:
        case Role::undefine:
        case Role::first_header:
        case Role::library:
        case Role::for_linker:
        case Role::for_device_tool:
        case Role::default_stream:
        case Role::processor: return true;
        default: return false;
    }
}

}  // namespace cudapack
