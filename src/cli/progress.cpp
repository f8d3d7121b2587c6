#include "cudapack/cli/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cudapack/base/display.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/model/project.hpp"

namespace cudapack {
namespace {

/// A step that is guessed to take this long is a compile, which may in truth take a hundred times as long.
constexpr double least_uncertain_cost = 1;

/// A compile and all of its stages have a subject that starts with the source, as in "src/k.cu (demo) sm_80".
std::string source_shown_for(const Action& action) {
    const std::string start = action.subject.substr(0, action.subject.rfind(" ("));
    return language_of(start) == Language::unknown ? "" : file_name(start);
}

}  // namespace

void Progress::planned(const Actions& actions) {
    const std::lock_guard lock(mutex_);
    pending_.clear();
    for (const auto& action : actions) {
        if (action.cost_was_measured && action.cost >= least_uncertain_cost) has_history_ = true;
        if (!action.writes_file() && !finished_.contains(action.id))
            pending_[action.id] = {action.cost, action.cost_was_measured};
    }
}

double Progress::busy_seconds(Clock::time_point now) const {
    const std::chrono::duration<double> passed = now - last_change_;
    return busy_seconds_ + passed.count() * static_cast<double>(running_.size());
}

void Progress::account(Clock::time_point now) {
    busy_seconds_ = busy_seconds(now);
    last_change_ = now;
}

void Progress::started(const Action& action, Clock::time_point now) {
    const std::lock_guard lock(mutex_);
    account(now);
    running_.push_back({&action, source_shown_for(action), action.label()});
    most_at_once_ = std::max(most_at_once_, running_.size());
}

void Progress::ended(const Action& action, Clock::time_point now) {
    const std::lock_guard lock(mutex_);
    account(now);
    std::erase_if(running_, [&](const Running& one) { return one.action == &action; });
}

void Progress::finished(const Event& event) {
    const std::lock_guard lock(mutex_);
    const Action& action = event.action;
    if (event.source == Event::Source::ran) finished_seconds_ += event.outcome.seconds;
    if (!event.outcome.ok()) return;
    const bool is_first_time = finished_.insert(action.id).second;
    if (is_first_time || event.source != Event::Source::up_to_date) ++done_;
    pending_.erase(action.id);
    if (event.source == Event::Source::ran && !action.cost_was_measured && action.cost >= least_uncertain_cost) {
        guessed_seconds_ += action.cost;
        true_seconds_ += event.outcome.seconds;
    }
}

void Progress::hold(std::string text) {
    const std::lock_guard lock(mutex_);
    held_text_ = std::move(text);
}

std::string Progress::count() const {
    const std::lock_guard lock(mutex_);
    return fmt::format("{}/{}", done_, done_ + pending_.size());
}

std::optional<double> Progress::seconds_left(Clock::time_point now) const {
    double work = 0;
    for (const auto& [id, step] : pending_) {
        const bool is_guess = !step.was_measured && step.cost >= least_uncertain_cost;
        const bool can_correct = guessed_seconds_ > 0;
        if (is_guess && !can_correct && !has_history_) return std::nullopt;
        work += is_guess && can_correct ? step.cost * true_seconds_ / guessed_seconds_ : step.cost;
    }
    const double begun = std::max(0.0, busy_seconds(now) - finished_seconds_);
    const double left = (work - begun) / static_cast<double>(most_at_once_);
    return left >= 1 ? std::optional(left) : std::nullopt;
}

std::string Progress::running_text(bool is_wide) const {
    Strings sources;
    Strings others;
    for (const auto& one : running_) {
        if (one.source.empty()) {
            append_new(others, {one.label});
        } else {
            append_new(sources, {one.source});
        }
    }
    if (is_wide && !sources.empty()) sources[0].insert(0, "compile ");
    append(sources, others);
    return join(sources, ", ");
}

std::string Progress::line(size_t width, double elapsed_seconds, Clock::time_point now) const {
    const std::lock_guard lock(mutex_);
    const size_t total = done_ + pending_.size();
    std::string time = format_duration(elapsed_seconds);
    if (!held_text_.empty()) return time + " " + held_text_;
    if (total == 0) return time + " preparing the build";
    if (const auto left = seconds_left(now)) time += ", ~" + format_duration(*left) + " left";
    const std::string bar = progress_bar(static_cast<double>(done_) / static_cast<double>(total), width);
    return fmt::format("{} {}/{} {} {}", bar, done_, total, time, running_text(width >= 60));
}

}  // namespace cudapack
