#pragma once

// Files that include the same headers start with the same text, which need be parsed only once. Since they include
// them in a few different orders, their starts form a tree. This decides which of its branching points are worth it.

#include <optional>
#include <span>

#include "cudapack/base/hash.hpp"
#include "cudapack/base/text.hpp"

namespace cudapack {

/// A place at which a text can be divided. Two cuts with one digest have the same command and the same text before
/// them.
struct Cut {
    size_t offset = 0;
    Digest digest;
};

using Cuts = std::vector<Cut>;

/// `offsets` rise.
Cuts cuts_at(const Strings& command, std::string_view text, const std::vector<size_t>& offsets);
/// For a reader that can pause anywhere.
Cuts even_cuts(const Strings& command, std::string_view text);

struct SharedCut {
    size_t offset = 0;
    size_t readers = 0;  ///< how many of the texts that wait to be parsed have it
};

/// How busy a build is, as one process that has a core sees it.
struct Load {
    size_t cores = 1;
    size_t waiting = 0;  ///< processes
};

/// How many of a precompiled header's `readers` gain only as much as making it costs. While one core makes it, the
/// others work on whatever else is waiting, and then on readers that must go without it.
size_t readers_to_break_even(size_t readers, Load load);

// Each takes a text's cuts beyond `parsed`, the longest of its prefixes that is to be had already, and returns the
// index of the one to prepare next.

/// A pause costs only memory, and a paused process can be paused again, so this is the first point that gains enough.
std::optional<size_t> where_to_pause(std::span<const SharedCut> cuts, size_t parsed);
/// A precompiled header costs more than parsing its text, and cannot build on another, so this is the best point.
std::optional<size_t> what_to_precompile(std::span<const SharedCut> cuts, size_t parsed, Load load);

}  // namespace cudapack
