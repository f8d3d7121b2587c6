#include "cudapack/dependency/download_progress.hpp"

#include <fmt/core.h>

#include "cudapack/base/display.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

uint64_t size_of_packs(const std::string& git_folder) {
    const std::string packs = git_folder + "/objects/pack";
    uint64_t size = 0;
    for (const auto& entry : list_folder(packs)) {
        if (const auto stamp = stamp_of(path_join(packs, entry.name)); stamp.is_file())
            size += static_cast<uint64_t>(stamp.size);
    }
    return size;
}

}  // namespace

std::string DownloadProgress::line(size_t width, double seconds) const {
    const uint64_t bytes = git_folder.empty() ? received.load() : size_of_packs(git_folder);
    const uint64_t all = expected;
    if (all == 0 || bytes == 0)
        return fmt::format("{} {} fetching {}", format_size(bytes), format_duration(seconds), name);
    const double fraction = static_cast<double>(bytes) / static_cast<double>(all);
    const std::string size = width < 60 ? format_size(bytes) : format_size(bytes) + " of " + format_size(all);
    return fmt::format("{} {} {}, ~{} left {}", progress_bar(fraction, width), size, format_duration(seconds),
                       format_duration(seconds / fraction - seconds + 1), name);
}

}  // namespace cudapack
