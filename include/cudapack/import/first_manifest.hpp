#pragma once

#include "cudapack/import/outer_project.hpp"

namespace cudapack {

struct FirstManifest {
    std::string text;
    Strings notes;  ///< on what it leaves out, a sentence each
};

/// For the sources in and below the current folder: Python extensions if they define any, or else one library or the
/// modules of their kernels.
FirstManifest first_manifest(const OuterProject& project, const std::string& ecosystem);

}  // namespace cudapack
