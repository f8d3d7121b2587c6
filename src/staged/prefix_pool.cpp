#include "cudapack/staged/prefix_pool.hpp"

namespace cudapack {
namespace {

/// The number of cuts up to and including `cut`, or zero if it is not among them.
size_t count_up_to(const Cuts& cuts, const Cut& cut) {
    const auto found = std::ranges::lower_bound(cuts, cut.offset, {}, &Cut::offset);
    if (found == cuts.end() || found->digest != cut.digest) return 0;
    return static_cast<size_t>(found - cuts.begin()) + 1;
}

}  // namespace

PrefixPool::Reader::Reader(PrefixPool& pool, Cuts cuts) : pool_(pool), cuts_(std::move(cuts)) {
    const Lock lock(pool_.mutex_);
    pool_.readers_.insert(this);
}

PrefixPool::Reader::~Reader() { pool_.forget(*this); }

void PrefixPool::forget(Reader& reader) {
    const Lock lock(mutex_);
    readers_.erase(&reader);
}

void PrefixPool::remember_unserved(const Cuts& cuts) {
    constexpr size_t most_remembered = 4;
    const Lock lock(mutex_);
    unserved_.push_back(cuts);
    if (unserved_.size() > most_remembered) unserved_.pop_front();
}

bool PrefixPool::is_empty() {
    const Lock lock(mutex_);
    return entries_.empty();
}

size_t PrefixPool::covered(const Cuts& cuts, bool awaited) const {
    size_t most = 0;
    for (const auto& [digest, entry] : entries_) {
        if (entry.prefix || (awaited && entry.is_being_made))
            most = std::max(most, count_up_to(cuts, {entry.offset, digest}));
    }
    return most;
}

/// A reader that has a longer prefix, or will soon have one, gains nothing from a shorter one, and is not counted.
std::vector<SharedCut> PrefixPool::readers_of(const Cuts& cuts, bool expects_more) const {
    std::vector<SharedCut> shared;
    for (const Cut& cut : cuts) shared.push_back({cut.offset, 0});
    const auto count = [&](const Cuts& theirs) {
        const size_t end = std::min(cuts.size(), theirs.size());
        for (size_t i = covered(theirs, true); i < end && theirs[i].digest == cuts[i].digest; ++i) ++shared[i].readers;
    };
    for (const Reader* reader : readers_) count(reader->cuts_);
    if (expects_more) std::ranges::for_each(unserved_, count);
    return shared;
}

/// Makes room by dropping the prefixes that nothing waits for, the one that was used longest ago first.
Slots::Reservation PrefixPool::reserve(uint64_t memory, Slots& slots) {
    constexpr size_t most_unwanted = 16;
    std::map<uint64_t, Digest> unwanted;
    for (const auto& [digest, entry] : entries_) {
        const Cut cut{entry.offset, digest};
        const auto wants_it = [&](const Reader* reader) { return count_up_to(reader->cuts_, cut) > 0; };
        if (entry.prefix && std::ranges::none_of(readers_, wants_it)) unwanted[entry.last_use] = digest;
    }
    while (true) {
        auto reservation = unwanted.size() > most_unwanted ? nullptr : slots.reserve(memory);
        if (reservation || unwanted.empty()) return reservation;
        entries_.erase(unwanted.extract(unwanted.begin()).mapped());
    }
}

void PrefixPool::make(const Cut& cut, const Maker& maker, ParsedPrefix* shorter, Slots::Reservation memory,
                      Lock& lock) {
    Entry& entry = entries_[cut.digest];
    entry.offset = cut.offset;
    lock.unlock();
    std::unique_ptr<ParsedPrefix> prefix;
    std::exception_ptr thrown;
    try {
        prefix = maker.make(cut.offset, shorter);
    } catch (...) {
        thrown = std::current_exception();  // those who wait must still be told
    }
    if (prefix) {
        prefix->length = cut.offset;
        prefix->memory = std::move(memory);
    }
    lock.lock();
    entry = {.offset = cut.offset, .is_being_made = false, .prefix = std::move(prefix), .last_use = ++uses_};
    made_.notify_all();
    if (thrown) std::rethrow_exception(thrown);
}

std::shared_ptr<ParsedPrefix> PrefixPool::find_or_make(const Cuts& cuts, const Maker& maker, Place& place,
                                                       Slots& slots) {
    Lock lock(mutex_);
    for (bool has_yielded = false;;) {
        const size_t ready = covered(cuts, false);
        const bool is_coming = covered(cuts, true) > ready;
        if (is_coming && !has_yielded) {
            lock.unlock();
            if (maker.is_worth_waiting_for) {
                place.give_up_while([&] {
                    Lock waiting(mutex_);
                    made_.wait(waiting, [&] { return covered(cuts, true) == covered(cuts, false); });
                });
            } else {
                // If the place comes back before the prefix is there, it would otherwise stand idle.
                place.go_last();
                has_yielded = true;
            }
            lock.lock();
            continue;
        }
        std::shared_ptr<ParsedPrefix> longest;
        if (ready > 0) {
            Entry& entry = entries_.at(cuts[ready - 1].digest);
            entry.last_use = ++uses_;
            longest = entry.prefix;
        }
        const size_t parsed = longest ? longest->length : 0;
        const auto further = std::span(cuts).subspan(ready);
        const auto has_entry = [&](const Cut& cut) { return entries_.contains(cut.digest); };
        // One that is further is still being made, or has failed.
        if (std::ranges::any_of(further, has_entry)) return longest;
        const std::vector<SharedCut> shared = readers_of(cuts, slots.waiting() > 0);
        const auto chosen = maker.choose(std::span(shared).subspan(ready), parsed);
        auto memory = chosen ? reserve(maker.memory(further[*chosen].offset, parsed), slots) : nullptr;
        if (!memory) return longest;
        make(further[*chosen], maker, longest.get(), std::move(memory), lock);
    }
}

std::shared_ptr<ParsedPrefix> PrefixPool::longest_for(Reader& reader, const Maker& maker, Place& place, Slots& slots) {
    auto longest = find_or_make(reader.cuts_, maker, place, slots);
    forget(reader);
    if (!longest && maker.is_worth_waiting_for) remember_unserved(reader.cuts_);
    return longest;
}

}  // namespace cudapack
