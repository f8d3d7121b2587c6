#include "cudapack/exec/quicker_way.hpp"

namespace cudapack {

Place::Place(Slots& slots, Slots::Request request) : slots_(slots), request_(request) { take(request_.priority); }

void Place::take(double priority) {
    ticket_ = std::make_unique<Slots::Ticket>(slots_, Slots::Request{priority, request_.memory, request_.is_stage});
    held_since_ = Clock::now();
}

void Place::give_up_while(const std::function<void()>& wait) {
    ticket_.reset();
    wait();
    take(request_.priority);
}

void Place::go_last() {
    ticket_.reset();
    take(-1);
}

}  // namespace cudapack
