#pragma once

// What is on this machine, whether or not the build uses it. It is looked at only after a failure.

#include "cudapack/model/project.hpp"
#include "cudapack/model/toolchain.hpp"

namespace cudapack {

struct OtherToolkit {
    std::string nvcc;
    std::string root;
    std::vector<int> version;
    Strings include_dirs;
};

class Surroundings {
  public:
    explicit Surroundings(const Project& project) : project_(project) {}

    [[nodiscard]] const Project& project() const { return project_; }
    /// In the manifest's folder and in the targets' include folders, but for what builds and environments wrote. The
    /// nearest come first.
    const Strings& project_files();
    /// The folder of each package that the build's Python can import. NVIDIA's are those below `nvidia`.
    const Strings& python_packages();

  private:
    const Project& project_;
    std::optional<Strings> project_files_;
    std::optional<Strings> python_packages_;
};

std::vector<OtherToolkit> other_toolkits(const Toolkit& toolkit);
/// The folders directly in one.
Strings folders_in(const std::string& folder);
/// "12.4"
std::string short_version(const std::vector<int>& version);

}  // namespace cudapack
