#pragma once

// Which builds a release needs, and what their files are called.

#include "cudapack/commands/workspace.hpp"
#include "cudapack/model/release.hpp"

namespace cudapack {

/// One run of `cudapack package`.
struct ReleaseBuild {
    Variant variant;
    Platform platform;
    std::string kind;
    std::string python;  ///< empty where any Python gives the same result
    /// With the variant's options, and only the targets that go into this kind of package.
    Project project;

    /// For a message, as in "cu130 wheel for x86_64-linux-gnu and Python 3.12".
    [[nodiscard]] std::string name() const;
    [[nodiscard]] bool has_extension() const;
    /// Where its package goes in the release's folder. A wheel has a name of its own, so for that this is its folder.
    [[nodiscard]] std::string place() const;
};

/// Leaves out the sdist, and each build that would only repeat another. Those of one variant and platform stand
/// together.
std::vector<ReleaseBuild> plan_release(const Release& release, const Workspace& workspace,
                                       const FetchOptions& fetching);

/// The builds, and as `jobs` each pair of a variant and a platform, which is what one machine would take on.
std::string builds_as_json(const std::vector<ReleaseBuild>& builds);

}  // namespace cudapack
