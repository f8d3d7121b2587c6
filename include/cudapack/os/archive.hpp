#pragma once

#include <string>
#include <vector>

#include "cudapack/base/file_set.hpp"

namespace cudapack {

// Both give the same bytes for the same files: no times, owners or other traces of this machine.
std::string zip_archive(const FileSet& files);
std::string tar_gz_archive(const FileSet& files);

}  // namespace cudapack
