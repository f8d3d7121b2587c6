#pragma once

#include "cudapack/model/unit.hpp"
#include "cudapack/os/file_table.hpp"

namespace cudapack {

/// The files of the project that a text's `#include` lines would find, whatever `#if` they stand under.
Strings included_files(const std::string& path, std::string_view text, const Strings& include_dirs, FileTable& files);

/// The sources, and then every header of the project that they may include, however indirectly.
Strings with_included_files(const Strings& sources, const Strings& include_dirs, FileTable& files);
/// Whether one of the words stands in a source of the target, or in a header of the project that one includes.
bool sources_mention(const Target& target, const Strings& include_dirs, const Strings& words, FileTable& files);

/// Whether the sources, with the project's headers that they include, have kernels and no host function to export.
bool has_kernels_alone(const Strings& sources, const Strings& include_dirs);
/// Refuses folders of headers in which another CUDA version's would be found before the toolkit's.
void check_toolkit_headers(const Target& target, const UserFlags& flags, const Toolchain& chain, FileTable& files);

}  // namespace cudapack
