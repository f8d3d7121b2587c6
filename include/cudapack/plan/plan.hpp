#pragma once

// From configured targets to the graph of actions. Nothing here touches the disk, or spells a flag.

#include <set>

#include "cudapack/model/action.hpp"
#include "cudapack/model/interface.hpp"
#include "cudapack/model/unit.hpp"

namespace cudapack {

/// For a package, each shared object is linked once more, so that it can move to another machine.
enum class Packaging {
    none,
    for_compilers,     ///< its users have a C++ runtime as new as the one that built it
    for_interpreters,  ///< Python and Julia may have loaded an older one
};

struct PlanSettings {
    std::string root;  ///< the manifest's folder, absolute
    std::string out_dir;
    std::string work_dir;
    std::string cudapack;      ///< this program, which runs the steps
    Digest cudapack_identity;  ///< of its content, so that machines with the same program share results
    bool debug = false;
    bool staged = true;
    Packaging packaging = Packaging::none;
    bool is_for_cargo = false;    ///< each archive is also made in the form that model/platform.hpp describes
    bool is_for_editors = false;  ///< nothing is published but what they read
};

/// What only the compiler can tell. Planning starts with none of it, and each verdict adds to it.
struct Choices {
    struct Instance {
        Strings candidates;  ///< sources that may be able to instantiate the template, likeliest first
        size_t refused = 0;

        /// When all have refused, the likeliest is asked again, for its error message.
        [[nodiscard]] bool is_last_try() const { return refused >= candidates.size() || candidates.size() == 1; }
        [[nodiscard]] const std::string& source() const { return candidates.at(refused % candidates.size()); }
    };

    struct Construction {
        Constructors wanted;
        std::set<std::string> uncallable;
        /// `wanted` is the last build's. The step that reads the types always checks it, so it only saves a compile.
        bool is_guess = false;
        std::vector<std::pair<Constructors, size_t>> asked;  ///< so far, each with the number of uncallable ones then
    };

    std::set<std::string> needs_rdc;
    std::set<std::string> needs_static_cufft;
    std::set<std::string> lto_failed;
    /// By target: sources with exports that configuring did not expect. More than those changes no code, so the last
    /// build's are kept.
    std::map<std::string, std::set<std::string>> typed;
    std::map<std::string, Construction> constructions;
    std::map<std::string, std::map<std::string, Instance>> instances;  ///< by target, then by export

    /// Takes in a verdict on an action of `target`.
    void revise(const std::string& target, std::string_view output);
};

struct PlanInput : Configuration {
    PlanInput(Configuration configuration, PlanSettings settings);

    PlanSettings settings;
    Choices choices;
};

struct Plan {
    Actions actions;
    Strings published;                             ///< every file that it places in the output folder
    std::map<std::string, std::string> asked_for;  ///< the target of each action that may give a verdict
    std::set<std::string> about_interface;         ///< those of them that ask only about structs and callbacks
    std::set<std::string> generating;              ///< the actions that run the user's commands, or tidy up after them
};

Plan make_plan(const PlanInput& input);

/// The folder that holds a target's intermediate files.
std::string target_folder(const PlanSettings& settings, const std::string& target);
/// The shared object that `packaging` adds, of a library or an extension.
std::string packaged_library(const PlanSettings& settings, const std::string& target);

/// Where the archives for Cargo lie.
std::string cargo_folder(const PlanSettings& settings);

/// The actions as a POSIX shell script.
std::string shell_script(const Actions& actions, const std::string& root);
std::string plan_as_json(const Actions& actions, const std::string& root);

}  // namespace cudapack
