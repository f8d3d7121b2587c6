#pragma once

#include <string_view>

namespace cudapack {

std::string_view version();

}  // namespace cudapack
