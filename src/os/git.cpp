#include "cudapack/os/git.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

bool lies_in_repository(const std::string& path) { return !nearest_folder_with(".git", real_path(path)).empty(); }

Error cannot_ask_git(const std::string& why) {
    return failure("cannot ask git which files it ignores, and a package must not hold those: " + why,
                   "make `git status` work in this folder, or build from a copy that has no .git");
}

Strings listed_by_git(const std::string& folder, const Strings& options) {
    Strings arguments = {"-C", folder, "ls-files", "-z"};
    append(arguments, options);
    const ProcessResult result = run_git(arguments);
    if (!result.ok()) throw cannot_ask_git(std::string(trim(result.output)));
    Strings paths;
    for (std::string& path : split(result.output, {"\0", 1})) {
        // Warnings come first, and in the same stream.
        while (path.starts_with("warning: ") && contains(path, "\n")) path.erase(0, path.find('\n') + 1);
        paths.push_back(normalized(path_join(folder, path)));
    }
    return paths;
}

bool is_ignored_file(const std::string& path) {
    return run_git({"-C", parent_of(path), "check-ignore", "--quiet", "--", file_name(path)}).ok();
}

/// `above` has the real paths of the folders that have led here, since a link may lead back to one.
Strings ignored_in(const std::string& folder, Strings above) {
    if (has(above, real_path(folder))) return {};
    above.push_back(real_path(folder));
    Strings ignored = listed_by_git(folder, {"--others", "--ignored", "--exclude-standard", "--directory"});
    // git lists a link, or another repository, as one entry, and does not look inside it.
    for (const auto& path : listed_by_git(folder, {"--cached", "--others", "--exclude-standard"})) {
        if (path == folder || !stamp_of(path).exists()) continue;
        const bool is_link = is_symlink(path) && lies_in_repository(path);
        if (is_link && stamp_of(path).is_file()) {
            if (is_ignored_file(real_path(path))) ignored.push_back(path);
        } else if (is_link || stamp_of(path_join(path, ".git")).exists()) {
            append(ignored, ignored_in(path, above));
        }
    }
    return ignored;
}

}  // namespace

bool has_git() { return !find_program("git", env("PATH")).empty(); }

ProcessResult run_git(const Strings& arguments, GitSettings settings) {
    Command git{{find_program("git", env("PATH"))}, whole_environment()};
    // Under a hook, these name the user's own repository.
    const Strings of_a_repository = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
                                     "GIT_COMMON_DIR"};
    std::erase_if(git.environment,
                  [&](const auto& entry) { return has(of_a_repository, entry.substr(0, entry.find('='))); });
    if (settings == GitSettings::none) {
        std::erase_if(git.environment, [](const auto& entry) {
            return entry.starts_with("GIT_CONFIG") || entry.starts_with("GIT_DEFAULT_") ||
                   entry.starts_with("GIT_ATTR_");
        });
        append(git.environment, {"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1"});
    }
    git.leaves_terminal = true;
    append(git.environment, {"GIT_TERMINAL_PROMPT=0", "GIT_LFS_SKIP_SMUDGE=1"});
    append(git.argv, arguments);
    return run_process(git);
}

std::optional<Strings> ignored_by_git() {
    // An sdist has been through this already, and may have been unpacked anywhere.
    const bool is_sdist = stamp_of("PKG-INFO").exists() && !stamp_of(".git").exists();
    if (!lies_in_repository(".") || is_sdist) return std::nullopt;
    if (!has_git()) throw cannot_ask_git("it is not on the PATH");
    const bool is_all_ignored = !stamp_of(".git").exists() && run_git({"check-ignore", "--quiet", "."}).ok();
    if (is_all_ignored) return std::nullopt;
    return ignored_in(".", {});
}

}  // namespace cudapack
