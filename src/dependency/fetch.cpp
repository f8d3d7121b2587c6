#include "cudapack/dependency/fetch.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/dependency/download_progress.hpp"
#include "cudapack/os/archive.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/git.hpp"
#include "cudapack/os/http.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/os/terminal.hpp"

namespace cudapack {
namespace {

/// The name of the file that a `url` leads to.
std::string file_named_by(const Dependency& dependency) {
    const std::string name = file_name(dependency.address.substr(0, dependency.address.find_first_of("?#")));
    return name.empty() ? dependency.name : name;
}

/// Git spells a login in its own way, in which no secret could be searched for.
std::string without_logins(std::string text) {
    for (size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
        at += 3;
        const size_t login_end = text.substr(at, text.find_first_of("/\n", at) - at).rfind('@');
        if (login_end != std::string::npos) text.erase(at, login_end + 1);
    }
    return text;
}

Error cannot_fetch(const Dependency& dependency, const std::string& why, const std::string& help) {
    // A shorter text is no token, and would be found inside other words.
    constexpr size_t shortest_secret = 4;
    std::string said = without_logins(replace_all(why, dependency.address, dependency.shown_address));
    for (const auto& secret : dependency.secrets) {
        if (secret.size() >= shortest_secret) said = replace_all(said, secret, "***");
    }
    return failure(fmt::format("cannot fetch `{}` from {}: {}", dependency.name, dependency.shown_address, trim(said)),
                   help, dependency.where);
}

ProcessResult run_git_for(const Dependency& dependency, const Strings& arguments,
                          GitSettings settings = GitSettings::users) {
    if (!has_git()) throw cannot_fetch(dependency, "git is not on the PATH", "install git, or use `url`");
    // Before version 2.32, git cannot be told to ignore the user's settings, of which these matter most.
    Strings words;
    for (const char* setting :
         {"core.autocrlf=false", "core.eol=lf", "core.symlinks=true", "core.attributesFile=/dev/null",
          "core.hooksPath=/dev/null", "fetch.recurseSubmodules=no", "protocol.ext.allow=never"})
        append(words, {"-c", setting});
    append(words, arguments);
    return run_git(words, settings);
}

std::string repository_of(const Dependency& dependency) {
    return stamp_of(dependency.address).exists() ? absolute_path(dependency.address) : dependency.address;
}

[[noreturn]] void refuse_moving_ref(const Dependency& dependency, bool offline) {
    const std::string name = dependency.pin.empty() ? "HEAD" : dependency.pin;
    std::string commit;
    const std::string listed =
        offline ? "" : run_git_for(dependency, {"ls-remote", "--", repository_of(dependency)}).output;
    for (const auto& line : split(listed, "\n")) {
        const Strings columns = split(line, "\t");
        if (columns.size() != 2) continue;
        // An annotated tag's commit follows it, with ^{}.
        const Strings spellings = {name, name + "^{}", "refs/heads/" + name, "refs/tags/" + name,
                                   "refs/tags/" + name + "^{}"};
        if (has(spellings, columns[1]) || (name.size() >= 7 && columns[0].starts_with(lower(name))))
            commit = columns[0];
    }
    throw usage_error(dependency.where,
                      fmt::format("`{}` is not pinned: `{}` is not a full commit id, and may mean other code tomorrow",
                                  dependency.name, name),
                      commit.empty() ? "write rev = \"…\" with all 40 digits, which `git ls-remote " +
                                           shell_quote(dependency.shown_address) + "` or `git rev-parse` prints"
                                     : "write rev = \"" + commit + "\", which it means today");
}

void fetch_commit(const Dependency& dependency, const std::string& folder) {
    const std::string commit = lower(dependency.pin);
    // The user's settings say how to reach the server. The files must be the commit's, whatever else they say.
    const auto git = [&](Strings arguments) {
        const GitSettings settings = arguments[0] == "fetch" ? GitSettings::users : GitSettings::none;
        arguments.insert(arguments.begin(), {"-C", folder});
        return run_git_for(dependency, arguments, settings);
    };
    Strings init = {"init", "--quiet", "--template="};
    if (commit.size() == 64) init.emplace_back("--object-format=sha256");
    ProcessResult result = git(init);
    if (result.ok() && !git({"fetch", "--quiet", "--depth=1", "--", repository_of(dependency), commit}).ok()) {
        // Not every server gives a commit by its id.
        result = git({"fetch", "--quiet", "--", repository_of(dependency), "+refs/*:refs/fetched/*"});
    }
    if (!result.ok())
        throw cannot_fetch(
            dependency, result.output,
            "check the address, and that git can reach it without asking for a password or a passphrase");
    // git has checked every object against its id.
    if (!git({"cat-file", "-e", commit + "^{commit}"}).ok())
        throw cannot_fetch(dependency, "it has no commit " + commit, "correct `rev`, or push that commit");
    result = git({"checkout", "--quiet", "--detach", commit});
    if (!result.ok()) throw cannot_fetch(dependency, result.output, {});
    remove_tree(folder + "/.git");
}

void fetch_url(const Dependency& dependency, const std::string& folder, DownloadProgress& progress) {
    const auto count = [&](uint64_t received, uint64_t expected) {
        progress.received = received;
        progress.expected = expected;
    };
    const HttpResponse response = http_request(
        {.url = dependency.address, .ca_file = env("SSL_CERT_FILE"), .follows_redirects = true, .on_progress = count});
    if (!response.problem.empty() || response.status >= 300)
        throw cannot_fetch(
            dependency,
            response.problem.empty() ? fmt::format("the server answered {}", response.status) : response.problem,
            "check the address and the network");
    if (const std::string found = to_hex(sha256(response.body)); found != dependency.pin) {
        throw cannot_fetch(dependency, "its SHA-256 is " + found + ", not " + dependency.pin,
                           "the file is not the one that was pinned; change `sha256` only if you trust the new one");
    }
    try {
        if (!unpack_archive(response.body, folder))
            write_file(path_join(folder, file_named_by(dependency)), response.body);
    } catch (const Error& error) {
        throw cannot_fetch(dependency, error.what(), "use another archive");
    }
}

/// Most archives hold one folder, which is then the dependency's, unless `include-dirs` starts outside it.
std::string root_in(const std::string& folder, const Dependency& dependency) {
    auto entries = list_folder(folder);
    std::erase_if(entries, [](const auto& entry) {
        return entry.name == "__MACOSX" || entry.name == ".DS_Store" || entry.name.starts_with("._");
    });
    if (dependency.source != Dependency::Source::url || entries.size() != 1 || !entries[0].is_folder) return folder;
    const std::string inner = path_join(folder, entries[0].name);
    const auto is_inside = [&](const std::string& path) { return stamp_of(path_join(inner, path)).is_folder(); };
    return std::ranges::all_of(dependency.include_dirs.value_or(Strings()), is_inside) ? inner : folder;
}

}  // namespace

Strings fetch_variables() { return {"CUDAPACK_CACHE_DIR", "XDG_CACHE_HOME"}; }

std::string dependency_folder(const Dependency& dependency, const FetchOptions& options) {
    if (!dependency.is_fetched()) return normalized(dependency.address);
    const bool is_git = dependency.source == Dependency::Source::git;
    const std::string pin = lower(dependency.pin);
    if (!is_hex(pin, 40) && !is_hex(pin, 64)) refuse_moving_ref(dependency, options.offline);
    // A single file is kept under the name that it has in the address.
    const std::string name =
        is_git ? "git-" + pin : "url-" + pin + "-" + hash_bytes(file_named_by(dependency)).hex().substr(0, 8);
    // An image may have been filled with `cudapack fetch`, and then made read-only.
    std::string folder = path_join(user_cache_folder(), "dependencies/" + name);
    if (!stamp_of(folder).exists()) folder = path_join(writable_cache_folder(), "dependencies/" + name);
    if (stamp_of(folder).exists()) return root_in(folder, dependency);
    if (options.offline)
        throw failure("`" + dependency.name + "` has not been fetched, and the build is offline",
                      "run `cudapack fetch` where there is a network", dependency.where);

    const Descriptor lock = lock_file(
        folder + ".lock", [&] { options.say("waiting for another build that fetches `" + dependency.name + "`"); });
    if (!stamp_of(folder).exists()) {
        options.say("fetching `" + dependency.name + "` from " + dependency.shown_address);
        const std::string partial = folder + ".partial";
        remove_tree(partial);
        make_folders(partial);
        try {
            DownloadProgress progress{.name = dependency.name, .git_folder = is_git ? partial + "/.git" : ""};
            std::optional<StatusLine> status;
            if (options.shows_progress)
                status.emplace([&](size_t width, double seconds) { return progress.line(width, seconds); });
            if (is_git) {
                fetch_commit(dependency, partial);
            } else {
                fetch_url(dependency, partial, progress);
            }
        } catch (...) {
            remove_tree(partial);
            throw;
        }
        // An editor that has followed an #include would otherwise change every project's copy.
        for (const auto& path : files_below(partial)) make_read_only(path);
        move_file(partial, folder);
    }
    return root_in(folder, dependency);
}

}  // namespace cudapack
