#pragma once

// From a project and its toolchains to actions. Nothing here touches the disk, and only here are flags spelt.

#include <set>

#include "cudapack/model/action.hpp"
#include "cudapack/model/arch.hpp"
#include "cudapack/model/project.hpp"
#include "cudapack/model/toolchain.hpp"

namespace cudapack {

/// A target with all that had to be looked up for it.
struct Configured {
    Target target;
    Toolchain chain;
    Archs archs;
    Strings flag_files;  ///< files that its flags name, such as `@options`
    Strings flags_in_files;
    Digest tools;
};

struct PlanSettings {
    std::string root;  ///< the manifest's folder, absolute
    std::string out_dir;
    std::string work_dir;
    std::string cudapack;  ///< this program, which runs the steps
    Digest cudapack_identity;
    Strings ambient_include_dirs;  ///< from CPATH and its kin
    bool debug = false;
    bool staged = true;
    bool for_package = false;  ///< also link each shared object so that it can move to another machine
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

    std::set<std::string> needs_rdc;
    std::map<std::string, std::map<std::string, Instance>> instances;  ///< by target, then by export

    /// Takes in a verdict on an action of `target`.
    void revise(const std::string& target, std::string_view output);
};

struct PlanInput {
    Project project;
    std::map<std::string, Configured> targets;
    Strings selected;
    PlanSettings settings;
    Choices choices;
};

struct Plan {
    Actions actions;
    std::map<std::string, std::string> asked_for;  ///< the target of each action that may give a verdict
};

Plan make_plan(const PlanInput& input);

/// The folder that holds a target's intermediate files.
std::string target_folder(const PlanSettings& settings, const std::string& target);
/// The shared object that `for_package` adds.
std::string packaged_library(const PlanSettings& settings, const std::string& target);

/// The actions as a POSIX shell script.
std::string shell_script(const Actions& actions, const std::string& root);
std::string plan_as_json(const Actions& actions, const std::string& root);

}  // namespace cudapack
