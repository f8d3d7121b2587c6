#include "cudapack/exec/quicker_way.hpp"

namespace cudapack {

Place::Place(Slots& slots, double priority, uint64_t memory) : slots_(slots), priority_(priority), memory_(memory) {
    take(priority);
}

void Place::take(double priority) {
    ticket_ = std::make_unique<Slots::Ticket>(slots_, priority, memory_);
    held_since_ = Clock::now();
}

void Place::give_up_while(const std::function<void()>& wait) {
    ticket_.reset();
    wait();
    take(priority_);
}

void Place::go_last() {
    ticket_.reset();
    take(-1);
}

}  // namespace cudapack
