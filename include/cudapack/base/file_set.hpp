#pragma once

#include <map>
#include <string>

namespace cudapack {

/// Contents by relative path. Generators return these, and one writer places them.
using FileSet = std::map<std::string, std::string>;

}  // namespace cudapack
