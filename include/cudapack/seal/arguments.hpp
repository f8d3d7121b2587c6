#pragma once

#include "cudapack/seal/libraries.hpp"

namespace cudapack {

/// For `ld -r`: each export's plain name, the calls that pass through the glue, and the static libraries.
Strings merge_arguments(const Api& api, const Strings& wrapped, const Strings& archives);

/// The run path, with folders of the project relative to the shared object, so that the two can move together.
Strings run_path_arguments(const StepSpec& spec, const LinkNeeds& needs);

/// Refuses an offload library that would run on the CPU without a word.
void check_offload_image(const StepSpec& spec, const LibrarySymbols& symbols);

/// Refuses `late-link` with what does not work once the device code's registration is held back.
void check_late_link(const StepSpec& spec, const LibrarySymbols& symbols);

/// Refuses a .ptx source that was not made relocatable, and so has a second copy of a variable.
void check_ptx_shares_state(const StepSpec& spec, const LibrarySymbols& symbols);

/// Changes only if the objects' device code does, or what host code uses of it.
std::string device_code_digest(const Strings& objects);

}  // namespace cudapack
