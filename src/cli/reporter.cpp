#include "cudapack/cli/reporter.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/cli/finding_json.hpp"
#include "cudapack/explain/messages.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

std::string json_line(const nlohmann::ordered_json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

double seconds_between(Clock::time_point start, Clock::time_point end) {
    return std::chrono::duration<double>(end - start).count();
}

std::string labelled(std::string_view label, const std::string& text) {
    return fmt::format("{:>7} {}\n", label, replace_all(text, "\n", "\n        "));
}

std::string indented(const std::string& output) {
    std::string text;
    for (const auto& line : split(output, "\n"))
        text += "    " + line.substr(line.starts_with("error: ") ? 7 : 0) + "\n";
    return text;
}

std::string event_json(const Event& event) {
    const char* const sources[] = {"up-to-date", "cache", "ran"};
    const char* const statuses[] = {"done", "failed", "replanned", "cancelled"};
    nlohmann::ordered_json line = {{"event", event.parent == nullptr ? "action" : "stage"},
                                   {"verb", event.action.verb},
                                   {"subject", event.action.subject},
                                   {"from", sources[static_cast<int>(event.source)]},
                                   {"status", statuses[static_cast<int>(event.outcome.status)]},
                                   {"reason", event.reason},
                                   {"seconds", event.outcome.seconds}};
    if (event.parent == nullptr) line["output"] = event.outcome.output;
    for (const Finding& finding : event.findings) line["diagnoses"].emplace_back(finding_json(finding));
    return json_line(line);
}

}  // namespace

void annotate(const std::string& file, const std::string& line, const std::string& message) {
    if (env("GITHUB_ACTIONS") != "true") return;
    const auto escaped = [](const std::string& text) {
        return replace_all(replace_all(replace_all(text, "%", "%25"), "\r", "%0D"), "\n", "%0A");
    };
    std::string place;
    if (!line.empty()) {
        const std::string path = env("GITHUB_WORKSPACE").empty()
                                     ? file
                                     : relative_to(absolute_path(file), real_path(env("GITHUB_WORKSPACE")));
        place = fmt::format(" file={},line={}", replace_all(replace_all(escaped(path), ":", "%3A"), ",", "%2C"), line);
    }
    erase_progress();
    fmt::print(stderr, "::error{}::{}\n", place, escaped(message));
}

void print_error(const Error& error) {
    const std::string place = error.where.empty() ? "" : error.where + ": ";
    print_message(place + "error: " + error.what() + "\n" + (error.help.empty() ? "" : labelled("help:", error.help)));
    const size_t colon = error.where.rfind(':');
    const bool has_line = colon != std::string::npos && parse_integer(error.where.substr(colon + 1));
    annotate(error.where.substr(0, colon), has_line ? error.where.substr(colon + 1) : "",
             (has_line ? "" : place) + error.what() + (error.help.empty() ? "" : "\n" + error.help));
}

Reporter::Reporter(ReportOptions options) : options_(options) {
    if (options_.quiet) return;
    status_.emplace([this](size_t width, double seconds) { return progress_.line(width, seconds, Clock::now()); });
}

void Reporter::planned(const Actions& actions) { progress_.planned(actions); }

void Reporter::started(const Action& action, const Strings& argv) {
    progress_.started(action, Clock::now());
    if (options_.verbose) print_message(shell_join(argv) + "\n");
}

void Reporter::ended(const Action& action, Clock::time_point start, unsigned lane) {
    progress_.ended(action, Clock::now());
    const std::lock_guard lock(mutex_);
    if (options_.timings)
        spans_.push_back({phrase_for(action.verb), action.subject, seconds_between(start_, start),
                          seconds_between(start, Clock::now()), lane});
}

void Reporter::failing(const Event& event, const std::string& brief) {
    const std::lock_guard lock(mutex_);
    const std::string& output = options_.verbose ? event.outcome.output : brief;
    print_message(output + (output.ends_with('\n') ? "" : "\n") + "error: could not " + event.action.label() + "\n");
    failing_ = event.action.id;
    progress_.hold("looking for the cause");
}

void Reporter::show_diagnoses(const Event& event) {
    std::string advice;
    for (const Finding& finding : event.findings) {
        print_message(labelled("cause:", finding.cause));
        advice += "\n" + finding.cause;
        if (finding.remedy.empty()) continue;
        print_message(labelled("help:", describe(finding.remedy)));
        advice += "; " + describe(finding.remedy);
        if (const auto* tried = std::get_if<Tried>(&finding.evidence))
            print_message(
                labelled("tried:", tried->compiles ? "with that, the file compiles" : "with that, this error is gone"));
    }
    auto errors = errors_in(event.outcome.output);
    std::erase_if(errors, [](const Message& error) { return error.file.empty(); });
    for (const auto& error : errors) annotate(error.file, std::to_string(error.line), "error: " + error.text + advice);
    if (errors.empty()) annotate({}, {}, "could not " + event.action.label() + "\n" + event.outcome.output + advice);
}

