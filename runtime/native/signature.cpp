#include "signature.hpp"

namespace cudapack {
namespace {

GrowingList<Signature> signatures;

bool parse(PyObject* tuple, Parameter& to) {
    return PyArg_ParseTuple(tuple, "OiiLLOOiiippipp", &to.convert, &to.kind, &to.size, &to.low, &to.high,
                            &to.exact_type, &to.handle_type, &to.element, &to.alignment, &to.side, &to.is_written,
                            &to.takes_address, &to.rank, &to.is_output, &to.is_derived) != 0;
}

bool parse(PyObject* tuple, Extent& to) {
    int* factors = to.factors;
    to.factor_count = static_cast<int>(PyTuple_Size(tuple)) - 4;
    return PyArg_ParseTuple(tuple, "iiiL|iiiiiiii", &to.array, &to.axis, &to.solves, &to.constant, factors, factors + 1,
                            factors + 2, factors + 3, factors + 4, factors + 5, factors + 6, factors + 7) != 0;
}

template <class T>
T* allocate(size_t count) {
    void* place = std::calloc(count + 1, sizeof(T));
    if (place == nullptr) PyErr_NoMemory();
    return static_cast<T*>(place);
}

template <class T>
bool parse_each(PyObject* tuple, std::span<T>& items) {
    const auto count = static_cast<size_t>(PyTuple_Size(tuple));
    T* first = allocate<T>(count);
    if (first == nullptr) return false;
    items = {first, count};
    for (size_t i = 0; i < count; ++i) {
        if (!parse(PyTuple_GetItem(tuple, static_cast<PySize>(i)), first[i])) return false;
    }
    return true;
}

}  // namespace

const Signature* declare_signature(PyObject* description) {
    Signature to{.kernels = allocate<GrowingList<LoadedKernel>>(0), .stream_index = -1};
    PyObject* parameters = nullptr;
    PyObject* extents = nullptr;
    if (to.kernels == nullptr ||
        PyArg_ParseTuple(description, "OKKOO(iipO)KppOO", &to.function, &to.key, &to.callable, &parameters, &extents,
                         &to.result, &to.result_size, &to.result_is_signed, &to.read_result, &to.default_stream,
                         &to.uses_gpu, &to.is_watched, &to.diverted, &to.library) == 0 ||
        !parse_each(parameters, to.parameters) || !parse_each(extents, to.extents))
        return nullptr;
    for (size_t i = to.parameters.size(); i-- > 0;) {
        // A kernel may be handed a stream as data, and its launch's is the last parameter.
        if (to.parameters[i].kind == Kind::stream && (to.callable != nullptr || to.stream_index < 0))
            to.stream_index = static_cast<int>(i);
        to.output_count += to.parameters[i].is_output;
    }
    Py_IncRef(description);  // which holds every object that is borrowed here
    const Signature* signature = signatures.add(to);
    if (signature == nullptr) PyErr_NoMemory();
    return signature;
}

const Signature* find_signature(uint64_t key) {
    return signatures.find([&](const Signature& signature) { return signature.key == key; });
}

}  // namespace cudapack
