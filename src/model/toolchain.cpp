#include "cudapack/model/toolchain.hpp"

namespace cudapack {

std::string version_text(const std::vector<int>& version) {
    Strings parts;
    for (const int part : version) parts.push_back(std::to_string(part));
    return join(parts, ".");
}

}  // namespace cudapack
