#pragma once

#include "cudapack/exec/events.hpp"
#include "cudapack/exec/slots.hpp"
#include "cudapack/os/process.hpp"

namespace cudapack {

/// The place that an action has among those that are running.
class Place {
  public:
    Place(Slots& slots, Slots::Request request);

    /// Lets others have the place until `wait` has returned, and then queues for one again.
    void give_up_while(const std::function<void()>& wait);
    /// Lets everything else that is waiting go first.
    void go_last();

    [[nodiscard]] unsigned lane() const { return ticket_->lane(); }
    [[nodiscard]] Clock::time_point held_since() const { return held_since_; }

  private:
    void take(double priority);

    Slots& slots_;
    Slots::Request request_;
    std::unique_ptr<Slots::Ticket> ticket_;
    Clock::time_point held_since_;
};

/// Has the same effect as running a command: the same outputs, depfile and messages.
class QuickerWay {
  public:
    virtual ~QuickerWay() = default;
    /// Nothing if the command must run after all.
    virtual std::optional<ProcessResult> run(Place& place) = 0;
};

/// Asked before an action queues for a place. Null if there is no quicker way.
using FindQuickerWay = std::function<std::unique_ptr<QuickerWay>(const Action&, const Command&, Slots&)>;

}  // namespace cudapack
