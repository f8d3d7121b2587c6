#pragma once

#include <cstddef>
#include <cstdint>

namespace cudapack {

using Stream = uintptr_t;
constexpr Stream legacy_stream = 1;
constexpr Stream per_thread_stream = 2;

/// The CUDA driver, as far as a call needs it.
struct Driver {
    using ParameterInfo = int(void* kernel, size_t index, size_t* offset, size_t* size);

    int (*init)(unsigned flags);
    int (*error_text)(int status, const char** text);
    int (*current_context)(void** context);
    int (*set_context)(void* context);
    int (*context_device)(int* device);
    int (*context_id)(void* context, uint64_t* id);
    int (*retain_primary_context)(void** context, int device);
    int (*device_attribute)(int* value, int attribute, int device);
    int (*pointer_attributes)(unsigned count, int* attributes, void** values, uintptr_t address);
    int (*stream_context)(Stream, void** context);
    int (*is_capturing)(Stream, int* status);
    int (*create_stream)(Stream*, unsigned flags);
    int (*destroy_stream)(Stream);
    int (*begin_capture)(Stream, int mode);
    int (*end_capture)(Stream, void** graph);
    int (*graph_nodes)(void* graph, void** nodes, size_t* count);
    int (*destroy_graph)(void* graph);
    int (*synchronize)(Stream);
    int (*wait_for_event)(Stream, void* event, unsigned flags);
    int (*create_event)(void** event, unsigned flags);
    int (*record_event)(void* event, Stream);
    int (*destroy_event)(void* event);
    int (*copy_to_device)(void* to, const void* from, size_t size, Stream);
    int (*copy_to_host)(void* to, const void* from, size_t size, Stream);
    int (*function_attribute)(int* value, int attribute, void* function);
    int (*set_function_attribute)(void* function, int attribute, int value);
    int (*launch)(void* function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned shared_bytes,
                  Stream, void** arguments, void** extra);
    /// Null before CUDA 12.4.
    ParameterInfo* function_parameter;
    ParameterInfo* kernel_parameter;
};

/// Loads it at the first call. Null where there is none, or one older than CUDA 12.
const Driver* load_driver();

}  // namespace cudapack
