"""A kernel that was found by its name. Only the sizes of its parameters are known, so its arguments give the types."""

from __future__ import annotations

import ctypes
import numbers
import re
from collections.abc import Sequence
from typing import Any

from . import driver
from .function import Function, Target
from .hints import Dimensions, Stream
from .memory import is_instance
from .native import Accepted, Kind, Passed
from .parameters import Boolean, Floating, Integer, Parameter
from .pointers import PointerTo
from .records import pointed_to_by

_SIGNED = {1: ctypes.c_int8, 2: ctypes.c_int16, 4: ctypes.c_int32, 8: ctypes.c_int64}


def floats_in_ptx(image: bytes) -> dict[str, list[bool | None]]:
    """For each kernel, whether each parameter is a float. PTX need not say."""
    meanings = {b"f": True, b"u": False, b"s": False}
    return {
        name.decode(): [
            meanings.get(kind) for kind in re.findall(rb"\.param\s+(?:\.align\s+\d+\s+)?\.(\w)", parameters)
        ]
        for name, parameters in re.findall(rb"\.entry\s+([\w$]+)\s*\(([^)]*)\)", image)
    }


class _Bytes(Parameter):
    """A scalar of NumPy's or of ctypes', or a struct."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(name, Accepted(Kind.RECORD, size))

    def convert(self, value: Any) -> Passed:
        content = value.tobytes() if hasattr(value, "tobytes") else bytes(value)
        if len(content) != self.accepted.size:
            raise TypeError(f"{self.name} must have {self.accepted.size} bytes, not {len(content)}")
        held = ctypes.create_string_buffer(content)
        places, tensors = pointed_to_by(value)
        return Passed(ctypes.addressof(held), None, places, held, tensors)


def _parameter_for(value: object, name: str, size: int, is_float: bool | None) -> Parameter:
    is_number = isinstance(value, numbers.Real)
    is_sized = isinstance(value, (ctypes._SimpleCData, ctypes.Structure, ctypes.Union))
    if is_number and is_float:
        return Floating(name, size)
    if is_sized or is_instance(value, "numpy", "generic"):
        return _Bytes(name, size)
    if isinstance(value, bool) and size == 1:
        return Boolean(name)
    if isinstance(value, float) and is_float is None and size >= 4 and size in _SIGNED:
        return Floating(name, size)
    if is_number and size in _SIGNED:
        return Integer(name, _SIGNED[size], any_sign=True)
    if is_number or is_float or size != ctypes.sizeof(ctypes.c_void_p):
        raise TypeError(f"{name} is a value of {size} bytes, and cannot be {type(value).__name__}")
    return PointerTo(name, for_kernel=True)


class Kernel(int):
    """The CUfunction, which can also be called as a module's launcher is."""

    def __new__(cls, handle: int, *details: object) -> Kernel:  # noqa: PYI034
        return super().__new__(cls, handle)

    def __init__(self, handle: int, library: Target, name: str, floats: Sequence[bool | None]) -> None:
        self._library, self._name, self._floats = library, name, floats
        self._functions: dict[tuple[type, ...], Function] = {}

    def __call__(
        self, *values: object, grid: Dimensions, block: Dimensions, shared_bytes: int = 0, stream: Stream = None
    ) -> None:
        types = tuple(map(type, values))
        if types not in self._functions:
            self._functions[types] = self._function_for(values)
        self._functions[types].call(*values, grid, block, shared_bytes, stream)

    def _function_for(self, values: Sequence[object]) -> Function:
        try:
            sizes = driver.parameter_sizes(self)
        except driver.DriverError as error:
            raise self._library.error(str(error)) from None
        if len(values) != len(sizes):
            raise TypeError(f"{self._name} takes {len(sizes)} arguments, not {len(values)}")
        floats = self._floats or [None] * len(sizes)
        names = [f"argument {number} of {self._name}" for number in range(1, len(sizes) + 1)]
        return self._library.kernel(self._name, *map(_parameter_for, values, names, sizes, floats))
