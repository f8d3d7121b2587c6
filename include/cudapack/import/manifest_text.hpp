#pragma once

// Imported settings and files as the lines of a manifest.

#include "cudapack/import/database.hpp"

namespace cudapack {

/// `KEY = VALUE` for each key that has a value.
Strings assignments(const KeyedValues& settings);
std::string lines_of(const KeyedValues& settings);

/// The `sources` of a target, with tables for the files that still have settings of their own.
std::string sources_text(ImportedFiles& files);

}  // namespace cudapack
