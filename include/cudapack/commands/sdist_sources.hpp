#pragma once

#include "cudapack/commands/workspace.hpp"

namespace cudapack {

/// What a build may read with any options, its licences, and the files that Python's tools need. Nothing else goes in,
/// since a project's folder may hold secrets. `ignored` is from `ignored_by_git`.
Strings sdist_sources(const Project& project, const Workspace& workspace, const std::optional<Strings>& ignored);
/// Changes with any such file, inside the project or not, with what else goes into a wheel, and with the options'
/// variables.
Digest digest_of_sources(const Project& project, const Workspace& workspace);

}  // namespace cudapack
