#pragma once

// Where a __host__ __device__ function calls a host function, nvcc at most warns, and compiles a call of address 0. Its
// optimiser then removes all that leads there, often a kernel's whole body. Most such functions never run on a GPU, so
// the warning cannot simply be made an error. The device program that cicc prints shows which of them a kernel reaches.

#include "cudapack/model/action.hpp"

namespace cudapack {

constexpr std::string_view lost_call_words = "a kernel reaches this call of the host function";

/// Whether the user has switched nvcc's warning off.
bool allows_lost_calls(const Action& cicc);

/// The errors, in the form of nvcc's; empty if there are none. `warnings` are what cicc said.
std::string lost_calls_in(std::string_view device_program, std::string_view warnings);

}  // namespace cudapack
