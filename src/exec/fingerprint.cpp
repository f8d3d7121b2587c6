#include "cudapack/exec/fingerprint.hpp"

#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {

Digest Fingerprint::key() const {
    Hasher hasher;
    for (const auto& [name, digest] : parts) hasher.field(name, digest);
    return hasher.digest();
}

bool Fingerprint::runs_the_same_as(const Fingerprint& earlier) const {
    return parts.size() > 1 && earlier.parts.size() > 1 && parts[0] == earlier.parts[0] && parts[1] == earlier.parts[1];
}

std::optional<std::string> Fingerprint::difference_from(const Fingerprint& earlier) const {
    const auto differing = std::mismatch(parts.begin(), parts.end(), earlier.parts.begin(), earlier.parts.end());
    if (differing.first == parts.end() && differing.second == earlier.parts.end()) return std::nullopt;
    const bool same_name = differing.first != parts.end() && differing.second != earlier.parts.end() &&
                           differing.first->first == differing.second->first;
    return (same_name ? differing.first->first : "its list of inputs") + " changed";
}

Fingerprint fingerprint_of(const Action& action, const std::string& work_dir,
                           const std::function<Digest(const std::string&)>& content_of) {
    const bool portable = action.sharing == Sharing::everybody;
    const auto neutral = [&](const std::string& text) {
        return portable ? replace_all(text, work_dir + "/", "<work>/") : text;
    };
    Hasher command;
    // cudapack's own content is in `recipe`, and its place differs from one machine to the next.
    for (const auto& argument : action.argv)
        command.field("argument", argument == own_executable() ? "cudapack" : neutral(argument));
    for (const auto& output : action.outputs) command.field("output", neutral(output));
    for (const auto& text : action.fatal_warnings) command.field("fatal", text);
    command.field("content", action.content)
        .field("unit", action.split.unit_name)
        .field("staged", action.split.runs_whole ? "" : neutral(action.split.scratch));
    if (action.sharing == Sharing::this_folder) command.field("folder", current_folder());

    static const Digest environment = hash_bytes(join(compiler_settings(), "\n"));
    Fingerprint fingerprint{{{"the command", command.digest()},
                             {"the toolchain", action.tools},
                             {"the environment", environment},
                             {"cudapack", action.recipe}}};
    for (const auto& input : action.inputs) fingerprint.parts.emplace_back(neutral(input), content_of(input));
    return fingerprint;
}

}  // namespace cudapack
