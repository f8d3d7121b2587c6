#pragma once

// Reads the arrays of the frameworks that `frameworks.py` has introduced, without a call into Python where it can.

#include "cpython.hpp"
#include "driver.hpp"

namespace cudapack {

constexpr int on_host = -1;
constexpr int on_some_gpu = -2;

struct Shape {
    const int64_t* extents;
    PyObject* tuple;  ///< instead of `extents`
    int64_t rank;     ///< -1 for what is no array

    [[nodiscard]] int64_t at(int64_t axis) const {
        return tuple != nullptr ? PyLong_AsLongLong(PyTuple_GetItem(tuple, axis)) : extents[axis];
    }
    [[nodiscard]] int64_t count() const {
        int64_t product = 1;
        for (int64_t axis = 0; axis < rank; ++axis) product *= at(axis);
        return product;
    }
};

/// Contiguous, and holding just the values that it stands for.
struct PlainArray {
    uintptr_t address;
    int element;  ///< DLPack's code, and its bits times 256
    Shape shape;
    bool is_writable;
    int device;
    Stream stream;
    bool is_pageable;  ///< for certain, so that the driver need not be asked whether it is pinned
};

/// What PyTorch has been asked for one array of a call, and need not be asked for the next.
struct AskedAlready {
    bool has_stream = false;
    Stream stream = 0;
    bool nothing_observes = false;
};

/// What a call does to an array, as far as its framework must know.
enum class Use : int {
    unseen,  ///< the framework knows of the call already, or is making it
    read,
    written,
};

/// False for anything else, and for an array whose framework must see the call; then no error is set. A tensor that is
/// written has its version raised. `owner` may get a reference that keeps `array.shape` alive.
bool read_plain_array(PyObject* value, Use use, PlainArray& array, AskedAlready& asked, PyObject*& owner);

/// The first current stream of a framework's, on that device, that is not its default one; or zero.
Stream current_side_stream(int device);
bool has_gpu_framework();

// Each takes a tuple from `frameworks.py`, and returns false after an error.
bool add_numpy(PyObject* description);
bool add_numpy_element(PyObject* description);
bool add_torch(PyObject* description);
bool add_reader(PyObject* description);
bool add_stream_getter(PyObject* description);

}  // namespace cudapack
