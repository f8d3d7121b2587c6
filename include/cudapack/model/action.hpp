#pragma once

#include "cudapack/base/hash.hpp"
#include "cudapack/base/text.hpp"
#include "cudapack/model/arch.hpp"

namespace cudapack {

/// Who may take an action's result from the cache.
enum class Sharing {
    nobody,       ///< as cheap to run as to restore
    this_folder,  ///< the result holds absolute paths
    everybody,
};

/// What is looked for in the files that nvcc's front end leaves: see driver/checks.hpp.
struct SourceChecks {
    enum class ExternVariables : uint8_t { allowed, refused, refused_unless_c };

    bool lost_calls = false;
    ExternVariables extern_variables = ExternVariables::allowed;

    bool operator==(const SourceChecks&) const = default;
};

/// For a call of nvcc, which may run as several stages.
struct Split {
    std::string scratch;    ///< its private folder; empty for any other action
    std::string unit_name;  ///< unique in a link, and the same in every checkout
    std::string objcopy;    ///< the one for the target, with which the device code is put in last
    bool ptxas_has_threads = false;
    bool may_precompile = false;  ///< the host compiler's object is the same with a precompiled header
    bool runs_whole = false;      ///< nvcc itself makes the call, and only the checks are stages
    SourceChecks checks;

    bool operator==(const Split&) const = default;
};

/// What an action belongs to, for explaining its failure.
struct Origin {
    std::string target;
    std::string source;        ///< of a compile
    std::optional<Arch> arch;  ///< of a stage that works for one
    bool is_host_pass = false;

    bool operator==(const Origin&) const = default;
};

/// How the files are found that an action reads without declaring them.
struct Discovery {
    /// The tool lists here what else it read. A file that appears in a folder that it searches may shadow any of that.
    std::string depfile;
    Strings search_dirs;
    Strings system_dirs;           ///< searched after those, in this order
    bool reads_libraries = false;  ///< the depfile lists all that was looked at, and no search for headers took place
    bool has_small_files = false;  ///< with that: they are compared by their content rather than by their stamps

    bool operator==(const Discovery&) const = default;
};

/// For a compiler that may share the parsing of its text's start with other actions. Its result is the same either way.
struct Parsing {
    enum class By : uint8_t { nobody, cudafe, cicc, gcc_after_cudafe, gcc };

    By by = By::nobody;
    std::string text;    ///< the file that it parses
    std::string source;  ///< that the text comes from

    bool operator==(const Parsing&) const = default;
};

/// One step of a build, as data. Every action runs in the manifest's folder.
struct Action {
    std::string id;  ///< unique in a plan, and the same from build to build
    /// For people to read. Nothing is decided by them.
    std::string verb;
    std::string subject;

    Origin origin;

    Strings argv;  ///< empty for an action that writes `content` to its one output
    std::string content;
    Strings environment;  ///< what the tool needs in order to start; not part of the key
    Strings inputs;
    Strings after;  ///< files that must be made first; whether it reads them, its depfile says
    Strings outputs;
    Digest tools;   ///< the identity of the programs that run
    Digest recipe;  ///< of the cudapack that does more for it than start it; its stages are keyed by what they run

    Discovery discovery;

    Sharing sharing = Sharing::nobody;
    bool only_copies = false;  ///< so a large result is not worth keeping
    /// A failure whose output has one of these is an answer for the planner, and is remembered like a result.
    Strings verdicts;
    /// A success whose output has one of these is a failure.
    Strings fatal_warnings;
    bool hides_warnings = false;
    bool always_runs = false;  ///< once in each build
    /// It looks after its outputs itself: none is removed, and no folder is made, before it runs.
    bool updates_outputs = false;

    /// A tool that adds to its output, which must therefore be removed first.
    bool appends = false;

    Split split;
    Parsing parsing;
    bool may_launch_remotely = false;

    double cost = 0.02;  ///< a guess in seconds, for ordering
    bool cost_was_measured = false;
    uint64_t memory = 0;  ///< a guess in bytes, for scheduling

    bool operator==(const Action&) const = default;
    [[nodiscard]] bool writes_file() const { return argv.empty(); }
    /// What it does, in words that need no knowledge of how cudapack works.
    [[nodiscard]] std::string label() const;
};

/// The cost of a step that tells how long the rest of its file will take, or what it has in common with others.
constexpr double before_all_else = 1e6;

using Actions = std::vector<Action>;

/// A verb as people read it, such as "choose the exports of" for "export".
std::string phrase_for(const std::string& verb);

inline Action write_action(const std::string& path, std::string content) {
    return {.id = "write " + path, .verb = "write", .subject = path, .content = std::move(content), .outputs = {path}};
}

}  // namespace cudapack
