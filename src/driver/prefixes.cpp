#include "cudapack/driver/prefixes.hpp"

namespace cudapack {
namespace {

// The toolkit's own headers, which every CUDA source has, are about twice this.
constexpr size_t least_worth_sharing = 300'000;

}  // namespace

Cuts cuts_at(const Strings& command, std::string_view text, const std::vector<size_t>& offsets) {
    Hasher hasher;
    for (const auto& word : command) hasher.field("word", word);
    Cuts cuts;
    size_t hashed = 0;
    for (const size_t offset : offsets) {
        cuts.push_back({offset, hasher.bytes(text.substr(hashed, offset - hashed)).digest()});
        hashed = offset;
    }
    return cuts;
}

Cuts even_cuts(const Strings& command, std::string_view text) {
    constexpr size_t step = 16384;
    std::vector<size_t> offsets;
    for (size_t offset = step; offset < text.size(); offset += step) offsets.push_back(offset);
    return cuts_at(command, text, offsets);
}

std::optional<size_t> where_to_pause(std::span<const SharedCut> cuts, size_t parsed) {
    for (size_t i = 0; i < cuts.size() && cuts[i].readers > 1; ++i) {
        const bool branches = i + 1 == cuts.size() || cuts[i + 1].readers < cuts[i].readers;
        const size_t least = std::max(least_worth_sharing, cuts.back().offset / 10);
        if (branches && cuts[i].offset - parsed >= least) return i;
    }
    return std::nullopt;
}

size_t readers_to_break_even(size_t readers, Load load) {
    // Making one takes as long as two and a half compiles, and using it saves half of one.
    constexpr size_t halves_to_make = 5;
    const size_t compiles_meanwhile = (halves_to_make * (load.cores - 1) + 1) / 2;
    const size_t other_work = load.waiting + 1 - std::min(load.waiting + 1, readers);
    return halves_to_make + compiles_meanwhile - std::min(compiles_meanwhile, other_work);
}

std::optional<size_t> what_to_precompile(std::span<const SharedCut> cuts, size_t parsed, Load load) {
    std::optional<size_t> best;
    size_t best_gain = least_worth_sharing;
    for (size_t i = 0; i < cuts.size(); ++i) {
        const size_t saved = cuts[i].readers * (cuts[i].offset - parsed);
        const size_t cost = readers_to_break_even(cuts[i].readers, load) * cuts[i].offset;
        if (cuts[i].offset < least_worth_sharing || saved < cost + best_gain) continue;
        best = i;
        best_gain = saved - cost;
    }
    return best;
}

}  // namespace cudapack
