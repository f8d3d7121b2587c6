#pragma once

// cicc reads host code too, so an edit to a host function changes its input. Its PTX is reused only if two things that
// are worked out independently both stay the same:
// 1. The source text, but for the definitions of plain host functions. This has every attribute and pragma of device
//    code as it was written, whether or not cicc would print it.
// 2. The device program as cicc's own front end prints it, in C, with templates instantiated and constants evaluated.
//    This has all that a host function can do to device code: launch another instance, or yield a constant or a type.

#include "cudapack/base/hash.hpp"

namespace cudapack {

Digest digest_without_host_functions(std::string_view preprocessed);
/// Of the file that `--gen_device_file_name` names, apart from where in the text each thing stood.
Digest digest_of_device_program(std::string_view lowered);

}  // namespace cudapack
