#pragma once

#include <mutex>

#include "cudapack/exec/events.hpp"
#include "cudapack/explain/surroundings.hpp"
#include "cudapack/model/unit.hpp"

namespace cudapack {

/// Stands between a build and its observer, and adds the cause to each failure.
class Explainer : public Observer {
  public:
    Explainer(const Configuration& configuration, unsigned jobs, Observer& next);

    void planned(const Actions& actions) override;
    void finished(const Event& event) override;
    void started(const Action& action, const Strings& argv) override { next_.started(action, argv); }
    void ended(const Action& action, Clock::time_point start, unsigned lane) override {
        next_.ended(action, start, lane);
    }
    void warn(const std::string& message) override { next_.warn(message); }
    void inform(const std::string& message) override { next_.inform(message); }
    void note(const std::string& message) override { next_.note(message); }

    /// What the latest plan compiles the target's sources to.
    [[nodiscard]] Strings objects_of(const std::string& target) const;

  private:
    /// Which of nvcc's passes met a failure.
    struct Passes {
        Archs failed_archs;
        bool host_failed = false;
    };

    Findings look_into(const Event& event, const std::string& output);

    const Configuration& configuration_;
    unsigned jobs_;
    Observer& next_;
    std::mutex mutex_;
    Surroundings surroundings_;
    /// The latest plan's, by target and source.
    std::map<std::pair<std::string, std::string>, std::string> objects_;
    std::map<std::string, Passes> passes_;            ///< by action
    std::map<std::string, Findings> by_first_error_;  ///< one broken header fails every source that includes it
    double trial_seconds_;                            ///< that are left
};

}  // namespace cudapack
