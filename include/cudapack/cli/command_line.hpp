#pragma once

namespace cudapack {

/// Parses the words of a command for people, and runs it. Returns the exit status.
int run_command_line(int argc, char** argv);

}  // namespace cudapack
