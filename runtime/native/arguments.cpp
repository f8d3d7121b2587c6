#include "arguments.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace cudapack {
namespace {

constexpr long long largest = std::numeric_limits<long long>::max();
constexpr long long largest_dimension = std::numeric_limits<int32_t>::max();

bool take_integer(PyObject* value, long long low, long long high, uint64_t& word) {
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    word = static_cast<uint64_t>(number);
    return overflow == 0 && number >= low && number <= high;
}

bool take_exact_integer(PyObject* value, long long low, long long high, uint64_t& word) {
    return type_of(value) == &PyLong_Type && take_integer(value, low, high, word);
}

bool take_floating(PyObject* value, int size, uint64_t& word) {
    constexpr long long exact_in_a_double = 1LL << 53;
    double number = 0;
    if (type_of(value) == &PyFloat_Type) {
        number = PyFloat_AsDouble(value);
    } else if (take_exact_integer(value, -exact_in_a_double, exact_in_a_double, word)) {
        number = static_cast<double>(static_cast<int64_t>(word));
    } else {
        return false;
    }
    if (size == sizeof(double)) {
        word = std::bit_cast<uint64_t>(number);
        return true;
    }
    if (number > std::numeric_limits<float>::max() || number < std::numeric_limits<float>::lowest()) return false;
    word = std::bit_cast<uint32_t>(static_cast<float>(number));
    return true;
}

bool take_dimensions(PyObject* value, Dimensions& dimensions) {
    uint64_t words[3] = {1, 1, 1};
    const bool is_tuple = type_of(value) == &PyTuple_Type;
    const PySize count = is_tuple ? PyTuple_Size(value) : 1;
    if (count < 1 || count > 3) return false;
    for (PySize i = 0; i < count; ++i) {
        if (!take_exact_integer(is_tuple ? PyTuple_GetItem(value, i) : value, 1, largest_dimension, words[i]))
            return false;
    }
    dimensions = {static_cast<uint32_t>(words[0]), static_cast<uint32_t>(words[1]), static_cast<uint32_t>(words[2])};
    return true;
}

/// Of a ctypes object, whose memory stays where it is.
bool take_address(PyObject* value, uint64_t& word) {
    PyBuffer buffer;
    if (PyObject_GetBuffer(value, &buffer, 0) != 0) {
        PyErr_Clear();
        return false;
    }
    word = reinterpret_cast<uintptr_t>(buffer.address);
    PyBuffer_Release(&buffer);
    return true;
}

bool is_aligned(uintptr_t address, const Parameter& parameter) {
    return (address & static_cast<uintptr_t>(parameter.alignment - 1)) == 0;
}

}  // namespace

Arguments::~Arguments() {
    for (size_t i = 0; i < started_; ++i) {
        if (arguments_[i].owner != nullptr) Py_DecRef(arguments_[i].owner);
        if (arguments_[i].output != nullptr) Py_DecRef(arguments_[i].output);
    }
}

bool Arguments::convert() {
    for (size_t i = 0; i < signature_.parameters.size(); ++i) {
        const Parameter& parameter = signature_.parameters[i];
        arguments_[started_++] = {.word = 0, .shape = {.rank = -1}};
        pointers_[i] = &arguments_[i].word;
        if (is_none(values_[i]) && (parameter.is_output != 0 || parameter.is_derived != 0)) continue;
        if (!convert_one(i, values_[i])) return false;
        if (parameter.kind == Kind::record) pointers_[i] = reinterpret_cast<void*>(arguments_[i].word);
    }
    placement.stream_is_given = signature_.stream_index >= 0 && !is_none(values_[signature_.stream_index]);
    return true;
}

bool Arguments::convert_one(size_t index, PyObject* value) {
    return take_natively(index, value) || ask_python(index, value);
}

bool Arguments::take_natively(size_t index, PyObject* value) {
    const Parameter& parameter = signature_.parameters[index];
    uint64_t& word = arguments_[index].word;
    switch (parameter.kind) {
        case Kind::integer:
            return (type_of(value) == &PyLong_Type || type_of(value) == parameter.exact_type) &&
                   take_integer(value, parameter.low, parameter.high, word);
        case Kind::floating: return take_floating(value, parameter.size, word);
        case Kind::boolean: word = value == &_Py_TrueStruct ? 1 : 0; return word == 1 || value == &_Py_FalseStruct;
        case Kind::pointer: return take_pointer(index, value);
        case Kind::record: return type_of(value) == parameter.exact_type && take_address(value, word);
        case Kind::stream: word = unset_stream; return is_none(value) || take_exact_integer(value, 0, largest, word);
        case Kind::dimensions: return take_dimensions(value, arguments_[index].dimensions);
        default: return false;
    }
}

