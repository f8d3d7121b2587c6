#pragma once

// What cudapack and a paused front end say to each other, over a socket that keeps messages apart.

#include <cstdint>

namespace cudapack::fork_protocol {

/// The settings of the first process, as variables of its environment.
constexpr const char* socket_variable = "CUDAPACK_FORK_SOCKET";
constexpr const char* folder_variable = "CUDAPACK_FORK_FOLDER";
constexpr const char* input_variable = "CUDAPACK_FORK_INPUT";
constexpr const char* pause_variable = "CUDAPACK_FORK_PAUSE";

/// Asks for a copy of the process, which pauses in its turn once it has read so many bytes in all.
using Request = int64_t;
constexpr Request never_pause = -1;

/// The descriptors that come with a request, in this order.
enum Passed : uint8_t { folder, output, socket, passed_count };

/// A process sends this when it pauses. It answers each request with the copy's id, or with -1.
using Answer = int32_t;
constexpr Answer paused = 0;

}  // namespace cudapack::fork_protocol
