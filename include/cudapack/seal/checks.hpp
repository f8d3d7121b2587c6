#pragma once

#include "cudapack/seal/symbols.hpp"

namespace cudapack {

/// Refuses an offload library that would run on the CPU without a word.
void check_offload_image(const LibraryInputs& inputs, const LibrarySymbols& symbols);

/// Refuses `late-link` with what does not work once the device code's registration is held back.
void check_late_link(const LibraryInputs& inputs, const LibrarySymbols& symbols);

/// Refuses a .ptx source that was not made relocatable, and so has a second copy of a variable.
void check_ptx_shares_state(const LibraryInputs& inputs, const LibrarySymbols& symbols);

/// With the shared cuFFT, setting a callback can only fail. Asks for the static one, or refuses.
void check_cufft_callbacks(const LibraryInputs& inputs, const LibrarySymbols& symbols);

/// Refuses host code that calls another file's __device__ function. That links, to a stub which ends the process.
void check_calls_of_device_functions(const LibraryInputs& inputs, const LibrarySymbols& symbols);

/// The device variables of an object that the language makes one, however many files have them.
Strings single_device_variables(const std::string& object);
/// Asks for separate compilation if two files would each have a copy of what the language makes one device variable.
/// `variables` are those, with their source.
void check_device_state_is_not_copied(const std::vector<std::pair<std::string, Strings>>& variables);

}  // namespace cudapack
