#pragma once

// A function as `function.py` describes it. The numbers of the enums are shared with the Python half.

#include <span>

#include "cpython.hpp"
#include "driver.hpp"
#include "list.hpp"

namespace cudapack {

enum class Kind : int { integer, floating, boolean, pointer, record, stream, dimensions, other, nothing };
enum class Side : int { either, host, device };

/// What the native half may take by itself. All else goes to `convert`, which says what is wrong, if anything is.
struct Parameter {
    PyObject* convert;
    Kind kind;
    int size;
    long long low, high;
    PyObject* exact_type;   ///< a struct's or an enum's class
    PyObject* handle_type;  ///< the ctypes pointer to that struct
    int element;            ///< DLPack's code and bits; zero takes any, and -1 none
    int alignment;
    Side side;
    int is_written;
    int takes_address;
    int rank;        ///< of its entry in `arrays`, or -1
    int is_output;   ///< made if it is not given
    int is_derived;  ///< read from an array's shape if it is not given
};

/// One extent of an array: a constant times some parameters.
struct Extent {
    static constexpr int whole = -1;
    static constexpr int most_factors = 8;

    int array;
    int axis;    ///< or `whole`, for the number of elements
    int solves;  ///< the factor that is read from it, or -1
    long long constant;
    int factors[most_factors];
    int factor_count;
};

/// Asked by the library before each launch; `glue.cpp` declares the same.
struct LaunchGuard {
    bool (*allows)(LaunchGuard* self, void* kernel, bool is_function, void** arguments);
};

/// NAME_cudapack_callable_FUNCTION. Its `call` returns a failure's message.
struct Callable {
    const char* (*call)(void (*function)(), void* const* arguments, void* result, LaunchGuard* guard);
    void (*function)();
};

struct LoadedKernel {
    uint64_t context_id;
    void* function;
};

struct Signature {
    PyObject* function;        ///< the Python half
    uint64_t key;              ///< the same from one run of a program to the next, since XLA keeps what it compiled
    const Callable* callable;  ///< null for a kernel, whose last parameters are grid, block, shared bytes and stream
    GrowingList<LoadedKernel>* kernels;
    std::span<Parameter> parameters;
    std::span<Extent> extents;  ///< those that solve a factor come before any other that uses it
    Kind result;
    int result_size;
    int result_is_signed;
    PyObject* read_result;  ///< from its bytes, for the kind `other`
    Stream default_stream;
    int stream_index;  ///< of its first stream parameter, or -1
    int output_count;
    int uses_gpu;
    int is_watched;      ///< otherwise PyTorch knows of the call already
    PyObject* diverted;  ///< the class of the exception with which a conversion hands the whole call to a framework
    PyObject* library;   ///< if it has callbacks, or None
};

constexpr size_t launch_parameters = 4;

/// From `Function._describe`. It lasts as long as the process. Null after an error.
const Signature* declare_signature(PyObject* description);
const Signature* find_signature(uint64_t key);

}  // namespace cudapack
