#pragma once

#include "cudapack/base/file_set.hpp"
#include "cudapack/release/environments.hpp"
#include "cudapack/release/job_pool.hpp"

namespace cudapack {

/// Makes and checks a release's packages. Each is a run of `cudapack package`, since each has its own environment.
/// Each variant has a copy of its own.
class ReleaseBuilder {
  public:
    /// Every run gets `common_arguments`.
    ReleaseBuilder(const Workspace& workspace, const JobPool& pool, Strings common_arguments, Say say);

    /// Each returns one file, by its path in the release's folder.
    FileSet make(const ReleaseBuild& build);
    /// From then on, the first build is repeated from this sdist, which must work too.
    FileSet make_sdist(const ReleaseBuild& build);

  private:
    [[nodiscard]] std::string folder_of(const ReleaseBuild& build) const;
    [[nodiscard]] std::unique_ptr<PythonEnvironment> python_for(const ReleaseBuild& build) const;
    /// Returns the path of the package.
    [[nodiscard]] std::string run_package(const ReleaseBuild& build, const std::string& root,
                                          const std::string& out_dir, const Strings& variables) const;
    void repeat_from_sdist(const ReleaseBuild& build, const Strings& variables);

    const Workspace& workspace_;
    const JobPool& pool_;
    Strings common_arguments_;
    Say say_;
    std::string sdist_;  // its bytes
    bool has_built_from_sdist_ = false;
};

}  // namespace cudapack
