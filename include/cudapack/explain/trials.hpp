#pragma once

#include <chrono>
#include <functional>

#include "cudapack/explain/failure.hpp"
#include "cudapack/os/process.hpp"

namespace cudapack {

/// Compiles the failed source again, into a temporary folder. It applies a remedy to a copy of the target's settings,
/// and makes the command from those as a build would.
class Trials {
  public:
    using Deadline = std::chrono::steady_clock::time_point;
    using Log = std::function<void(const std::string&)>;

    Trials(const Failure& failure, Deadline deadline, Log log)
        : failure_(failure), deadline_(deadline), log_(std::move(log)) {}

    /// Nothing unless the first error is gone with the remedy, and has not merely given way to a new one.
    std::optional<Tried> helps(const Remedy& remedy);
    bool compiles(const Remedy& remedy);

    /// What nvcc prints, and the PTX, which has the sources' line numbers.
    std::pair<std::string, std::string> assemble_with_lines();
    /// Compiles another source with the target's settings, to `object`.
    bool compile_other(const std::string& source, const std::string& object);

  private:
    /// Nothing if the time ran out.
    std::optional<ProcessResult> compile(const std::string& source, const Remedy& remedy, const std::string& output);
    std::optional<Tried> judge(const Remedy& remedy);

    const Failure& failure_;
    Deadline deadline_;
    Log log_;
    std::optional<bool> fails_unchanged_;
};

}  // namespace cudapack
