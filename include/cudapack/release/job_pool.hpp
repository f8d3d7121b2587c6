#pragma once

#include <functional>

#include "cudapack/os/process.hpp"

namespace cudapack {

/// Runs several variants at once, since an extension of a few files leaves most cores idle. Their builds share the
/// cores through a jobserver, and each gets a part of the memory.
class JobPool {
  public:
    /// `cores` is zero for one a processor.
    JobPool(size_t jobs, unsigned cores);

    /// Calls `job` with each number below `jobs`, on several threads.
    void run(const std::function<void(size_t)>& job) const;
    /// Runs `cudapack package` as a part of a job, and shows what it says.
    [[nodiscard]] bool run_build(Command command) const;

  private:
    void add_tokens(size_t count) const;

    size_t jobs_;
    size_t width_ = 1;
    Pipe tokens_ = make_pipe();
};

}  // namespace cudapack
