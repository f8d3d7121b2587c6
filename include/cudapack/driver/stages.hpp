#pragma once

// An nvcc call as the programs that nvcc would run, read from its own --dryrun. Arguments are found by name and never
// by position, and one line that is not understood means that nvcc itself must make the call.

#include <functional>
#include <map>

#include "cudapack/model/action.hpp"

namespace cudapack {

enum class StageTool : uint8_t {
    write,
    preprocessor,
    cudafe,
    cicc,
    cicc_copy,  ///< takes another architecture's result
    ptxas,
    fatbinary,
    nvlink,
    host_compiler,
    embed,
    check,
};

/// One program's run. Its architecture is in its action's origin.
struct Stage {
    StageTool tool;
    Action action;
    std::string preprocessed;    ///< the text that a front end reads, or whose lines a check reports
    std::string device_program;  ///< that cicc prints
};

Actions actions_of(const std::vector<Stage>& stages);

struct Stages {
    /// These always run: they tell which headers were read, and all later keys rest on their text.
    std::vector<Stage> preprocess;
    std::vector<Stage> rest;
    /// nvlink lists the same objects for each architecture. If these files differ, nvcc must do the link.
    Strings must_agree;
    /// Whether no line number can reach the result, as it would through debug information or a sanitizer.
    bool ignores_lines = true;
    bool is_separate = false;  ///< whether its device code will be linked with other files'
    // What the host compiler reads, if a .cu source is compiled to an object.
    std::string host_text;
    std::string stub;
    Strings mapped_paths;  ///< whose starts the host compiler replaces when it is asked for a file's name
    std::string warnings;  ///< nvcc's own, which no stage repeats

    /// The one of `rest` that has this action.
    [[nodiscard]] const Stage& stage_of(const Action& action) const;
};

/// The action whose output `lower_to_stages` reads.
Action dryrun_action(const Action& call);

/// The call as nvcc itself makes it, but with its intermediate files kept in the scratch folder for the checks.
Action whole_call(const Action& call);

/// Finds a program on a colon-separated path.
using FindProgram = std::function<std::string(const std::string& name, const std::string& search_path)>;

/// The stages, or else `unknown` says what was not recognised.
std::optional<Stages> lower_to_stages(const Action& call, std::string_view dryrun, const FindProgram& find_program,
                                      std::string& unknown);

/// The value of `--name value` or `--name=value` in a stage's arguments, which nvcc writes in those two forms alone.
std::string option_value(const Strings& argv, const std::string& name);
void set_option(Strings& argv, const std::string& name, const std::string& value);

/// ptxas gets this as its last argument where its number of threads may be changed.
constexpr std::string_view one_thread = "-split-compile=1";

}  // namespace cudapack
