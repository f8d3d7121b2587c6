#include "cudapack/exec/slots.hpp"

namespace cudapack {

uint64_t Slots::reserved_between_processes() const {
    uint64_t sum = 0;
    for (const auto& reservation : reservations_) {
        if (const Reservation memory = reservation.lock()) sum += *memory;
    }
    return sum;
}

bool Slots::has_room_for(uint64_t memory) const {
    const uint64_t taken = reserved_ + reserved_between_processes();
    return taken < budget_ && memory <= budget_ - taken;
}

Slots::Reservation Slots::reserve(uint64_t memory) {
    const std::lock_guard lock(mutex_);
    std::erase_if(reservations_, [](const auto& reservation) { return reservation.expired(); });
    if (!has_room_for(memory) || reserved_between_processes() + memory > budget_ / 2) return nullptr;
    auto reservation = std::make_shared<const uint64_t>(memory);
    reservations_.push_back(reservation);
    return reservation;
}

bool Slots::try_admit(uint64_t memory) {
    if (lanes_.empty()) return true;
    if (lanes_.size() >= jobs_ || !has_room_for(memory)) return false;
    return !jobserver_ || jobserver_->try_acquire();
}

size_t Slots::waiting() {
    const std::lock_guard lock(mutex_);
    return waiting_.size();
}

unsigned Slots::idle() {
    const std::lock_guard lock(mutex_);
    return jobserver_ ? 0 : jobs_ - static_cast<unsigned>(std::min<size_t>(lanes_.size() + waiting_.size(), jobs_));
}

Slots::Queue::const_iterator Slots::next_in_turn() const {
    // With more calls than places, no one chain decides when the build ends.
    const bool is_rest_kept = kept_places_ < jobs_ && whole_actions_ >= jobs_ - kept_places_;
    if (!is_rest_kept) return waiting_.begin();
    return std::ranges::find(waiting_, true, &Queue::value_type::second);
}

Slots::KeptPlace::KeptPlace(Slots& slots) : slots_(slots) {
    const std::lock_guard lock(slots_.mutex_);
    ++slots_.kept_places_;
    slots_.changed_.notify_all();
}

Slots::KeptPlace::~KeptPlace() {
    const std::lock_guard lock(slots_.mutex_);
    --slots_.kept_places_;
    slots_.changed_.notify_all();
}

Slots::Ticket::Ticket(Slots& slots, Request request)
    : slots_(slots), memory_(std::min(request.memory, slots.budget_)), is_stage_(request.is_stage) {
    std::unique_lock lock(slots.mutex_);
    const auto place = slots.waiting_.emplace(std::pair(-request.priority, slots.arrivals_++), is_stage_).first;
    while (place != slots.next_in_turn() || !slots.try_admit(memory_)) {
        // Nothing tells us of a token that another program gives back.
        const bool polls = slots.jobserver_ && place == slots.next_in_turn();
        slots.changed_.wait_for(lock, std::chrono::milliseconds(polls ? 10 : 1000));
    }
    slots.waiting_.erase(place);
    while (slots.lanes_.contains(lane_)) ++lane_;
    slots.lanes_.insert(lane_);
    slots.reserved_ += memory_;
    if (!is_stage_) ++slots.whole_actions_;
    slots.changed_.notify_all();
}

Slots::Ticket::~Ticket() {
    const std::lock_guard lock(slots_.mutex_);
    slots_.lanes_.erase(lane_);
    slots_.reserved_ -= memory_;
    if (!is_stage_) --slots_.whole_actions_;
    if (slots_.jobserver_ && slots_.jobserver_->held() > 0) slots_.jobserver_->release();
    slots_.changed_.notify_all();
}

}  // namespace cudapack
