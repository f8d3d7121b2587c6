// The native half of the Python bindings: the common case of a call, with no Python code on its way. `native.py` loads
// it with ctypes. It links nothing, not even libc, and so loads in any process that is a CPython.

#include "arrays.hpp"
#include "call.hpp"
#include "callbacks.hpp"
#include "xla.hpp"

namespace cudapack {
namespace {

PyObject* call(PyObject* self, PyObject* const* values, PySize count) {
    const auto& signature = *static_cast<const Signature*>(PyCapsule_GetPointer(self, nullptr));
    if (static_cast<size_t>(count) == signature.parameters.size()) return call_from_python(signature, values);
    PyErr_SetString(PyExc_TypeError, "the call needs one value for each parameter");
    return nullptr;
}

constexpr PyMethodDef call_definition = {"call", call};

PyObject* declare(PyObject* /*self*/, PyObject* const* values, PySize count) {
    const Owned description(tuple_of(values, static_cast<size_t>(count)));
    const Signature* signature = description ? declare_signature(description.get()) : nullptr;
    if (signature == nullptr) return nullptr;
    const Owned self(PyCapsule_New(const_cast<Signature*>(signature), nullptr, nullptr));
    return self ? PyCFunction_NewEx(&call_definition, self.get(), nullptr) : nullptr;
}

template <bool (*add)(PyObject*)>
PyObject* adding(PyObject* /*self*/, PyObject* const* values, PySize count) {
    const Owned description(tuple_of(values, static_cast<size_t>(count)));
    return description && add(description.get()) ? new_reference(&_Py_NoneStruct) : nullptr;
}

PyObject* leave_exception(PyObject* /*self*/, PyObject* const* values, PySize count) {
    return PyBool_FromLong(count == 3 && CallUnderWay::leave(values[0], values[1], values[2]) ? 1 : 0);
}

constexpr PyMethodDef definitions[] = {{"declare", declare},
                                       {"leave_exception", leave_exception},
                                       {"add_numpy", adding<add_numpy>},
                                       {"add_numpy_element", adding<add_numpy_element>},
                                       {"add_torch", adding<add_torch>},
                                       {"add_reader", adding<add_reader>},
                                       {"add_stream_getter", adding<add_stream_getter>}};

}  // namespace

/// Returns the functions above, and then the handlers for XLA.
extern "C" __attribute__((visibility("default"))) PyObject* cudapack_start(size_t header_size) {
    object_header_size = header_size;
    PyObject* functions = PyTuple_New(std::ssize(definitions));
    for (PySize i = 0; functions != nullptr && i < std::ssize(definitions); ++i)
        PyTuple_SetItem(functions, i, PyCFunction_NewEx(&definitions[i], nullptr, nullptr));
    return Py_BuildValue("NNN", functions,
                         PyCapsule_New(reinterpret_cast<void*>(call_from_xla_on_cpu), nullptr, nullptr),
                         PyCapsule_New(reinterpret_cast<void*>(call_from_xla_on_gpu), nullptr, nullptr));
}

}  // namespace cudapack
