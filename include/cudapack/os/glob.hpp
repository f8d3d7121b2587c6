#pragma once

#include "cudapack/os/file_table.hpp"

namespace cudapack {

/// The files that match, sorted. `**` stands for any number of folders, but for hidden ones, links, and those that
/// hold a build's output. `{a,b}` stands for either.
Strings expand_glob(const std::string& pattern, FileTable& files);

/// Whether `expand_glob` would find this file, if it were there.
bool matches_path(const std::string& pattern, const std::string& path);

/// Whether a tool has marked the folder as its own: cudapack's output, Cargo's target, a Python environment.
bool is_generated_folder(const std::string& folder, FileTable& files);

/// Sorted, with hidden files and those behind links. Only the folders that tools keep for themselves are left out.
Strings every_file_below(const std::string& folder, FileTable& files);

}  // namespace cudapack
