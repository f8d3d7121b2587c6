#pragma once

#include <cstdint>
#include <string>

namespace cudapack {

// `root` stands before /proc and /sys, so that tests can supply their own.

/// The processors that this process may use, within its cgroup's quota.
unsigned usable_processors(const std::string& root = "");
/// The memory that is free now, within the limits of its cgroup and those above it.
uint64_t free_memory(const std::string& root = "");
/// Changes whenever `-march=native` would mean something else.
std::string processor_model();

/// One for each processor, or fewer if a variable asks for that: PyTorch's MAX_JOBS, Cargo's or CMake's.
unsigned default_jobs();

}  // namespace cudapack
