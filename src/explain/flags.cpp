// Errors that name one of the user's flags.

#include <fmt/core.h>

#include "cudapack/driver/options.hpp"
#include "cudapack/explain/probes.hpp"

namespace cudapack {
namespace {

/// The flag as the tool quotes it. Empty if the error is about something else.
std::string refused_in(const Message& error) {
    const auto said =
        match_any(error.lines[0], {"Unknown option '{flag}'", "unrecognized command-line option '{flag}'",
                                   "unrecognized command line option '{flag}'", "unknown argument: '{flag}'",
                                   "unrecognized option '{flag}'", "Value '{flag}' is not defined for option"});
    return said ? said->at("flag") : "";
}

bool mentions(const Strings& entries, const std::string& flag) {
    return contains(" " + join(split(join(entries, " "), " ,="), " ") + " ", " " + join(split(flag, "="), " ") + " ");
}

}  // namespace

std::vector<std::pair<Key, Strings>> flags_of_manifest(const Target& target) {
    std::vector<std::pair<Key, Strings>> flags;
    for (const Key key : {Key::nvcc_flags, Key::host_flags}) {
        // Without the key, all of its flags are a dependency's.
        if (!target.key_locations.contains(key_name(key))) continue;
        const bool is_nvccs = key == Key::nvcc_flags;
        for (const Flag& flag : parse_flags(is_nvccs ? Tool::nvcc : Tool::compiler,
                                            is_nvccs ? target.compile.nvcc_flags : target.compile.host_flags))
            flags.emplace_back(key, flag.words);
    }
    return flags;
}

MaybeFinding probe_refused_flag(const Failure& failure, const Message& error, Trials& trials) {
    const std::string refused = refused_in(error);
    if (refused.empty()) return std::nullopt;
    for (const auto& [key, entries] :
         flags_of_manifest(failure.owner.target.as_seen_by(failure.action.origin.source))) {
        if (!mentions(entries, refused)) continue;
        const Remedy moving = {RemoveFromKey{key, entries}, AddToKey{Key::nvcc_flags, entries}};
        const std::string written = fmt::format("`{}` in `{}`", join(entries, " "), key_name(key));
        // The host compiler's flags reach it from either key, so only nvcc's can be misplaced.
        if (key == Key::host_flags && failure.unit != nullptr && failure.unit->language == Language::cuda &&
            trials.compiles(moving))
            return Finding("misplaced-flag", Tried{true}, written + " is nvcc's own", moving);
        return Finding("refused-flag", ToolSaid{error.lines[0]}, "the refused flag comes from " + written);
    }
    return std::nullopt;
}

MaybeFinding probe_promoted_warning(const Failure& failure, const Message& error, Trials& /*trials*/) {
    const bool is_hosts = contains(error.text, "[-Werror");
    if (!is_hosts && !match_sign(error.lines[0], "error #...-D")) return std::nullopt;
    const std::string warning(between(error.text, "[-Werror=", "]"));
    for (const auto& [key, entries] : flags_of_manifest(failure.owner.target.as_seen_by(failure.unit->source))) {
        const std::string text = join(entries, " ");
        const bool promotes_it = is_hosts ? text.ends_with("-Werror") || text.ends_with("-Werror=" + warning)
                                          : text.ends_with("all-warnings");
        if (promotes_it)
            return Finding("warning-as-error", ToolSaid{error.lines[0]},
                           fmt::format("this is a warning, which `{}` in `{}` makes an error", text, key_name(key)));
    }
    return std::nullopt;
}

}  // namespace cudapack
