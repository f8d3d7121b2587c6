#pragma once

// What need not run again, or can run sooner. driver/renumber.hpp and driver/device_text.hpp argue why that is sound.

#include "cudapack/driver/stages.hpp"

namespace cudapack {

struct PreprocessedText {
    Digest digest;
    uint64_t size = 0;
    bool asks_architecture = false;  ///< in a way that the preprocessor does not resolve
    std::string with_bodies;         ///< the file that has the whole text, if bodies were dropped from it
};
/// By path.
using PreprocessedTexts = std::map<std::string, PreprocessedText>;

/// Guesses each stage's time and memory from the size of the text.
void estimate_costs(Stages& stages, const PreprocessedTexts& texts);

/// Lets architectures that would get the same PTX share one run of cicc. `cudapack` is the program that copies it.
void share_cicc_runs(Stages& stages, const PreprocessedTexts& texts, const std::string& cudapack);

/// Adds the call's checks, for each run of cicc that is left.
void add_checks(Stages& stages, const Action& call, const PreprocessedTexts& texts, const std::string& cudapack);

/// Whether cicc's result is PTX and nothing else, which its device program then decides.
bool makes_ptx_alone(const Stage& cicc);
/// A quicker run, which writes only the device program and the stub.
Action front_end_alone(const Stage& cicc);

/// Has the last stage put a file into the object, as a section.
void add_section(Stage& embed, std::string_view name, const std::string& file);

/// With up to nine threads; nothing if the user has chosen the number.
std::optional<Action> with_threads(const Action& ptxas, unsigned threads);
/// ptxas records its options in the cubin, and the result must not depend on how many cores were idle.
std::string without_thread_count(std::string cubin, unsigned threads);

}  // namespace cudapack
