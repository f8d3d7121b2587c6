"""Makes an `out` array in the framework of a call's other arrays."""

from __future__ import annotations

import ctypes
import importlib
import sys
from collections.abc import Sequence
from typing import Any

from . import elements
from .memory import element_of_dtype, element_of_tensor, is_instance, is_torch, memory_of
from .native import ON_HOST
from .parameters import Parameter
from .pointers import PointerTo


def element_of(array: Any) -> str:
    if is_torch(array):
        return element_of_tensor(array)
    return element_of_dtype(array.dtype) if hasattr(getattr(array, "dtype", None), "isnative") else ""


class Output:
    def __init__(self, pointer: PointerTo, parameters: Sequence[Parameter]) -> None:
        self.pointer = pointer
        pointers = {i: other for i, other in enumerate(parameters) if isinstance(other, PointerTo)}
        extents = pointer.shaped.extents if pointer.shaped else ()
        inputs = {i: other for i, other in pointers.items() if other.shaped and not other.is_output}
        # Those whose framework makes it, best first.
        self.models = sorted(pointers, key=lambda i: (pointers[i].side != pointer.side, i not in inputs))
        # One extent fits an array of any shape, and what is as long as that array gets its shape.
        self.twins = [
            (i, other)
            for i, other in inputs.items()
            if other.shaped and len(extents) == 1 and other.shaped.extents == extents
        ]
        self.pairs = [i for i, other in inputs.items() if other.record is pointer.record and other.lanes == 2]

    def form(self, extents: tuple[Any, ...], values: Sequence[Any]) -> tuple[str, tuple[Any, ...]]:
        """Its element and its shape."""
        pointer = self.pointer
        for index, twin in self.twins[:1]:
            element = element_of(values[index])
            if twin.record and element == elements.unnamed(ctypes.sizeof(twin.record)):
                extents = tuple(values[index].shape)
            elif element:
                extents = twin.logical_shape(element, tuple(values[index].shape))
        if not pointer.element:
            raise TypeError(f"{pointer.name} must be given, since no framework has arrays of {pointer.record.__name__}")
        if pointer.lanes == 1:
            return elements.for_new_array(pointer.element), extents
        is_complex = pointer.lanes == 2 and "complex" in pointer.record.__name__.lower()
        if is_complex or any(element_of(values[index]).startswith("complex") for index in self.pairs):
            return f"complex{16 * elements.SIZES[pointer.element]}", extents
        return pointer.element, (*extents, pointer.lanes)

    def make(self, extents: tuple[Any, ...], values: Sequence[Any]) -> Any:
        element, shape = self.form(extents, values)
        is_on_host = self.pointer.shaped and self.pointer.shaped.is_on_host
        for index in self.models:
            model = values[index]
            if is_torch(model):
                dtype = getattr(sys.modules["torch"], element)
                if is_on_host:
                    return model.new_empty(shape, dtype=dtype, device="meta" if model.is_meta else "cpu")
                if not model.is_cpu:
                    return model.new_empty(shape, dtype=dtype)
            elif is_on_host and is_instance(model, "numpy", "ndarray"):
                break
            elif not is_on_host and is_instance(model, "cupy", "ndarray"):
                with model.device:
                    return sys.modules["cupy"].empty(shape, numpy_dtype(element))
            elif not is_on_host and hasattr(model, "__array_namespace__") and _is_on_gpu(model):
                namespace = model.__array_namespace__()
                return namespace.empty(shape, dtype=getattr(namespace, element), device=model.device)
        if is_on_host:
            return importlib.import_module("numpy").empty(shape, numpy_dtype(element))
        raise TypeError(
            f"{self.pointer.name} must be given, since no argument is an array of a framework that could make it"
        )


def _is_on_gpu(array: object) -> bool:
    memory = memory_of(array, "an array")
    return memory is not None and memory.device != ON_HOST


def numpy_dtype(element: str) -> Any:
    is_numpys_own = not element.startswith(("bfloat", "float8"))
    return element if is_numpys_own else getattr(importlib.import_module("ml_dtypes"), element)
