#pragma once

// Runs a call whose arguments are ready: on the right GPU, and in order with its arrays' streams. It needs no GIL.

#include "arrays.hpp"
#include "signature.hpp"

namespace cudapack {

/// Where a call's arrays are.
class Placement {
  public:
    // In place of an array's stream. With either, the call is ordered with the legacy stream, and prefers any other.
    /// The array's owner does not show its stream, so the call waits for its own work.
    static constexpr Stream must_finish = ~Stream{0};
    /// The array says that it needs no ordering.
    static constexpr Stream unnamed = must_finish - 1;

    struct HostArray {
        uintptr_t start;
        size_t size;
        int parameter;
        bool is_pageable;
    };

    void add(int parameter, int array_device, Stream stream, uintptr_t start, size_t size, bool is_pageable = false);
    void add_stream(Stream stream);

    [[nodiscard]] std::span<const Stream> streams() const { return {streams_, stream_count_}; }
    [[nodiscard]] std::span<const HostArray> host_arrays() const { return {host_arrays_, host_count_}; }

    int device = on_host;
    bool has_two_gpus = false;
    bool waits = false;
    bool stream_is_given = false;
    bool has_current_stream = false;  ///< an array has brought its framework's
    bool has_unnamed_stream = false;
    bool stream_is_guessed = false;  ///< no array is on a GPU, and it is a framework's current stream

  private:
    static constexpr size_t most = 32;
    Stream streams_[most];
    HostArray host_arrays_[most];  // further ones go unwatched
    size_t stream_count_ = 0;
    size_t host_count_ = 0;
};

/// The numbers of its causes are shared with `Function._fail`.
struct Outcome {
    enum class Cause : int { none, message, driver, no_driver, capture, host_memory, waits_in_capture };

    Cause cause = Cause::none;
    int detail = 0;  ///< the driver's status, or the parameter in host memory
    const char* message = nullptr;
    void* host_arrays_event = nullptr;  ///< until which the GPU may use them; the caller must destroy it
    char text[512];
};

/// Of a grid or a block.
struct Dimensions {
    uint32_t x, y, z;
};

/// `arguments` point to the values. A stream parameter that is `unset_stream` gets the call's stream.
void invoke(const Signature& signature, void** arguments, void* result, const Placement& placement, Outcome& outcome);
constexpr Stream unset_stream = ~Stream{0};

/// The device of the current context, or `on_host`.
int current_device();

}  // namespace cudapack
