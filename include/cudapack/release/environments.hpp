#pragma once

// What a release's builds need on this machine. Each function installs what is missing, and says so.

#include "cudapack/release/builds.hpp"

namespace cudapack {

using Say = std::function<void(const std::string&)>;

/// Returns the variables that make a build use that toolkit.
Strings provide_toolkit(const ReleaseBuild& build, const Say& say);

/// A new virtual environment, which uv makes and fills. It goes when this object does.
class PythonEnvironment {
  public:
    /// If the build names no Python, it takes the one that uv prefers among those that the project allows.
    PythonEnvironment(const std::string& folder, const ReleaseBuild& build, const Say& say);

    /// `index` is searched before the usual ones, unless it is empty.
    void install(const Strings& requirements, const std::string& index) const;
    [[nodiscard]] std::string python() const { return folder_.path() + "/bin/python"; }
    /// The variables that make a build use it.
    [[nodiscard]] Strings variables() const;

  private:
    void run_uv(const Strings& arguments, const std::string& purpose) const;

    TemporaryFolder folder_;
    std::string uv_;
};

}  // namespace cudapack
