#include "cudapack/exec/executor.hpp"

#include "cudapack/base/codec.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/exec/graph.hpp"
#include "cudapack/os/signals.hpp"

namespace cudapack {
namespace {

using Status = Outcome::Status;

constexpr int most_attempts = 3;
constexpr int64_t largest_kept_copy = 8 << 20;

std::string journal_path(const std::string& work_dir) { return work_dir + "/journal"; }

Outcome outcome_from(const CachedResult& cached) {
    return {cached.is_verdict ? Status::verdict : Status::done, cached.log};
}

}  // namespace

Executor::Executor(std::string work_dir, FileTable& files, Store& store, RunnerOptions options, Observer& observer,
                   Splitter splitter)
    : work_dir_(std::move(work_dir)),
      files_(files),
      store_(store),
      observer_(observer),
      splitter_(std::move(splitter)),
      journal_(decode<Journal>(try_read_file(journal_path(work_dir_)).value_or("")).value_or(Journal())),
      dependencies_(files, work_dir_, std::move(journal_.sets)),
      cache_(store, dependencies_),
      durations_(store, options.history),
      runner_(std::move(options), observer) {
    files_.remember(std::exchange(journal_.files, {}));
}

Executor::Result Executor::run(Actions actions) {
    const auto entry_of = [&](const Action& action) {
        const auto found = journal_.entries.find(action.id);
        return found == journal_.entries.end() ? nullptr : &found->second;
    };
    for (auto& action : actions) {
        const auto* entry = entry_of(action);
        std::optional<double> measured = durations_.find(action.id);
        if (!measured && entry != nullptr && entry->seconds > 0) measured = entry->seconds;
        action.cost = measured.value_or(action.cost);
        action.cost_was_measured = measured.has_value();
    }
    observer_.planned(actions);
    // What gave a verdict last time is likely to give it again, and then the rest of this plan is of no use.
    const Actions likely = with_prerequisites(actions, [&](const Action& action) {
        return entry_of(action) != nullptr && !entry_of(action)->verdict.empty();
    });
    if (!likely.empty()) {
        if (Result result = run_all(likely); result.failed || !result.verdicts.empty()) return result;
    }
    return run_all(actions);
}

Executor::Result Executor::run_all(const Actions& actions) {
    Result result;
    runner_.cancelled = false;
    // The more files are open at once, the more short stages are left to fill the cores at the end, and the more
    // is known of what the files have in common.
    run_graph(actions, std::max<size_t>(8 * runner_.width(), 16), [&](const Action& action, double priority) {
        throw_if_interrupted();
        const Outcome outcome = bring_up_to_date(action, priority);
        const std::lock_guard lock(mutex_);
        if (!outcome.ok()) runner_.cancelled = true;
        if (outcome.status == Status::failed) result.failed = true;
        if (outcome.status == Status::verdict) result.verdicts.emplace_back(action.id, outcome.output);
        return outcome.ok();
    });
    return result;
}

std::optional<std::string> Executor::why_stale(const Action& action, const Fingerprint& fingerprint,
                                               Outcome& recorded) {
    std::unique_lock lock(mutex_);
    const bool is_first_plan = met_.insert(action.id).second;
    if (action.always_runs && is_first_plan) {
        files_.distrust();
        return "its `inputs` do not say all that it reads";
    }
    const auto found = journal_.entries.find(action.id);
    if (found == journal_.entries.end()) return "it has not been built here";
    const Journal::Entry& entry = found->second;  // only this thread touches it
    lock.unlock();

    if (entry.fingerprint.parts.empty()) return "what it reads cannot be tracked";
    if (auto difference = fingerprint.difference_from(entry.fingerprint)) return difference;
    for (const Digest set : entry.dependencies) {
        if (auto change = dependencies_.first_change(set)) return change;
    }
    if (!entry.verdict.empty()) {
        if (action.verdicts.empty()) return "it failed last time";
        recorded = {Status::verdict, entry.verdict};
    }
    for (size_t i = 0; i < entry.outputs.size(); ++i) {
        const Digest now = files_.observe(action.outputs.at(i));
        if (now != entry.outputs[i]) return action.outputs[i] + (now.absent() ? " is gone" : " was altered");
    }
    return std::nullopt;
}

std::optional<CachedResult> Executor::restore(const Action& action, const Fingerprint& fingerprint) {
    auto cached = action.sharing == Sharing::nobody ? std::nullopt : cache_.find(action, fingerprint.key());
    if (!cached || (cached->is_verdict && action.verdicts.empty())) return std::nullopt;
    for (size_t i = 0; i < cached->outputs.size(); ++i) write_file(action.outputs.at(i), cached->outputs[i]);
    return cached;
}

void Executor::keep(const Action& action, const Fingerprint& fingerprint, const Outcome& outcome,
                    const std::vector<Digest>& dependencies) {
    if (action.sharing == Sharing::nobody) return;
    // What a linker only copies together is made about as fast as it is restored, and would push other entries out.
    int64_t size = 0;
    for (const auto& output : action.outputs) size += stamp_of(output).size;
    if (action.only_copies && size > largest_kept_copy) return;
    CachedResult result{{}, outcome.output, outcome.status == Status::verdict, dependencies};
    for (const auto& output : outcome.ok() ? action.outputs : Strings()) result.outputs.push_back(read_file(output));
    cache_.add(action, fingerprint.key(), result);
}

void Executor::record(const Action& action, Fingerprint fingerprint, const Outcome& outcome,
                      std::vector<Digest> dependencies) {
    Journal::Entry entry{
        std::move(fingerprint), std::move(dependencies), {}, outcome.ok() ? "" : outcome.output, outcome.seconds};
    for (const auto& output : outcome.ok() ? action.outputs : Strings())
        entry.outputs.push_back(files_.observe_output(output));
    const std::lock_guard lock(mutex_);
    journal_.entries[action.id] = std::move(entry);
}

Outcome Executor::execute(const Action& action, double priority, std::atomic<bool>* call_failed) {
    if (action.writes_file()) {
        update_file(action.outputs.at(0), action.content);
        return {};
    }
    std::optional<Outcome> staged;
    if (!action.split.scratch.empty()) {
        const Slots::KeptPlace place = runner_.keep_place();
        staged = splitter_(action, *this);
    }
    Outcome outcome = staged ? std::move(*staged) : runner_.run(action, priority, call_failed);
    if (!staged && outcome.ok()) durations_.note(action.id, outcome.seconds);
    const auto is_said = [&](const std::string& text) { return contains(outcome.output, text); };
    if (outcome.status == Status::failed && std::any_of(action.verdicts.begin(), action.verdicts.end(), is_said))
        outcome.status = Status::verdict;
    return outcome;
}

Outcome Executor::bring_up_to_date(const Action& action, double priority) {
    const auto take_fingerprint = [&] {
        return fingerprint_of(action, work_dir_, [&](const std::string& path) { return files_.observe(path); });
    };
    FileTable::Moment start = files_.now();  // before the key is taken: see FileTable::changed_since
    Fingerprint fingerprint = take_fingerprint();
    Outcome outcome;
    const auto reason = why_stale(action, fingerprint, outcome);
    const auto report = [&](Event::Source source) {
        const bool has_failed = outcome.status == Status::failed;
        if (has_failed) runner_.cancelled = true;  // explaining it may take a while
        observer_.finished({action, nullptr, outcome, source, reason.value_or("")});
        return outcome;
    };
    if (!reason) return report(Event::Source::up_to_date);
    if (auto cached = restore(action, fingerprint)) {
        outcome = outcome_from(*cached);
        record(action, std::move(fingerprint), outcome, cached->dependencies);
        return report(Event::Source::cache);
    }

    for (int attempt = 1;; ++attempt) {
        outcome = execute(action, priority);
        if (outcome.status == Status::failed || outcome.status == Status::cancelled) break;
        Discovered discovered = dependencies_.discover(action, outcome.read, start);
        for (const auto& input : action.inputs) {
            if (!is_within(input, work_dir_))
                discovered.raced = files_.changed_since(input, Aspect::content, start) || discovered.raced;
        }
        if (discovered.raced && attempt < most_attempts) {
            start = files_.now();
            fingerprint = take_fingerprint();
            continue;
        }
        // A tool that fails early may not have said what it read.
        if (discovered.raced || discovered.partial || (!action.discovery.depfile.empty() && outcome.read.empty())) {
            files_.distrust();
            fingerprint = {};
        } else if (!discovered.is_dated) {
            keep(action, fingerprint, outcome, discovered.sets);
        }
        record(action, std::move(fingerprint), outcome, std::move(discovered.sets));
        break;
    }
    return report(Event::Source::ran);
}

std::optional<std::string> Executor::undeclared_read_of(const Strings& paths) {
    std::multimap<std::string, std::string> by_name;
    for (const auto& path : paths) by_name.emplace(file_name(path), path);
    std::set<Digest> sets;
    for (const auto& [id, entry] : journal_.entries) {
        if (met_.contains(id)) sets.insert(entry.dependencies.begin(), entry.dependencies.end());
    }
    for (const Digest set : sets) {
        for (const auto& seen : *dependencies_.find(set)) {
            if (seen.aspect == Aspect::presence || seen.digest.absent()) continue;
            for (auto [same, end] = by_name.equal_range(file_name(seen.path)); same != end; ++same) {
                if (real_path(same->second) == real_path(seen.path)) return same->second;
            }
        }
    }
    return std::nullopt;
}

FileSnapshot Executor::save_journal(bool forget_others) {
    if (forget_others) std::erase_if(journal_.entries, [&](const auto& entry) { return !met_.contains(entry.first); });
    durations_.save();
    DependencySets known = dependencies_.release();
    journal_.sets.clear();
    for (const auto& entry : journal_.entries) {
        for (const Digest set : entry.second.dependencies) journal_.sets.insert(known.extract(set));
    }
    journal_.files = files_.snapshot();
    auto absent = std::exchange(journal_.files.absent_by_folder, {});  // the journal needs only the digests
    write_file(journal_path(work_dir_), encode(journal_));
    return {std::move(journal_.files.present), std::move(absent)};
}

}  // namespace cudapack
