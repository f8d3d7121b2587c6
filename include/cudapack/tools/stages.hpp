#pragma once

// An nvcc call as the programs that nvcc would run, read from its own --dryrun. Arguments are found by name and never
// by position, and one line that is not understood means that nvcc itself must make the call.

#include <functional>
#include <map>

#include "cudapack/model/action.hpp"

namespace cudapack {

/// The programs that something depends on knowing.
enum class StageTool { other, cudafe, cicc, cicc_copy, ptxas, host_compiler, embed };

struct Stages {
    /// These always run: they tell which headers were read, and all later keys rest on their text.
    Actions preprocess;
    Actions rest;
    /// nvlink lists the same objects for each architecture. If these files differ, nvcc must do the link.
    Strings must_agree;
    std::map<std::string, StageTool> tools;  ///< of `rest`, by id
    /// Whether no line number can reach the result, as it would through debug information or a sanitizer.
    bool ignores_lines = true;
    // What the host compiler reads, if a .cu source is compiled to an object.
    std::string host_text;
    std::string stub;
    std::string warnings;  ///< nvcc's own, which no stage repeats
};

/// The action whose output `lower_to_stages` reads.
Action dryrun_action(const Action& call);

/// Finds a program on a colon-separated path.
using FindProgram = std::function<std::string(const std::string& name, const std::string& search_path)>;

/// The stages, or else `unknown` says what was not recognised.
std::optional<Stages> lower_to_stages(const Action& call, std::string_view dryrun, const FindProgram& find_program,
                                      std::string& unknown);

struct PreprocessedText {
    Digest digest;
    uint64_t size = 0;
    bool asks_architecture = false;  ///< in a way that the preprocessor does not resolve
};

/// Once the text is known: scales the costs, and lets architectures that would get the same PTX share a cicc run.
void refine_stages(Stages& stages, const std::map<std::string, PreprocessedText>& texts, const std::string& cudapack);

/// The file in which a cicc run prints the device program. Empty for any other stage.
std::string device_program_file(const Action& stage);
bool makes_ptx_alone(const Action& cicc);
/// Stops after the front end, which prints the same program, the same stub and the same warnings.
Action front_end_alone(const Action& cicc);
/// Has the `embed` stage add a section of debug information.
void add_section(Action& embed, std::string_view name, const std::string& file);

/// ptxas can assemble several kernels at once. Nothing if it is not to, or else the stage with so many threads.
std::optional<Action> with_threads(const Action& ptxas, unsigned threads);
/// A cubin records ptxas's arguments, and must be the same however many cores were idle.
std::string without_thread_count(std::string cubin, unsigned threads);

}  // namespace cudapack
