#include "call.hpp"

#include "arguments.hpp"
#include "callbacks.hpp"

namespace cudapack {
namespace {

PyObject* divert(const Signature& signature, PyObject* const* values) {
    if (PyErr_ExceptionMatches(signature.diverted) == 0) return nullptr;
    PyErr_Clear();
    const Owned tuple(tuple_of(values, signature.parameters.size()));
    return tuple ? PyObject_CallMethod(signature.function, "_divert", "(O)", tuple.get()) : nullptr;
}

/// Addresses, handles and other libraries' arrays do not show that the caller is inside a framework's `with stream:`.
void guess_stream(const Signature& signature, Placement& placement) {
    if (signature.uses_gpu == 0 || !has_gpu_framework() || placement.stream_is_given || placement.has_current_stream)
        return;
    const int device = placement.device >= 0 ? placement.device : current_device();
    if (device < 0) return;
    placement.add_stream(current_side_stream(device));
    placement.stream_is_guessed = placement.device == on_host;
}

/// Python keeps the host arrays until the GPU has passed the event. False after an error.
bool hold_host_arrays(const Signature& signature, const Arguments& arguments, void* event) {
    const auto arrays = arguments.placement.host_arrays();
    auto** held = static_cast<PyObject**>(__builtin_alloca(sizeof(void*) * (arrays.size() + 1)));
    for (size_t i = 0; i < arrays.size(); ++i) held[i] = arguments.output(static_cast<size_t>(arrays[i].parameter));
    const Owned tuple(tuple_of(held, arrays.size()));
    return tuple && Owned(PyObject_CallMethod(signature.function, "_hold", "KO", event, tuple.get()));
}

PyObject* read_result(const Signature& signature, const void* result) {
    const int unused_bits = 64 - 8 * signature.result_size;
    switch (signature.result) {
        case Kind::nothing: return new_reference(&_Py_NoneStruct);
        case Kind::boolean: return PyBool_FromLong(read_at<bool>(result) ? 1 : 0);
        case Kind::floating:
            return PyFloat_FromDouble(signature.result_size == 4 ? read_at<float>(result) : read_at<double>(result));
        case Kind::integer: {
            const uint64_t word = read_at<uint64_t>(result) << unused_bits;
            return signature.result_is_signed != 0 ? PyLong_FromLongLong(static_cast<int64_t>(word) >> unused_bits)
                                                   : PyLong_FromUnsignedLongLong(word >> unused_bits);
        }
        default: {
            const Owned bytes(PyBytes_FromStringAndSize(static_cast<const char*>(result), signature.result_size));
            return bytes ? PyObject_CallFunctionObjArgs(signature.read_result, bytes.get(), nullptr) : nullptr;
        }
    }
}

/// The function's own result, then its outputs; a tuple if there are several.
PyObject* all_results(const Signature& signature, const Arguments& arguments, const void* result) {
    if (signature.output_count == 0) return read_result(signature, result);
    const bool has_result = signature.result != Kind::nothing;
    const Owned first(has_result ? read_result(signature, result) : nullptr);
    if (has_result && !first) return nullptr;
    auto** all = static_cast<PyObject**>(__builtin_alloca(sizeof(void*) * (signature.parameters.size() + 1)));
    size_t count = 0;
    if (has_result) all[count++] = first.get();
    for (size_t i = 0; i < signature.parameters.size(); ++i) {
        if (signature.parameters[i].is_output != 0) all[count++] = arguments.output(i);
    }
    return count == 1 ? new_reference(all[0]) : tuple_of(all, count);
}

void invoke_without_gil(const Signature& signature, void** pointers, void* result, const Placement& placement,
                        Outcome& outcome) {
    // Even a launch blocks, once the GPU's queue is full.
    void* const thread = PyEval_SaveThread();
    invoke(signature, pointers, result, placement, outcome);
    PyEval_RestoreThread(thread);
}

}  // namespace

PyObject* call_from_python(const Signature& signature, PyObject* const* values) {
    const size_t count = signature.parameters.size() + 1;
    auto* storage = static_cast<Argument*>(__builtin_alloca(sizeof(Argument) * count));
    auto** pointers = static_cast<void**>(__builtin_alloca(sizeof(void*) * count));
    void* result = __builtin_alloca(sizeof(uint64_t) + static_cast<size_t>(signature.result_size));
    std::memset(result, 0, sizeof(uint64_t));

    Arguments arguments(signature, values, storage, pointers);
    if (!arguments.convert()) return divert(signature, values);
    if (!arguments.settle_arrays()) return divert(signature, values);
    guess_stream(signature, arguments.placement);
    if (arguments.placement.has_unnamed_stream) arguments.placement.add_stream(legacy_stream);

    Outcome outcome;
    PyObject* raised_in_callback = nullptr;
    if (is_none(signature.library)) {
        invoke_without_gil(signature, pointers, result, arguments.placement, outcome);
    } else {
        CallUnderWay call(signature, {values, signature.parameters.size()});
        invoke_without_gil(signature, pointers, result, arguments.placement, outcome);
        raised_in_callback = call.end();
    }
    const Owned raised(raised_in_callback);
    if (outcome.host_arrays_event != nullptr && !hold_host_arrays(signature, arguments, outcome.host_arrays_event))
        return nullptr;
    // It is the cause of whatever the library made of the zero that it got.
    if (raised) return PyObject_CallMethod(signature.function, "_raise", "(O)", raised.get());
    if (outcome.cause == Outcome::Cause::none) return all_results(signature, arguments, result);
    return PyObject_CallMethod(signature.function, "_fail", "iiy", static_cast<int>(outcome.cause), outcome.detail,
                               outcome.cause == Outcome::Cause::message ? outcome.message : "");
}

}  // namespace cudapack
