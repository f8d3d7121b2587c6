#pragma once

namespace cudapack {

/// Thrown to unwind after Ctrl-C, so that children end and jobserver tokens go back.
struct Interrupted {};

/// From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE only set a flag. For whoever is about to start children.
void catch_interrupts();
bool interrupted();
void throw_if_interrupted();
/// While it lives, an interrupt ends the process at once. It is for long computing, when there is no child to end and
/// nothing to give back.
class ImmediateInterrupts {
  public:
    ImmediateInterrupts();
    ImmediateInterrupts(const ImmediateInterrupts&) = delete;
    ImmediateInterrupts& operator=(const ImmediateInterrupts&) = delete;
    ~ImmediateInterrupts();
};

/// Ends the process by the signal that it caught, as a shell or make expects.
[[noreturn]] void exit_by_interrupt();

}  // namespace cudapack
