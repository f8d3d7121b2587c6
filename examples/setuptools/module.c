#include <Python.h>

#include "kernels.h"

static PyObject* sum(PyObject* module, PyObject* argument) {
    const unsigned long n = PyLong_AsUnsignedLong(argument);
    if (PyErr_Occurred()) return NULL;
    if (n > 1000000) return PyErr_Format(PyExc_OverflowError, "the sum would not fit");
    const uint64_t total = kernels_cudapack_call_sum_of_squares(n);
    const char* error = kernels_cudapack_take_error();
    return error ? PyErr_Format(PyExc_RuntimeError, "%s", error) : PyLong_FromUnsignedLongLong(total);
}

static PyMethodDef methods[] = {{"sum", sum, METH_O, "1 + 4 + 9 + ... + n * n, on the GPU."}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "squares", NULL, 0, methods};

PyMODINIT_FUNC PyInit_squares(void) { return PyModuleDef_Init(&definition); }
