#pragma once

// The parts of a release that follow from its builds' files alone, wherever those were built.

#include "cudapack/emit/packages.hpp"
#include "cudapack/release/environments.hpp"

namespace cudapack {

/// Each returns files by their paths in the release's folder, which has the builds' files already.
class Assembly {
  public:
    Assembly(const Release& release, const std::vector<ReleaseBuild>& builds, const Workspace& workspace, Say say)
        : release_(release), builds_(builds), workspace_(workspace), say_(std::move(say)) {}

    /// The paths of those of its files that are there.
    [[nodiscard]] Strings files_of(const ReleaseBuild& build) const;
    /// Refuses wheels that differ from each other in their version, or from the sdist unless that is empty.
    void check_one_version(const std::string& sdist) const;
    /// The builds of that kind of package whose archives are not there.
    [[nodiscard]] Strings missing_for(const std::string& kind) const;
    [[nodiscard]] FileSet crate() const;
    [[nodiscard]] FileSet julia_package() const;
    /// For pip and uv, in each variant's folder; and SHA256SUMS. `sdist` is its file's name, or empty.
    [[nodiscard]] FileSet indexes(const std::string& sdist) const;

  private:
    [[nodiscard]] std::string folder() const;
    [[nodiscard]] std::vector<ReleaseBuild> builds_of(const std::string& kind) const;
    [[nodiscard]] std::vector<PrebuiltPart> parts_of(const std::vector<ReleaseBuild>& builds) const;

    const Release& release_;
    const std::vector<ReleaseBuild>& builds_;
    const Workspace& workspace_;
    Say say_;
};

}  // namespace cudapack
