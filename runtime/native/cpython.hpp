#pragma once

// What the call path uses of CPython, declared here so that building needs no headers and one binary serves every
// version. No object's layout is assumed, other than that its header ends with its type.

#include <cstddef>
#include <cstdint>
#include <cstring>

struct PyObject;
using PySize = std::ptrdiff_t;

struct PyMethodDef {
    const char* name;
    PyObject* (*function)(PyObject* self, PyObject* const* values, PySize count);
    int flags = 0x80;  // METH_FASTCALL
    const char* doc = nullptr;
};

struct PyBuffer {
    void* address;
    void* rest[10];
};

#pragma GCC visibility push(default)
extern "C" {
extern PyObject _Py_NoneStruct, _Py_TrueStruct, _Py_FalseStruct, PyLong_Type, PyFloat_Type, PyTuple_Type;
extern PyObject* PyExc_TypeError;

void Py_IncRef(PyObject*);
void Py_DecRef(PyObject*);
PyObject* Py_BuildValue(const char* format, ...);
int PyArg_ParseTuple(PyObject* tuple, const char* format, ...);

long long PyLong_AsLongLong(PyObject*);
long long PyLong_AsLongLongAndOverflow(PyObject*, int* overflow);
PyObject* PyLong_FromLongLong(long long);
PyObject* PyLong_FromUnsignedLongLong(unsigned long long);
double PyFloat_AsDouble(PyObject*);
PyObject* PyFloat_FromDouble(double);
PyObject* PyBool_FromLong(long);
PyObject* PyBytes_FromStringAndSize(const char*, PySize);

PyObject* PyDict_GetItemWithError(PyObject*, PyObject* key);

PyObject* PyTuple_New(PySize);
PySize PyTuple_Size(PyObject*);
PyObject* PyTuple_GetItem(PyObject*, PySize);
int PyTuple_SetItem(PyObject*, PySize, PyObject* stolen);

PyObject* PyObject_CallObject(PyObject* callable, PyObject* tuple);
PyObject* PyObject_CallFunctionObjArgs(PyObject* callable, ...);
PyObject* PyObject_CallFunction(PyObject* callable, const char* format, ...);
PyObject* PyObject_CallMethod(PyObject*, const char* name, const char* format, ...);
int PyObject_GetBuffer(PyObject*, PyBuffer*, int flags);
void PyBuffer_Release(PyBuffer*);

PyObject* PyCapsule_New(void* pointer, const char* name, void (*destructor)(PyObject*));
void* PyCapsule_GetPointer(PyObject*, const char* name);
PyObject* PyCFunction_NewEx(const PyMethodDef*, PyObject* self, PyObject* module);

void PyErr_Clear();
int PyErr_ExceptionMatches(PyObject* type);
PyObject* PyErr_NoMemory();
void PyErr_SetString(PyObject* type, const char* message);

void* PyEval_SaveThread();
void PyEval_RestoreThread(void* state);
int PyGILState_Ensure();
void PyGILState_Release(int state);
unsigned long PyThread_get_thread_ident();
}
#pragma GCC visibility pop

namespace cudapack {

/// `object.__basicsize__`, which differs in free-threaded and in tracing builds.
inline size_t object_header_size = 0;

template <class T>
T read_at(const void* start, size_t offset = 0) {
    T value;
    std::memcpy(&value, static_cast<const char*>(start) + offset, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    return value;
}

inline PyObject* type_of(PyObject* object) { return read_at<PyObject*>(object, object_header_size - sizeof(void*)); }
inline bool is_none(PyObject* object) { return object == &_Py_NoneStruct; }

inline PyObject* new_reference(PyObject* object) {
    Py_IncRef(object);
    return object;
}

inline PyObject* tuple_of(PyObject* const* values, size_t count) {
    PyObject* tuple = PyTuple_New(static_cast<PySize>(count));
    for (size_t i = 0; tuple != nullptr && i < count; ++i)
        PyTuple_SetItem(tuple, static_cast<PySize>(i), new_reference(values[i]));
    return tuple;
}

/// A new reference, or null after an error.
class Owned {
  public:
    explicit Owned(PyObject* object) : object_(object) {}
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() { Py_DecRef(object_); }

    [[nodiscard]] PyObject* get() const { return object_; }
    explicit operator bool() const { return object_ != nullptr; }

  private:
    PyObject* object_;
};

}  // namespace cudapack
