#pragma once

#include <condition_variable>
#include <map>
#include <set>

#include "cudapack/os/jobserver.hpp"

namespace cudapack {

/// Admits processes in order of priority, within the job limit, the jobserver's tokens and the memory budget.
/// One process is always admitted, whatever it needs.
class Slots {
  public:
    /// What a process asks for.
    struct Request {
        double priority = 0;
        uint64_t memory = 0;
        bool is_stage = true;  ///< and so may take a place that is kept
    };

    /// Keeps a place for the stages of one call, while it lives. Otherwise a long action would take the place between
    /// two stages, and the call's whole chain would be left for last.
    class KeptPlace {
      public:
        explicit KeptPlace(Slots& slots);
        KeptPlace(const KeptPlace&) = delete;
        KeptPlace& operator=(const KeptPlace&) = delete;
        ~KeptPlace();

      private:
        Slots& slots_;
    };

    /// Holds a place while it lives.
    class Ticket {
      public:
        Ticket(Slots& slots, Request request);
        Ticket(const Ticket&) = delete;
        Ticket& operator=(const Ticket&) = delete;
        ~Ticket();
        /// The lowest number that no other running process has.
        [[nodiscard]] unsigned lane() const { return lane_; }

      private:
        Slots& slots_;
        uint64_t memory_;
        bool is_stage_;
        unsigned lane_ = 0;
    };

    /// Memory that stays in use between processes, for as long as this lives.
    using Reservation = std::shared_ptr<const uint64_t>;

    Slots(unsigned jobs, uint64_t memory, std::unique_ptr<Jobserver> jobserver)
        : jobs_(jobs), budget_(memory), jobserver_(std::move(jobserver)) {}

    /// The places that nothing has or waits for. Under a jobserver that is not known.
    unsigned idle();
    [[nodiscard]] unsigned jobs() const { return jobs_; }
    /// The number of processes that wait for a place.
    size_t waiting();
    /// Null unless the memory is free now, and all reservations together stay within half of the budget.
    Reservation reserve(uint64_t memory);

  private:
    /// By falling priority, then by arrival. The value says whether it is a stage.
    using Queue = std::map<std::pair<double, uint64_t>, bool>;

    [[nodiscard]] Queue::const_iterator next_in_turn() const;
    bool try_admit(uint64_t memory);
    [[nodiscard]] uint64_t reserved_between_processes() const;
    [[nodiscard]] bool has_room_for(uint64_t memory) const;

    unsigned jobs_;
    uint64_t budget_;
    std::unique_ptr<Jobserver> jobserver_;
    std::mutex mutex_;
    std::condition_variable changed_;
    Queue waiting_;
    uint64_t arrivals_ = 0;
    std::set<unsigned> lanes_;
    unsigned kept_places_ = 0;
    unsigned whole_actions_ = 0;  // that are running
    uint64_t reserved_ = 0;
    std::vector<std::weak_ptr<const uint64_t>> reservations_;
};

}  // namespace cudapack
