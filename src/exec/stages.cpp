// The executor's handling of the stages into which an action is split.

#include "cudapack/base/codec.hpp"
#include "cudapack/exec/executor.hpp"
#include "cudapack/exec/graph.hpp"

namespace cudapack {
namespace {

/// The last full run of a stage with some likeness.
struct Precedent {
    Digest witness;
    Digest key;
};

/// A file that was slower than expected in one stage tends to be so in the next, and should not be left for last.
/// The factor stays small, so that it orders stages of one kind, and other files' earlier stages still go first.
double urgency_after(const Action& stage, double seconds) {
    constexpr double least_telling_seconds = 1;
    if (seconds < least_telling_seconds || seconds <= stage.cost) return 1;
    return 1 + (1 - stage.cost / seconds) / 2;
}

}  // namespace

Digest Executor::shortcut_key(const Action& stage, const StageHooks::Shortcut& shortcut) const {
    return Hasher()
        .field("likeness",
               fingerprint_of(stage, work_dir_, [&](const auto& /*input*/) { return shortcut.likeness; }).key())
        .digest();
}

std::optional<Outcome> Executor::take_shortcut(const Action& stage, const StageHooks::Shortcut& shortcut,
                                               double priority) {
    const auto precedent = decode<Precedent>(store_.get(shortcut_key(stage, shortcut)).value_or(""));
    const auto earlier = precedent ? cache_.find(stage, precedent->key) : std::nullopt;
    if (!earlier) return std::nullopt;
    // If not even the earlier file would do, the probe would be wasted.
    const auto position = std::ranges::find(stage.outputs, shortcut.witness_file) - stage.outputs.begin();
    if (shortcut.witness(earlier->outputs.at(static_cast<size_t>(position))) != precedent->witness) return std::nullopt;
    std::atomic<bool> probe_failed = false;  // which does not stop the call's other stages
    const Outcome probed = runner_.run(shortcut.probe, priority, &probe_failed);
    if (probed.status == Outcome::Status::cancelled) return probed;
    if (!probed.ok() || shortcut.witness(read_file(shortcut.witness_file)) != precedent->witness) return std::nullopt;
    for (size_t i = 0; i < stage.outputs.size(); ++i) {
        if (!has(shortcut.probe.outputs, stage.outputs[i])) write_file(stage.outputs[i], earlier->outputs.at(i));
    }
    return probed;
}

Outcome Executor::run_stage(const Action& parent, const Action& stage, double priority, StageHooks& hooks,
                            std::atomic<bool>& call_failed) {
    hooks.prepare(stage);
    const bool is_kept = stage.sharing != Sharing::nobody;
    const Fingerprint fingerprint = is_kept ? fingerprint_of(stage, work_dir_, hash_file) : Fingerprint();
    if (const auto cached = restore(stage, fingerprint)) {
        Outcome outcome{Outcome::Status::done, cached->log};
        for (const Digest set : cached->dependencies) {
            for (const auto& seen : *dependencies_.find(set)) {
                if (seen.aspect == Aspect::content) outcome.read.push_back(seen.path);
            }
        }
        observer_.finished({stage, &parent, outcome, Event::Source::cache, {}});
        return outcome;
    }
    const FileTable::Moment start = files_.now();
    const auto shortcut = is_kept && !store_.options().folder.empty() ? hooks.shortcut(stage) : std::nullopt;
    const auto spared = shortcut ? take_shortcut(stage, *shortcut, priority) : std::nullopt;
    Outcome outcome = spared ? *spared : hooks.execute(stage, runner_.idle_cores(), [&](const Action& action) {
        return execute(action, priority, &call_failed);
    });
    if (outcome.ok() && is_kept) {
        const Discovered discovered = dependencies_.discover(stage, outcome.read, start);
        const bool inputs_held = !fingerprint_of(stage, work_dir_, hash_file).difference_from(fingerprint);
        if (inputs_held && !discovered.raced && !discovered.partial) {
            keep(stage, fingerprint, outcome, discovered.sets);
            if (shortcut && !spared && shortcut->probe_says_all(outcome.output)) {
                const Digest witness = shortcut->witness(read_file(shortcut->witness_file));
                store_.put(shortcut_key(stage, *shortcut), encode(Precedent{witness, fingerprint.key()}));
            }
        }
    }
    observer_.finished(
        {spared ? shortcut->probe : stage, &parent, outcome, Event::Source::ran, "it is not in the cache"});
    return outcome;
}

Outcome Executor::run_stages(const Action& parent, Actions stages, StageHooks& hooks) {
    for (auto& stage : stages) {
        // The first ones keep their place at the front, since they tell how long the others may take.
        if (stage.sharing != Sharing::nobody) stage.cost = durations_.find(stage.id).value_or(stage.cost);
    }
    Outcome all;
    std::map<const Action*, Outcome> outcomes;  // in the stages' order, whichever ends first
    std::mutex mutex;
    std::atomic<bool> call_failed = false;
    std::atomic<double> urgency = 1;
    run_graph(stages, runner_.width() + 1, [&](const Action& stage, double priority) {
        Outcome outcome = run_stage(parent, stage, priority * urgency, hooks, call_failed);
        outcome.output = hooks.translate(stage, std::move(outcome.output));
        const std::lock_guard lock(mutex);
        urgency = std::max<double>(urgency, urgency_after(stage, outcome.seconds));
        if (all.status != Outcome::Status::failed && !outcome.ok()) all.status = outcome.status;
        outcomes[&stage] = {outcome.status, outcome.output};
        append(all.read, outcome.read);
        all.seconds += outcome.seconds;
        return outcome.ok();
    });
    // What the whole action takes when nothing is cached.
    double in_full = 0;
    for (const auto& stage : stages)
        in_full += stage.sharing == Sharing::nobody ? 0 : durations_.find(stage.id).value_or(0);
    if (in_full > 0 && in_full != durations_.find(parent.id)) durations_.note(parent.id, in_full);
    // Each architecture tends to say the same.
    Strings distinct;
    bool has_failed = false;
    for (const auto& [stage, outcome] : outcomes) {
        // Whether a later stage got to run is a matter of timing, and the message should not be.
        if (!has_failed || !outcome.ok()) append_new(distinct, {outcome.output});
        if (outcome.status == Outcome::Status::failed) has_failed = true;
    }
    all.output = join(distinct, "");
    sort_unique(all.read);
    return all;
}

}  // namespace cudapack
