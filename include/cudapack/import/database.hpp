#pragma once

// Reads another build's compile_commands.json into the manifest's terms.

#include <map>

#include "cudapack/model/project.hpp"

namespace cudapack {

/// Values by manifest key, each list in its command's order. A flag and its value are one entry, with a line
/// break between the words.
using KeyedValues = std::map<std::string, Strings>;

struct ImportedFile {
    std::string path;   ///< relative to the project, if it lies inside
    std::string owner;  ///< the other build's target, where the object's path shows it
    Language language = Language::unknown;
    KeyedValues settings;
    KeyedValues for_all_files;  ///< flags that a manifest cannot vary by file
};

using ImportedFiles = std::vector<ImportedFile>;

struct ImportedBuild {
    ImportedFiles files;
    Strings not_carried;  ///< a sentence each
};

/// Paths become relative to the current folder.
ImportedBuild read_compile_commands(const std::string& path);

}  // namespace cudapack
