#include "arrays.hpp"

#include <dlfcn.h>

#include "list.hpp"

namespace cudapack {
namespace {

/// What follows an ndarray's header, in NumPy 1 and 2.
struct NumpyFields {
    uintptr_t data;
    int rank;
    const int64_t* extents;
    const int64_t* strides;
    PyObject* base;
    PyObject* dtype;
    int flags;
};
constexpr int numpy_contiguous = 0x1;
constexpr int numpy_owns_data = 0x4;
constexpr int numpy_writable = 0x400;

struct DlTensor {
    uintptr_t data;
    int device_type;
    int device;
    int rank;
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
    const int64_t* extents;
    const int64_t* strides;
    uint64_t byte_offset;
};
constexpr int dl_cpu = 1;
constexpr int dl_cuda = 2;
constexpr int dl_complex = 5;

/// DLPack's C exchange API, version 1.
struct DlExchange {
    uint32_t major, minor;
    void* unused[4];
    int (*read_tensor)(PyObject*, DlTensor*);
    int (*current_stream)(int device_type, int device, Stream*);
};

/// What DLPack does not say of a tensor. Asking through Python would cost more than all the rest of a call.
struct TorchFacts {
    size_t tensor_offset;  ///< of the at::Tensor in its Python object
    bool (*is_negative)(const void* tensor);
    bool (*is_conjugate)(const void* tensor);
    bool (*requires_gradient)(const void* implementation);
    bool (*records_gradients)();
    void* const* (*version_counter)(const void* tensor);
    void (*raise_version)(const void* tensor);
    void* library;  ///< has each thread's dispatch keys, under this name
    const char* keys_symbol;
    uint64_t observer_keys;
    /// `forward_ad`'s variables, the name of its level among them, and the level while it is off.
    PyObject* forward_variables;
    PyObject* level_name;
    PyObject* no_level;
};

/// With neither a reader nor an exchange, it is NumPy's.
struct ArrayType {
    PyObject* type;
    PyObject* reader;
    const DlExchange* exchange;
    TorchFacts torch;
};

struct NumpyElement {
    PyObject* dtype;
    int element;
};

struct StreamGetter {
    PyObject* function;
    const DlExchange* exchange;  ///< answers the same without Python, if it is there
};

GrowingList<ArrayType> array_types;
GrowingList<NumpyElement> numpy_elements;
GrowingList<StreamGetter> stream_getters;

bool read_numpy(PyObject* value, PlainArray& array) {
    const auto fields = read_at<NumpyFields>(value, object_header_size);
    const auto* known = numpy_elements.find([&](const NumpyElement& entry) { return entry.dtype == fields.dtype; });
    if (known == nullptr || (fields.flags & numpy_contiguous) == 0) return false;
    const bool is_writable = (fields.flags & numpy_writable) != 0;
    array = {fields.data, known->element, {fields.extents, nullptr, fields.rank}, is_writable, on_host, 0};
    array.is_pageable = (fields.flags & numpy_owns_data) != 0;
    return true;
}

bool is_contiguous(const DlTensor& tensor) {
    int64_t step = 1;
    for (int axis = tensor.rank; tensor.strides != nullptr && axis-- > 0; step *= tensor.extents[axis]) {
        if (tensor.extents[axis] != 1 && tensor.strides[axis] != step) return false;
    }
    return true;
}

bool declined() {
    PyErr_Clear();
    return false;
}

/// `is_observed` of torch_state.py, which says why.
bool is_observed(const TorchFacts& torch, const void* tensor, AskedAlready& asked) {
    if (torch.requires_gradient(read_at<void*>(tensor)) && torch.records_gradients()) return true;
    if (asked.nothing_observes) return false;
    static thread_local const uint64_t* included_keys = nullptr;
    if (included_keys == nullptr) included_keys = static_cast<const uint64_t*>(dlsym(torch.library, torch.keys_symbol));
    if (included_keys == nullptr || (*included_keys & torch.observer_keys) != 0) return true;
    asked.nothing_observes = PyDict_GetItemWithError(torch.forward_variables, torch.level_name) == torch.no_level;
    return !asked.nothing_observes;
}

bool read_torch(const ArrayType& type, PyObject* value, Use use, PlainArray& array, AskedAlready& asked) {
    const void* inner = reinterpret_cast<const char*>(value) + type.torch.tensor_offset;
    if (use != Use::unseen && is_observed(type.torch, inner, asked)) return false;
    DlTensor tensor;
    if (type.exchange->read_tensor(value, &tensor) != 0) return declined();
    if (tensor.data == 0 || tensor.lanes != 1 || !is_contiguous(tensor) || type.torch.is_negative(inner) ||
        (tensor.code == dl_complex && type.torch.is_conjugate(inner)))
        return false;
    // A tensor that was made in inference mode has no version, and autograd cannot have saved it.
    if (use == Use::written && *type.torch.version_counter(inner) != nullptr) type.torch.raise_version(inner);
    const Shape shape{tensor.extents, nullptr, tensor.rank};
    array = {tensor.data + tensor.byte_offset, tensor.code | tensor.bits << 8, shape, true, on_host, 0};
    if (tensor.device_type != dl_cuda) return tensor.device_type == dl_cpu;
    if (!asked.has_stream) {
        if (type.exchange->current_stream(dl_cuda, tensor.device, &asked.stream) != 0) return declined();
        asked.has_stream = true;
    }
    array.device = tensor.device;
    array.stream = asked.stream != 0 ? asked.stream : legacy_stream;
    return true;
}

bool ask_reader(PyObject* reader, PyObject* value, Use use, PlainArray& array, PyObject*& owner) {
    const Owned answer(PyObject_CallFunction(reader, "Oi", value, static_cast<int>(use)));
    if (!answer || is_none(answer.get())) return declined();
    array = {.is_writable = true};
    if (PyArg_ParseTuple(answer.get(), "KiOiK", &array.address, &array.element, &array.shape.tuple, &array.device,
                         &array.stream) == 0)
        return declined();
    array.shape.rank = PyTuple_Size(array.shape.tuple);
    owner = new_reference(answer.get());
    return true;
}

template <class T>
bool keep(GrowingList<T>& list, const T& value, PyObject* description) {
    Py_IncRef(description);
    if (list.add(value) != nullptr) return true;
    PyErr_NoMemory();
    return false;
}

}  // namespace

bool read_plain_array(PyObject* value, Use use, PlainArray& array, AskedAlready& asked, PyObject*& owner) {
    PyObject* const wanted = type_of(value);
    const ArrayType* type = array_types.find([&](const ArrayType& entry) { return entry.type == wanted; });
    if (type == nullptr) return false;
    if (type->exchange != nullptr) return read_torch(*type, value, use, array, asked);
    if (type->reader != nullptr) return ask_reader(type->reader, value, use, array, owner);
    return read_numpy(value, array);
}

bool has_gpu_framework() { return !stream_getters.empty(); }

Stream current_side_stream(int device) {
    Stream stream = 0;
    const auto has_one = [&](const StreamGetter& getter) {
        if (getter.exchange != nullptr)
            return getter.exchange->current_stream(dl_cuda, device, &stream) == 0 ? stream > legacy_stream : declined();
        const Owned handle(PyObject_CallFunction(getter.function, "i", device));
        if (!handle) return declined();
        stream = static_cast<Stream>(PyLong_AsLongLong(handle.get()));
        return stream > legacy_stream;
    };
    return stream_getters.find(has_one) != nullptr ? stream : 0;
}

bool add_numpy(PyObject* description) {
    ArrayType type{};
    return PyArg_ParseTuple(description, "O", &type.type) != 0 && keep(array_types, type, description);
}

bool add_numpy_element(PyObject* description) {
    NumpyElement entry{};
    return PyArg_ParseTuple(description, "Oi", &entry.dtype, &entry.element) != 0 &&
           keep(numpy_elements, entry, description);
}

bool add_torch(PyObject* description) {
    ArrayType type{};
    TorchFacts& torch = type.torch;
    return PyArg_ParseTuple(description, "OKKKKKKKKKsKOOO", &type.type, &type.exchange, &torch.tensor_offset,
                            &torch.is_negative, &torch.is_conjugate, &torch.requires_gradient, &torch.records_gradients,
                            &torch.version_counter, &torch.raise_version, &torch.library, &torch.keys_symbol,
                            &torch.observer_keys, &torch.forward_variables, &torch.level_name, &torch.no_level) != 0 &&
           keep(array_types, type, description);
}

bool add_reader(PyObject* description) {
    ArrayType type{};
    return PyArg_ParseTuple(description, "OO", &type.type, &type.reader) != 0 && keep(array_types, type, description);
}

bool add_stream_getter(PyObject* description) {
    StreamGetter getter{};
    return PyArg_ParseTuple(description, "OK", &getter.function, &getter.exchange) != 0 &&
           keep(stream_getters, getter, description);
}

}  // namespace cudapack
