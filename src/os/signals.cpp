#include "cudapack/os/signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace cudapack {
namespace {

std::atomic<int> caught_signal{0};

}  // namespace

void catch_interrupts() {
    static std::atomic_flag done;
    if (done.test_and_set()) return;
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
        // Under nohup the signal is ignored on purpose.
        if (std::signal(number, [](int caught) { caught_signal = caught; }) == SIG_IGN) std::signal(number, SIG_IGN);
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

}  // namespace cudapack
