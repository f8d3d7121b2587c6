#include "cudapack/os/signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "cudapack/os/terminal.hpp"

namespace cudapack {
namespace {

std::atomic<int> caught_signal{0};
std::atomic<bool> ends_at_once{false};

void on_interrupt(int number) {
    caught_signal = number;
    if (!ends_at_once) return;
    erase_progress();
    std::signal(number, SIG_DFL);
    std::raise(number);
}

}  // namespace

void catch_interrupts() {
    static std::atomic_flag done;
    if (done.test_and_set()) return;
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
        // Under nohup the signal is ignored on purpose.
        if (std::signal(number, on_interrupt) == SIG_IGN) std::signal(number, SIG_IGN);
    }
}

bool interrupted() { return caught_signal != 0; }

void throw_if_interrupted() {
    if (interrupted()) throw Interrupted();
}

void exit_by_interrupt() {
    std::signal(caught_signal, SIG_DFL);
    std::raise(caught_signal);
    std::_Exit(128 + caught_signal);
}

ImmediateInterrupts::ImmediateInterrupts() {
    throw_if_interrupted();
    ends_at_once = true;
}

ImmediateInterrupts::~ImmediateInterrupts() { ends_at_once = false; }

}  // namespace cudapack
