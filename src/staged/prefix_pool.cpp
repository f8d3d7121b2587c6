#include "cudapack/staged/prefix_pool.hpp"

namespace cudapack {

PrefixPool::Reader::Reader(PrefixPool& pool, Cuts cuts) : pool_(pool), cuts_(std::move(cuts)) {
    const Lock lock(pool_.mutex_);
    for (const Cut& cut : cuts_) ++pool_.readers_[cut.digest];
}

PrefixPool::Reader::~Reader() { pool_.forget(*this); }

void PrefixPool::forget(Reader& reader) {
    const Lock lock(mutex_);
    for (const Cut& cut : std::exchange(reader.cuts_, {})) {
        if (--readers_[cut.digest] == 0) readers_.erase(cut.digest);
    }
}

bool PrefixPool::is_empty() {
    const Lock lock(mutex_);
    return entries_.empty();
}

size_t PrefixPool::covered(const Cuts& cuts, bool awaited) const {
    for (size_t count = cuts.size(); count > 0; --count) {
        const auto found = entries_.find(cuts[count - 1].digest);
        if (found == entries_.end()) continue;
        if (found->second.prefix || (awaited && found->second.is_being_made)) return count;
    }
    return 0;
}

std::vector<SharedCut> PrefixPool::readers_of(std::span<const Cut> cuts) const {
    std::vector<SharedCut> shared;
    for (const Cut& cut : cuts) shared.push_back({cut.offset, readers_.at(cut.digest)});
    return shared;
}

/// Makes room by dropping the prefixes that nothing waits for, the one that was used longest ago first.
Slots::Reservation PrefixPool::reserve(uint64_t memory, Slots& slots) {
    constexpr size_t most_unwanted = 16;
    std::map<uint64_t, Digest> unwanted;
    for (const auto& [digest, entry] : entries_) {
        if (entry.prefix && !readers_.contains(digest)) unwanted[entry.last_use] = digest;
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
    entry = {.is_being_made = false, .prefix = std::move(prefix), .last_use = ++uses_};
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
        const auto chosen = maker.choose(readers_of(further), parsed);
        auto memory = chosen ? reserve(maker.memory(further[*chosen].offset, parsed), slots) : nullptr;
        if (!memory) return longest;
        make(further[*chosen], maker, longest.get(), std::move(memory), lock);
    }
}

std::shared_ptr<ParsedPrefix> PrefixPool::longest_for(Reader& reader, const Maker& maker, Place& place, Slots& slots) {
    auto longest = find_or_make(reader.cuts_, maker, place, slots);
    forget(reader);
    return longest;
}

}  // namespace cudapack
