#pragma once

#include "cudapack/base/text.hpp"

#include "cudapack/os/files.hpp"

namespace cudapack {

struct Command {
    Strings argv;         ///< argv[0] is a path; no shell and no search is involved
    Strings environment;  ///< NAME=VALUE, whole; a later entry replaces an earlier one
    bool capture = true;  ///< otherwise both streams go to our standard error
    std::vector<int> inherited_fds;
    double most_seconds = 0;       ///< after which it is killed; zero for no limit
    bool leaves_terminal = false;  ///< so that a prompt fails; in the background it would wait for ever
};

struct ProcessResult {
    int status = 0;      ///< 128 + N after signal N, and 127 if the program could not start
    std::string output;  ///< both streams, in order
    uint64_t peak_memory = 0;

    [[nodiscard]] bool ok() const { return status == 0; }
};

struct Pipe {
    Descriptor reader;
    Descriptor writer;
};

Pipe make_pipe();

/// A child in a process group of its own. The group is killed if this object goes before the child has finished.
class Process {
  public:
    /// Nothing if it cannot start, and then errno says why.
    static std::optional<Process> start(const Command& command);
    Process(int id, Descriptor output) : id_(id), output_(std::move(output)) {}
    Process(Process&& other) noexcept : id_(std::exchange(other.id_, 0)), output_(std::move(other.output_)) {}
    ~Process();

    [[nodiscard]] int id() const { return id_; }
    /// What it prints until there is something to read from `other`.
    std::string output_until_readable(const Descriptor& other);
    /// Waits for its end, within the command's limit. After an interrupt it ends the group and throws Interrupted.
    ProcessResult finish(const Command& command);

  private:
    int id_;
    Descriptor output_;
};

/// Runs the command in a process group of its own. After an interrupt it ends that group and throws Interrupted.
ProcessResult run_process(const Command& command);

/// Becomes the program, with this process's environment and streams.
[[noreturn]] void replace_process(const Strings& argv);

}  // namespace cudapack
