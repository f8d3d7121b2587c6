#pragma once

#include "signature.hpp"

namespace cudapack {

/// A call from Python, with a value for each parameter.
PyObject* call_from_python(const Signature& signature, PyObject* const* values);

}  // namespace cudapack