bool Arguments::take_pointer(size_t index, PyObject* value) {
    const Parameter& parameter = signature_.parameters[index];
    Argument& argument = arguments_[index];
    PyObject* const type = type_of(value);
    if (is_none(value)) return parameter.takes_address != 0;
    if (type == &PyLong_Type) return parameter.takes_address != 0 && take_integer(value, 0, largest, argument.word);
    if (type == parameter.handle_type) {
        if (!take_address(value, argument.word)) return false;
        argument.word = read_at<uintptr_t>(reinterpret_cast<void*>(argument.word));
        return argument.word != 0;
    }
    if (type == parameter.exact_type) {
        if (!take_address(value, argument.word) || !is_aligned(argument.word, parameter)) return false;
        placement.add(static_cast<int>(index), on_host, 0, argument.word, static_cast<size_t>(parameter.size));
        return true;
    }

    PlainArray array;
    Use use = parameter.is_written != 0 ? Use::written : Use::read;
    if (signature_.is_watched == 0) use = Use::unseen;
    if (!read_plain_array(value, use, array, asked_, argument.owner)) return false;
    const bool is_on_host = array.device == on_host;
    if ((parameter.element != 0 && parameter.element != array.element) || !is_aligned(array.address, parameter) ||
        (parameter.is_written != 0 && !array.is_writable) || parameter.side == (is_on_host ? Side::device : Side::host))
        return false;
    argument.word = array.address;
    argument.shape = array.shape;
    const auto size = static_cast<size_t>(is_on_host ? array.shape.count() * (array.element >> 11) : 0);
    placement.has_current_stream = placement.has_current_stream || !is_on_host;
    placement.add(static_cast<int>(index), array.device, array.stream, array.address, size, array.is_pageable);
    return true;
}

bool Arguments::ask_python(size_t index, PyObject* value) {
    const Parameter& parameter = signature_.parameters[index];
    Argument& argument = arguments_[index];
    Py_DecRef(argument.owner);
    argument.owner = PyObject_CallFunctionObjArgs(parameter.convert, value, nullptr);
    if (argument.owner == nullptr) return false;

    // `Passed`, of native.py.
    PyObject* shape = nullptr;
    PyObject* places = nullptr;
    PyObject* kept = nullptr;
    PyObject* tensors = nullptr;
    if (PyArg_ParseTuple(argument.owner, "KOOOO", &argument.word, &shape, &places, &kept, &tensors) == 0) return false;
    if (parameter.kind == Kind::dimensions) return take_dimensions(shape, argument.dimensions);
    if (!is_none(shape)) argument.shape = {nullptr, shape, PyTuple_Size(shape)};
    for (PySize i = 0; i < PyTuple_Size(places); ++i) {
        int device = 0;
        Stream stream = 0;
        uintptr_t start = 0;
        size_t size = 0;
        if (PyArg_ParseTuple(PyTuple_GetItem(places, i), "iKKK", &device, &stream, &start, &size) == 0) return false;
        placement.add(static_cast<int>(index), device, stream, start, size);
    }
    return true;
}

bool Arguments::multiply(const Extent& extent, int left_out, int64_t& product) const {
    product = extent.constant;
    for (const int factor : std::span(extent.factors, static_cast<size_t>(extent.factor_count))) {
        const auto value = static_cast<int64_t>(arguments_[factor].word);
        if (factor != left_out && (value < 0 || __builtin_mul_overflow(product, value, &product))) return false;
    }
    return true;
}

bool Arguments::fits(const Extent& extent) {
    const Shape& shape = arguments_[extent.array].shape;
    if (shape.rank < 0) return true;  // an output that is yet to be made
    if (extent.axis != Extent::whole && shape.rank != signature_.parameters[extent.array].rank) return false;
    const int64_t found = extent.axis == Extent::whole ? shape.count() : shape.at(extent.axis);
    int64_t product = 0;
    if (extent.solves >= 0 && is_none(values_[extent.solves])) {
        if (!multiply(extent, extent.solves, product) || product == 0) return false;
        arguments_[extent.solves].word = static_cast<uint64_t>(found / product);
        if (found / product > signature_.parameters[extent.solves].high) return false;
    }
    return multiply(extent, -1, product) && product == found;
}

bool Arguments::make_output(size_t index) {
    const int rank = signature_.parameters[index].rank;
    const Owned shape(PyTuple_New(rank));
    const Owned values(tuple_of(values_, signature_.parameters.size()));
    if (!shape || !values) return false;
    for (const Extent& extent : signature_.extents) {
        if (extent.array != static_cast<int>(index) || rank == 0) continue;
        int64_t product = 0;
        if (!multiply(extent, -1, product)) return explain();
        PyTuple_SetItem(shape.get(), std::max(extent.axis, 0), PyLong_FromLongLong(product));
    }
    PyObject*& output = arguments_[index].output;
    output =
        PyObject_CallMethod(signature_.function, "_make", "iOO", static_cast<int>(index), shape.get(), values.get());
    return output != nullptr && convert_one(index, output);
}

bool Arguments::explain() const {
    const Owned values(tuple_of(values_, signature_.parameters.size()));
    if (values) Py_DecRef(PyObject_CallMethod(signature_.function, "_explain", "(O)", values.get()));
    return false;
}

bool Arguments::settle_arrays() {
    if (placement.has_two_gpus) return explain();
    for (const Extent& extent : signature_.extents) {
        if (!fits(extent)) return explain();
    }
    for (size_t i = 0; signature_.output_count != 0 && i < signature_.parameters.size(); ++i) {
        if (signature_.parameters[i].is_output != 0 && is_none(values_[i]) && !make_output(i)) return false;
    }
    return true;
}

}  // namespace cudapack
