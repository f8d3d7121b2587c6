#pragma once

#include "cudapack/base/text.hpp"

namespace cudapack {

struct Diagnosis {
    /// Alternatives. Each is words, joined by `...`, that one line of the output has in this order.
    Strings signs;
    std::string cause;
    std::string fix;  ///< in the manifest's terms
};

/// The most specific come first.
const std::vector<Diagnosis>& known_failures();

/// For each line of a failed tool's output, the first known failure that it shows; each once.
std::vector<const Diagnosis*> diagnose(std::string_view output);

struct SourceMessage {
    std::string file;
    std::string line;
    std::string text;
};

/// The errors with a place in a file, as nvcc's front end, GCC, Clang and cudapack itself write them.
std::vector<SourceMessage> find_source_errors(std::string_view output);

}  // namespace cudapack
