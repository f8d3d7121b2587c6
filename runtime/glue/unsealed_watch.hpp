#pragma once

// In place of watch.hpp, for a library that is not sealed. Its calls go straight to a runtime that others use too.

#include "runtime.hpp"

namespace cudapack {

/// Asking the runtime for an error would start the driver, and would fail where there is none.
static bool is_driver_loaded() {
    static bool is_loaded;
    if (__atomic_load_n(&is_loaded, __ATOMIC_RELAXED)) return true;
    if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr) return false;
    __atomic_store_n(&is_loaded, true, __ATOMIC_RELAXED);
    return true;
}

class Watch {
  public:
    explicit Watch(bool checked = true) : checked_(checked) {
        if (!checked) return;
        take_error();
        // Some other user of the runtime has left it.
        if (is_driver_loaded()) __real_cudaGetLastError();
    }

    ~Watch() {
        if (!checked_ || this_thread.has_failed || !is_driver_loaded()) return;
        if (const int error = __real_cudaGetLastError()) fail_with(error);
    }

    static void note_failure(int error) { fail_with(error); }

  private:
    bool checked_;
};

extern "C" void CUDAPACK_HELPER(synchronize)(void* stream) {
    take_error();
    if (const int error = __real_cudaStreamSynchronize(stream ? stream : reinterpret_cast<void*>(default_stream)))
        fail_with(error);
}

}  // namespace cudapack
