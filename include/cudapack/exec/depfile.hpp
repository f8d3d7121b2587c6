#pragma once

#include "cudapack/base/text.hpp"

namespace cudapack {

/// The prerequisites in a make-style dependency file.
Strings parse_depfile(std::string_view text);
std::string format_depfile(const Strings& prerequisites, const std::string& target = "output");

}  // namespace cudapack
