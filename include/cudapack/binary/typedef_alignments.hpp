#pragma once

// C and C++ let a typedef align a struct more strictly than the struct itself asks. Other languages have no such thing.

#include "cudapack/binary/die.hpp"
#include "cudapack/model/api.hpp"

namespace cudapack {

/// From here on, an alignment changes a struct's place on the stack, and the instructions that read it.
constexpr uint64_t wide_alignment = 16;

/// The wide alignment that a typedef alone gives to a struct, if any.
std::optional<uint64_t> alignment_from_typedef(std::optional<Die> type);

/// Gives the record this alignment, which its pointers promise. Throws if its other uses rule that out.
void raise_alignment(Api& api, Record& record, uint64_t alignment);

}  // namespace cudapack
