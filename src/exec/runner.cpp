#include "cudapack/exec/runner.hpp"

#include <fmt/core.h>

#include <limits>

#include "cudapack/base/path.hpp"
#include "cudapack/driver/gcc_heap.hpp"
#include "cudapack/exec/depfile.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/os/signals.hpp"

namespace cudapack {
namespace {

constexpr uint64_t all_memory = std::numeric_limits<uint64_t>::max();

bool was_killed(const ProcessResult& result) {
    return result.status == 128 + 9 ||
           (!result.ok() && (contains(result.output, "Killed signal") || contains(result.output, "signal 9")));
}

Outcome outcome_of(const Action& action, ProcessResult result) {
    Outcome outcome{result.ok() ? Outcome::Status::done : Outcome::Status::failed, std::move(result.output)};
    const std::string program = file_name(action.argv[0]);
    if (result.status > 128 && result.status < 192) {
        outcome.output += fmt::format("{} was ended by signal {}\n", program, result.status - 128);
    } else if (!result.ok() && outcome.output.empty()) {
        outcome.output = fmt::format("{} exited with status {}\n", program, result.status);
    }
    for (const auto& warning : action.fatal_warnings) {
        if (contains(outcome.output, warning)) outcome.status = Outcome::Status::failed;
    }
    Strings promised = action.outputs;
    if (!action.discovery.depfile.empty()) {
        promised.push_back(action.discovery.depfile);
        outcome.read = parse_depfile(try_read_file(action.discovery.depfile).value_or(""));
    }
    for (const auto& path : promised) {
        if (!outcome.ok() || stamp_of(path).exists()) continue;
        outcome.status = Outcome::Status::failed;
        outcome.output += fmt::format("{} did not write {}\n", program, path);
    }
    return outcome;
}

}  // namespace

Runner::Runner(RunnerOptions options, Observer& observer)
    : options_(std::move(options)),
      observer_(observer),
      local_(options_.jobs, options_.memory, Jobserver::from_environment()),
      launched_(options_.launcher_jobs, all_memory, nullptr) {
    catch_interrupts();  // before any token is taken
}

uint64_t Runner::expected_memory(const Action& action) {
    const std::lock_guard lock(mutex_);
    return static_cast<uint64_t>(static_cast<double>(action.memory) *
                                 std::max(1.0, memory_factor_[{action.argv.at(0), action.origin.is_host_pass}]));
}

void Runner::learn_memory(const Action& action, uint64_t peak) {
    if (action.memory == 0) return;
    const std::lock_guard lock(mutex_);
    double& factor = memory_factor_[{action.argv.at(0), action.origin.is_host_pass}];
    factor = std::max(factor, static_cast<double>(peak) / static_cast<double>(action.memory));
}

Outcome Runner::run(const Action& action, double priority, std::atomic<bool>* group_failed) {
    const bool launched = action.may_launch_remotely && !options_.launcher.empty();
    // A cluster's client is configured through the environment, so it gets all of it but our secret, and nvcc's
    // flags, which are among the arguments already.
    Command command{launched ? options_.launcher : Strings(), launched ? whole_environment() : Strings()};
    if (options_.inherited_fd >= 0) command.inherited_fds = {options_.inherited_fd};
    std::erase_if(command.environment, [](const std::string& entry) {
        return entry.starts_with("CUDAPACK_REMOTE_") || entry.starts_with("NVCC_");
    });
    append(command.argv, with_room_for_garbage(action, options_.memory / options_.jobs));
    append(command.environment, tool_environment());
    append(command.environment, action.environment);

    std::unique_ptr<QuickerWay> quicker;
    if (options_.find_quicker_way && !launched && !cancelled)
        quicker = options_.find_quicker_way(action, command, local_);
    for (bool alone = false;; alone = true) {
        Place place(launched ? launched_ : local_, {.priority = priority,
                                                    .memory = alone ? all_memory : expected_memory(action),
                                                    .is_stage = group_failed != nullptr});
        if (cancelled || (group_failed != nullptr && *group_failed)) return {Outcome::Status::cancelled};
        for (const auto& output : action.updates_outputs ? Strings() : action.outputs) {
            make_folders(parent_of(output));
            remove_file(output);
        }
        if (!action.discovery.depfile.empty()) remove_file(action.discovery.depfile);

        observer_.started(action, command.argv);
        auto spared = quicker ? std::exchange(quicker, nullptr)->run(place) : std::nullopt;
        ProcessResult result = spared ? std::move(*spared) : options_.run(command);
        const Clock::time_point start = place.held_since();
        observer_.ended(action, start, place.lane() + (launched ? options_.jobs : 0));
        learn_memory(action, result.peak_memory);
        if (was_killed(result) && !alone && !launched && options_.jobs > 1) {
            observer_.warn(action.label() + " was killed, most likely for want of memory; running it again by itself");
            continue;
        }
        Outcome outcome = outcome_of(action, std::move(result));
        // This must be known before the slot is free for the next.
        if (!outcome.ok() && group_failed != nullptr) *group_failed = true;
        outcome.seconds = std::chrono::duration<double>(Clock::now() - start).count();
        return outcome;
    }
}

}  // namespace cudapack
