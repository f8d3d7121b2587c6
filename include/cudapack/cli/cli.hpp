#pragma once

namespace cudapack {

/// Returns the exit status: 0, 1 if the build or a check failed, or 2 if the command line or the manifest is wrong.
int run_cli(int argc, char** argv);

}  // namespace cudapack
