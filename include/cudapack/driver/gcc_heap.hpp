#pragma once

// However much memory a machine has, GCC starts to collect its garbage at 256 MB. Behind large headers nearly all of
// its heap is still in use, so those collections take a sixth of its time and free little. They never change its
// output.

#include "cudapack/model/action.hpp"

namespace cudapack {

/// The action's arguments. If it is a compile by GCC, they let its heap grow to half of `memory` before the first
/// collection, up to 2 GB.
Strings with_room_for_garbage(const Action& action, uint64_t memory);

}  // namespace cudapack
