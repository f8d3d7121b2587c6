#pragma once

// A pinned dependency is fetched once for all of a user's projects. Its folder is named for its pin, and appears only
// when it is whole and verified.

#include <functional>

#include "cudapack/model/project.hpp"

namespace cudapack {

struct FetchOptions {
    bool offline = false;
    bool shows_progress = true;
    std::function<void(const std::string&)> say = [](const std::string& /*message*/) {};
};

/// The folder of a git, url or path dependency, which is fetched if it is not here yet.
std::string dependency_folder(const Dependency& dependency, const FetchOptions& options);

/// The variables that decide where such folders are.
Strings fetch_variables();

}  // namespace cudapack
