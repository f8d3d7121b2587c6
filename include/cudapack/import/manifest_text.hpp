#pragma once

// Imported settings and files as the lines of a manifest.

#include "cudapack/import/database.hpp"
#include "cudapack/import/outer_project.hpp"

namespace cudapack {

/// `KEY = VALUE` for each key that has a value.
Strings assignments(const KeyedValues& settings);
std::string lines_of(const KeyedValues& settings);

/// The `sources` of a target, with tables for the files that still have settings of their own.
std::string sources_text(ImportedFiles& files);
/// The same for files without settings. It takes every .cu file below their folders, so that new ones are picked up.
std::string open_sources_text(const Strings& sources);

std::string package_text(const OuterProject& project);

}  // namespace cudapack
