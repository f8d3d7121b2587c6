#pragma once

#include "cudapack/explain/inquiry.hpp"

namespace cudapack {

/// Each with its value.
using Flags = std::vector<Strings>;

std::string spelt(const Flags& flags);
/// Those that could break code which is right. The project's own macros choose code, and without it anything compiles.
Flags suspect_flags(const UserFlags& flags);
/// For flags that a tool has refused before it read any source.
Diagnosis explain_refusal(Inquiry& inquiry, const Message& error, const Flags& flags);

}  // namespace cudapack
