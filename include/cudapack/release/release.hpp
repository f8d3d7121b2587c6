#pragma once

#include "cudapack/release/environments.hpp"

namespace cudapack {

struct ReleaseOptions {
    std::string only;  ///< a variant's name; empty for all
    std::optional<Platform> platform;
    bool lists = false;
    bool json = false;
    bool assembles_alone = false;  ///< the builds' files are there already
    Strings common_arguments;      ///< for each build
    Say say;
    std::function<void(const Error&)> report;
};

/// Builds and checks the packages of `[release]`. After a failure it goes on with the rest, and then throws.
void release(const BuildOptions& build, const ReleaseOptions& options);

}  // namespace cudapack
