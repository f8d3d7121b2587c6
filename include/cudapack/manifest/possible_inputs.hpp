#pragma once

#include <map>

#include "cudapack/model/project.hpp"

namespace cudapack {

/// What a manifest's targets name, whatever values its options have. Nothing that is fetched or generated is among it.
struct PossibleInputs {
    Strings sources;          ///< and prebuilt files
    Strings guessed_sources;  ///< whose paths only some value of an option would complete
    Strings include_dirs;
    Strings link_dirs;
    Strings links;
    Strings flags;
    std::multimap<std::string, std::string> defines;
    std::multimap<std::string, std::string> guessed_defines;  ///< with `*` in place of each option
};

/// The manifest must have been read without an error.
PossibleInputs read_possible_inputs(const std::string& file);

}  // namespace cudapack
