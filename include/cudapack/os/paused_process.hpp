#pragma once

#include <memory>
#include <mutex>

#include "cudapack/os/process.hpp"

namespace cudapack {

/// A program that has read the start of its input and waits. Its copies read on in other inputs that start the same,
/// and behave as if they had read all of theirs. The program must open its input with `fopen`, and its outputs only
/// after it has read that. It ends with this object, or with cudapack. `runtime/fork` is the other half.
class PausedProcess {
  public:
    /// Starts the command in `folder`, where `input` is the name of its input. Null if it did not pause.
    static std::unique_ptr<PausedProcess> start(Command command, const std::string& folder, const std::string& input,
                                                size_t pause_at);

    /// A copy that goes on in `folder`, whose input has the same name, and pauses later. Null if it did not.
    std::unique_ptr<PausedProcess> pause_again(const std::string& folder, size_t pause_at);
    /// Runs a copy to its end in `folder`. Its output starts with what was printed before the pause.
    ProcessResult resume(const std::string& folder);

  private:
    PausedProcess(Process process, Descriptor socket, std::string printed)
        : process_(std::move(process)), socket_(std::move(socket)), printed_(std::move(printed)) {}

    static std::unique_ptr<PausedProcess> once_paused(Process process, Descriptor socket, std::string printed);
    std::optional<Process> copy(const std::string& folder, int64_t pause_at, const Descriptor& socket);

    Process process_;
    Descriptor socket_;
    std::string printed_;
    std::mutex mutex_;
};

}  // namespace cudapack
