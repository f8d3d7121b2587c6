#pragma once

#include <functional>
#include <map>
#include <string>

namespace cudapack {

/// A reader of bytes that cudapack did not write, for the fuzzers and for the seeded tests.
struct FuzzedReader {
    std::string sample;
    /// False if it refused the input. It throws std::logic_error if one of its promises is broken.
    std::function<bool(const std::string&)> read;
};

const std::map<std::string, FuzzedReader>& fuzzed_readers();

}  // namespace cudapack
