#pragma once

// Which of the project's own files a package may hold.

#include <optional>

#include "cudapack/base/file_set.hpp"
#include "cudapack/base/text.hpp"

namespace cudapack {

/// Leaves out what git ignores, and `.env` files. `ignored` is from `ignored_by_git`.
Strings without_private_files(Strings paths, const std::optional<Strings>& ignored);
/// The licences and notices in that folder.
Strings licences_in(const std::string& folder);
/// Those of the project's own folder, which every package holds.
FileSet project_licences();
/// Of C, C++ or CUDA code, or of a template or a backup of some, such as `k.cu.in`.
bool is_code_name(const std::string& path);
bool is_header_name(const std::string& path);

}  // namespace cudapack
