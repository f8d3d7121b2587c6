#pragma once

#include <cstdio>
#include <map>
#include <mutex>
#include <set>

#include "cudapack/base/error.hpp"
#include "cudapack/cli/progress.hpp"
#include "cudapack/exec/events.hpp"
#include "cudapack/os/terminal.hpp"

namespace cudapack {

struct ReportOptions {
    bool verbose = false;
    bool quiet = false;
    bool explain = false;
    bool timings = false;
    std::FILE* json = nullptr;  ///< where events go as JSON lines, if anywhere
};

/// Shows a build: one line that is redrawn on a terminal, plain lines elsewhere.
class Reporter : public Observer {
  public:
    explicit Reporter(ReportOptions options);

    void planned(const Actions& actions) override;
    void started(const Action& action, const Strings& argv) override;
    void ended(const Action& action, Clock::time_point start, unsigned lane) override;
    void failing(const Event& event, const std::string& brief) override;
    void finished(const Event& event) override;
    void warn(const std::string& message) override;
    void inform(const std::string& message) override;
    void note(const std::string& message) override;

    /// After a successful build. With `timings`, also writes the trace.
    void summarize(const Strings& targets, const Strings& artifacts, const std::string& trace_path);

  private:
    struct Span {
        std::string verb;
        std::string subject;
        double start;
        double seconds;
        unsigned lane;
    };

    void show_diagnoses(const Event& event);
    void report_timings(const std::string& trace_path);

    ReportOptions options_;
    Clock::time_point start_ = Clock::now();
    std::mutex mutex_;
    size_t ran_ = 0;
    size_t restored_ = 0;
    std::set<std::string> shown_;
    std::string failing_;  ///< the action whose errors were shown last
    std::vector<Span> spans_;
    std::map<std::string, double> seconds_by_subject_;
    Progress progress_;
    std::optional<StatusLine> status_;
};

/// Where, why and what to do, on standard error; in GitHub Actions also as an annotation.
void print_error(const Error& error);
/// Does nothing outside GitHub Actions.
void annotate(const std::string& file, const std::string& line, const std::string& message);

}  // namespace cudapack
