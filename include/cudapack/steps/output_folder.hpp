#pragma once

// The output folder may hold the user's own files, as with `--out-dir .`. A list says which are cudapack's, and no
// other is ever replaced or removed. The list is plain text, so that every version can read it.

#include "cudapack/base/file_set.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/steps/specs.hpp"

namespace cudapack {

/// The folder inside an output folder that is cudapack's alone.
std::string private_folder(const std::string& out_dir);

/// One build at a time in an output folder. Children inherit it, so the next build also waits for a killed one's.
class OutputLock {
  public:
    OutputLock(const std::string& out_dir, const std::function<void()>& on_wait);
    OutputLock(const OutputLock&) = delete;
    OutputLock& operator=(const OutputLock&) = delete;
    ~OutputLock();
    [[nodiscard]] int descriptor() const { return lock_.get(); }

  private:
    std::string path_;
    Descriptor lock_;
};

/// Places a build's files, and withdraws those that their targets no longer have. The caller holds the lock.
void publish(const PublishSpec& spec);
/// Places a package's files, by their paths in the output folder, instead of those that `owner` had.
void publish_package(const std::string& out_dir, const std::string& owner, const FileSet& files);
/// Of these paths, takes those that have been copied in from another machine, as if their owners had placed them.
void adopt_copied_files(const std::string& out_dir, const std::map<std::string, std::string>& owners);

/// Removes the files of each package whose owner is chosen.
void withdraw_packages(const std::string& out_dir, const std::function<bool(const std::string& owner)>& is_chosen);

Strings published_files(const std::string& out_dir);

/// Returns how many files it removed, besides the private folder.
size_t clean_output(const std::string& out_dir);

}  // namespace cudapack
