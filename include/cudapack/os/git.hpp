#pragma once

#include <optional>

#include "cudapack/os/process.hpp"

namespace cudapack {

bool has_git();

enum class GitSettings { users, none };
/// It never asks for a password, and finds its repository by the folder alone.
ProcessResult run_git(const Strings& arguments, GitSettings settings = GitSettings::users);

/// What git ignores below the current folder, in submodules too. A folder stands for all that is in it.
/// Nothing if no repository tracks the current folder.
std::optional<Strings> ignored_by_git();

}  // namespace cudapack
