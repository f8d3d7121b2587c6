#pragma once

#include "cudapack/base/file_set.hpp"
#include "cudapack/base/text.hpp"

namespace cudapack {

// Both give the same bytes for the same files: no times, owners or other traces of this machine.
std::string zip_archive(const FileSet& files);
/// `programs` can be run, as can every shared object.
std::string tar_gz_archive(const FileSet& files, const Strings& programs = {});

/// Unpacks a tar or zip archive into an empty folder. False if the bytes are neither. Refuses an entry that would lie
/// or lead outside the folder, and any that is not a file, a folder or a link.
bool unpack_archive(std::string_view bytes, const std::string& folder);

}  // namespace cudapack
