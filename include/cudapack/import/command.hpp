#pragma once

// One compiler command, in the manifest's terms. Its meaning is kept, or the difference is listed.

#include "cudapack/import/database.hpp"

namespace cudapack {

/// What could not be carried over, by the reason.
using Dropped = std::map<std::string, Strings>;

/// A path of a command that ran in `folder`, as seen from the current folder if it lies inside that.
std::string place_in_project(const std::string& folder, const std::string& path);

/// Fills in the language and the settings of `file`, which has its path and owner.
void read_command(const Strings& words, const std::string& folder, ImportedFile& file, Dropped& dropped);

}  // namespace cudapack
