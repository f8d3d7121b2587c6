#pragma once

#include <atomic>

#include "cudapack/base/text.hpp"

namespace cudapack {

/// The download's thread counts, and the terminal's reads.
struct DownloadProgress {
    std::string name;
    std::atomic<uint64_t> received = 0;
    std::atomic<uint64_t> expected = 0;  ///< zero if it is not known
    std::string git_folder;              ///< where git writes what it receives, if git does the download

    [[nodiscard]] std::string line(size_t width, double seconds) const;
};

}  // namespace cudapack
