#pragma once

#include "cudapack/model/action.hpp"

namespace cudapack {

/// "extern declaration of the entity is treated as a static definition": a second copy of a device variable.
constexpr std::string_view extern_variable_warning = "20044";

/// nvcc says nothing of an `extern __device__` variable in a system header or after a pragma, and still makes a second
/// copy of it. For a whole-program call whose preprocessed text has one, this is the error that nvcc kept quiet.
std::optional<std::string> unreported_extern_variable(const Action& call, std::string_view preprocessed);

}  // namespace cudapack
