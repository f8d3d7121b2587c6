#pragma once

// What files share is said once, but only where that leaves each file's command with its meaning.

#include "cudapack/import/database.hpp"

namespace cudapack {

/// Whether the manifest's key has any effect on the file.
bool applies(const std::string& key, const ImportedFile& file);

/// Takes from the files what all of them share, and what only a whole target can have.
KeyedValues take_common(const std::vector<ImportedFile*>& files, const Strings& keys);

/// Adds the flags that cannot differ by file, and lists those that some file did not have.
void add_flags_for_all_files(ImportedBuild& build, KeyedValues& common);

}  // namespace cudapack
