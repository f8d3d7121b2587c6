#pragma once

#include "invoke.hpp"

namespace cudapack {

struct Argument {
    union {
        uint64_t word;  ///< a narrower value is its first bytes, since every host that CUDA has is little-endian
        Dimensions dimensions;
    };
    Shape shape;
    PyObject* owner;   ///< keeps what `word` and `shape` refer to
    PyObject* output;  ///< an array that was made for this call
};

/// Python's values as C takes them. Each step returns false with an exception set.
class Arguments {
  public:
    /// `storage` and `pointers` have room for each parameter.
    Arguments(const Signature& signature, PyObject* const* values, Argument* storage, void** pointers)
        : signature_(signature), values_(values), arguments_(storage), pointers_(pointers) {}
    Arguments(const Arguments&) = delete;
    Arguments& operator=(const Arguments&) = delete;
    ~Arguments();

    bool convert();
    /// Reads the extents that were not given, checks them all, and makes the outputs that were not given.
    bool settle_arrays();

    /// Borrowed.
    [[nodiscard]] PyObject* output(size_t index) const {
        return arguments_[index].output != nullptr ? arguments_[index].output : values_[index];
    }

    Placement placement;

  private:
    bool convert_one(size_t index, PyObject* value);
    bool take_natively(size_t index, PyObject* value);
    bool take_pointer(size_t index, PyObject* value);
    bool ask_python(size_t index, PyObject* value);
    bool multiply(const Extent& extent, int left_out, int64_t& product) const;
    bool fits(const Extent& extent);
    bool make_output(size_t index);
    /// The Python half finds the mismatch again, and names it.
    [[nodiscard]] bool explain() const;

    const Signature& signature_;
    PyObject* const* values_;
    Argument* arguments_;
    void** pointers_;
    size_t started_ = 0;
    AskedAlready asked_;
};

}  // namespace cudapack
