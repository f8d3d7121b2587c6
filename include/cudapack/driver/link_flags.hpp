#pragma once

#include "cudapack/driver/options.hpp"
#include "cudapack/model/unit.hpp"

namespace cudapack {

/// Whether no compile needs it.
bool is_for_link_alone(const Flag& flag);

/// The words that a flag of nvcc's or the compiler's hands to the linker.
Strings linker_words_of(const Flag& flag);

/// Sorts unwrapped flags by the step of the link that they must reach. It refuses those that cannot apply.
LinkFlags read_link_flags(const Invocation& flags, bool is_sealed, const std::string& where);

}  // namespace cudapack
