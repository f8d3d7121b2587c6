#pragma once

#include "cudapack/base/text.hpp"
#include "cudapack/model/platform.hpp"

namespace cudapack {

/// An entry of `[release.variants]`.
struct Variant {
    std::string name;  ///< empty for the only variant of a release without that table
    std::string where;
    std::string cuda;  ///< "12.8"; empty for the toolkit that a build would choose
    Strings archs;
    Strings assignments;   ///< NAME=VALUE, for the options
    Strings requirements;  ///< the Python packages to build against
    std::string index;     ///< where to get them

    /// Its name as a wheel's local version, which has only dots between its parts.
    [[nodiscard]] std::string label() const { return lower(join(split(name, "._-"), ".")); }
};

/// The manifest's `[release]`.
struct Release {
    std::string where;
    Strings packages;
    std::vector<Platform> platforms;
    std::string platforms_where;
    Strings pythons;                ///< the oldest first
    std::string url;                ///< at which the release's folder will be served, without a slash at its end
    std::vector<Variant> variants;  ///< in the manifest's order
};

}  // namespace cudapack
