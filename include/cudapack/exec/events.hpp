#pragma once

#include <chrono>

#include "cudapack/model/action.hpp"
#include "cudapack/model/finding.hpp"

namespace cudapack {

using Clock = std::chrono::steady_clock;

struct Outcome {
    enum class Status { done, failed, verdict, cancelled };

    Status status = Status::done;
    std::string output;
    Strings read;        ///< what its depfiles listed
    double seconds = 0;  ///< that its processes took, added up

    [[nodiscard]] bool ok() const { return status == Status::done; }
};

struct Event {
    enum class Source { up_to_date, cache, ran };

    const Action& action;
    const Action* parent;  ///< set for a stage
    const Outcome& outcome;
    Source source;
    std::string reason;  ///< why it was stale
    Findings findings;
};

/// Hears of a build's progress, from any thread.
class Observer {
  public:
    virtual ~Observer() = default;
    virtual void planned(const Actions& actions) = 0;
    virtual void started(const Action& action, const Strings& argv) = 0;
    virtual void ended(const Action& action, Clock::time_point start, unsigned lane) = 0;
    /// Comes before `finished`, which waits for the findings. `brief` is the output without repeats.
    virtual void failing(const Event& /*event*/, const std::string& /*brief*/) {}
    virtual void finished(const Event& event) = 0;
    virtual void warn(const std::string& message) = 0;
    /// Of a choice that the user may not expect.
    virtual void inform(const std::string& /*message*/) {}
    /// Of interest only to someone who asks why.
    virtual void note(const std::string& message) = 0;
};

}  // namespace cudapack