void Reporter::finished(const Event& event) {
    const Action& action = event.action;
    const Outcome& outcome = event.outcome;
    if (action.writes_file() || outcome.status == Outcome::Status::cancelled) return;
    const std::lock_guard lock(mutex_);
    if (options_.json != nullptr) {
        erase_progress();
        fmt::print(options_.json, "{}", event_json(event));
        std::fflush(options_.json);
    }
    const bool from_cache = event.source == Event::Source::cache;
    if (event.parent != nullptr) {
        if (options_.explain)
            print_message(fmt::format("    {}: {}\n", action.label(),
                                      from_cache                          ? "from the cache"
                                      : action.sharing == Sharing::nobody ? "runs whenever its file is stale"
                                                                          : "its inputs are new to the cache"));
        return;
    }
    progress_.finished(event);
    if (event.source == Event::Source::up_to_date) return;
    ++(from_cache ? restored_ : ran_);
    if (options_.timings && !action.origin.source.empty()) seconds_by_subject_[action.label()] += outcome.seconds;
    if (outcome.status == Outcome::Status::failed) {
        if (action.id == failing_) show_diagnoses(event);
        return;
    }

    if (!outcome.ok()) {
        // The output has the form of an error, but the build knows what to do about it.
        if (options_.explain)
            print_message("note: the build adapts to what `" + action.label() + "` has found:\n" +
                          indented(outcome.output));
        return;
    }
    if (options_.explain || (!shows_progress() && !options_.quiet)) {
        print_message(fmt::format("[{}] {}{}{}\n", progress_.count(), action.label(), from_cache ? " (cached)" : "",
                                  options_.explain ? ": " + event.reason : ""));
    }
    if (!action.hides_warnings && !outcome.output.empty() && shown_.insert(outcome.output).second)
        print_message(outcome.output + (outcome.output.ends_with('\n') ? "" : "\n"));
}

void Reporter::warn(const std::string& message) {
    const std::lock_guard lock(mutex_);
    print_message("warning: " + message + "\n");
}

void Reporter::inform(const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (!options_.quiet) print_message("note: " + message + "\n");
}

void Reporter::note(const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (options_.explain || options_.verbose) print_message("note: " + message + "\n");
}

void Reporter::report_timings(const std::string& trace_path) {
    nlohmann::ordered_json events = nlohmann::ordered_json::array();
    std::map<std::string, double> by_verb;
    for (const auto& span : spans_) {
        events.push_back({{"name", span.verb + " " + span.subject},
                          {"cat", span.verb},
                          {"ph", "X"},
                          {"ts", span.start * 1e6},
                          {"dur", span.seconds * 1e6},
                          {"pid", 1},
                          {"tid", span.lane + 1}});
        by_verb[span.verb] += span.seconds;
    }
    write_file(trace_path, json_line({{"traceEvents", events}}));
    for (const auto& [title, seconds] :
         {std::pair{"slowest files", &seconds_by_subject_}, std::pair{"time by stage", &by_verb}}) {
        std::vector<std::pair<double, std::string>> ranked;
        for (const auto& [name, spent] : *seconds) ranked.emplace_back(-spent, name);
        std::sort(ranked.begin(), ranked.end());
        ranked.resize(std::min<size_t>(ranked.size(), 8));
        if (!ranked.empty()) print_message(fmt::format("{}:\n", title));
        for (const auto& [negated, name] : ranked) print_message(fmt::format("{:8.2f} s  {}\n", -negated, name));
    }
    print_message("trace for Perfetto: " + trace_path + "\n");
}

void Reporter::summarize(const Strings& targets, const Strings& artifacts, const std::string& trace_path) {
    const std::lock_guard lock(mutex_);
    status_.reset();
    const double seconds = seconds_between(start_, Clock::now());
    if (options_.timings) report_timings(trace_path);
    if (options_.json != nullptr) {
        fmt::print(options_.json, "{}",
                   json_line({{"event", "finished"},
                              {"targets", targets},
                              {"artifacts", artifacts},
                              {"ran", ran_},
                              {"cached", restored_},
                              {"seconds", seconds}}));
    }
    if (options_.quiet) return;
    if (targets.empty()) return print_message("there is no target to build\n");
    print_message(ran_ + restored_ == 0 ? join(targets, ", ") + ": up to date\n"
                                        : fmt::format("built {} in {:.1f} s ({} run, {} from the cache)\n",
                                                      join(targets, ", "), seconds, ran_, restored_));
}

}  // namespace cudapack
