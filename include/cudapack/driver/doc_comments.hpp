#pragma once

// Doc comments are those that Doxygen reads: `///`, `//!`, `/** */` and `/*! */`. Each function takes the white space
// and the comments between two tokens, and returns plain text.

#include "cudapack/base/text.hpp"

namespace cudapack {

/// The comment for the token that follows. A blank line between the two parts them.
std::string leading_doc(std::string_view gap);
/// A comment such as `///<`, for what came before.
std::string trailing_doc(std::string_view gap);

}  // namespace cudapack
