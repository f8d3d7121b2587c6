#pragma once

// What the checked calls are made of.

#include <cxxabi.h>
#include <stdlib.h>
#include <string.h>

#include <exception>

#include "watch.hpp"

namespace cudapack {

struct Guarded {
    explicit Guarded(LaunchGuard* guard) : thread(this_thread), outer(thread.guard) { thread.guard = guard; }
    ~Guarded() { thread.guard = outer; }
    ThreadState& thread;
    LaunchGuard* outer;
};

// What Python's call path needs to call a function. Functions with one signature share `call`, since a library with
// thousands of exports would otherwise take longer to compile here than in its own sources.
struct Callable {
    const char* (*call)(void (*function)(), void* const* arguments, void* result, LaunchGuard* guard);
    void (*function)();
};

// Called in a handler.
static void keep_exception() {
    try {
        throw;
#ifdef __GLIBCXX__
    } catch (abi::__forced_unwind&) {
        throw;  // the thread is being cancelled
#endif
    } catch (const AlreadyReported&) {
    } catch (const std::exception& error) {
        fail("%s", error.what());
    } catch (const char* text) {
        fail("%s", text);
    } catch (...) {
        fail("a C++ exception that is not a std::exception");
    }
}

// Callers' memory may be less aligned than the struct.
template <class T>
static T load(const void* from) {
    T value;
    memcpy(static_cast<void*>(&value), from, sizeof value);
    return value;
}

template <class T>
static void store(void* to, const T& value) {
    memcpy(to, &value, sizeof value);
}

// Becomes the value that it points to, of whichever type the parameter has.
struct Packed {
    const void* address;
    template <class T>
    operator T() const {
        return load<T>(address);
    }
};

template <class Status>
static Status reported(Status status) {
    if (status != 0) Watch::note_failure(status);
    return status;
}

// What the constructor leaves alone is zero.
static void construct(void* value, size_t size, size_t alignment, void (*constructor)(void*)) {
    void* const aligned = aligned_alloc(alignment, size);
    if (aligned == nullptr) return fail("out of memory");
    memset(aligned, 0, size);
    try {
        const Watch watch;
        constructor(aligned);
    } catch (...) {
        keep_exception();
    }
    memcpy(value, aligned, size);
    free(aligned);
}

}  // namespace cudapack
