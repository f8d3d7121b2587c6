#pragma once

#include "cudapack/manifest/possible_inputs.hpp"

namespace cudapack {

/// The sources, and each file of the project that they or the flags may make a tool read, under any `#if`. It goes by
/// the text alone, and so needs no compiler.
Strings reached_files(const PossibleInputs& inputs, const Strings& sources);

}  // namespace cudapack
