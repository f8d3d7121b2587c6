// Flags that a linker refuses.

#include <fmt/core.h>

#include "cudapack/explain/inquiry.hpp"
#include "cudapack/tools/user_flags.hpp"

namespace cudapack {

Finding explain_link_flag(Inquiry& inquiry, const Message& error) {
    const UserFlags& flags = inquiry.owner.flags;
    if (contains(error.text, "cannot find 'ld'") && has_flag(flags, {"-fuse-ld"}))
        return Diagnosis{"link-flag", "-fuse-ld asks for a linker that is not installed",
                         "install it, or remove that flag"};
    if (contains(error.text, "warning: ") && has_flag(flags, {"--fatal-warnings"}))
        return Diagnosis{"link-flag", "--fatal-warnings makes the linker's warning an error",
                         "change the code that it warns of, or remove that flag"};
    const auto said = match_any(error.text, {"unrecognized option '{flag}'", "unable to disambiguate: {flag} ",
                                             "Unknown option '{flag}'", "cannot find {flag}: No such",
                                             "cannot open linker script file {flag}:", "invalid hash style `{flag}'"});
    const std::string word = said ? split(said->at("flag") + "=_", "=")[0] : "";
    if (word.empty() || !(has(flags.words, word) || has(flags.words, "-" + word))) return std::nullopt;
    if (Finding finding = explain_flag_by_name(word)) return finding;
    if (!word.starts_with('-'))
        return Diagnosis{
            "link-flag",
            fmt::format("the flags give `{}` to the linker, which takes it for a file, and there is none", word),
            "remove it; name a library in `links`, with its folder in `link-dirs`"};
    return Diagnosis{
        "link-flag",
        fmt::format("the flags give {} to {}, which has no such option", said->at("flag"),
                    contains(error.lines[0], "nvlink") ? "nvlink" : "GNU ld"),
        "remove it, as it may be for another linker or version; a flag of the compiler's goes without -Wl or -Xlinker"};
}

}  // namespace cudapack
