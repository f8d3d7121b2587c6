"""Parameters that take a number or a stream. Each converts a value exactly, or says why it cannot."""

from __future__ import annotations

import ctypes
import math
import numbers
import operator
import struct
import sys
from collections.abc import Sequence
from typing import Any

from .memory import is_instance
from .native import LEGACY_STREAM, UNSET_STREAM, Accepted, Kind, Passed

_WORD = (1 << 64) - 1


def refusal(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {expected}, not {type(value).__name__}")


def as_integer(value: Any, name: str, low: int, high: int) -> int:
    if not hasattr(value, "__index__"):
        raise refusal(name, "an integer", value)
    number = operator.index(value)
    if not low <= number <= high:
        raise OverflowError(f"{name} is {number}, outside {low} to {high}")
    return number


def as_real(value: Any, name: str) -> float:
    is_complex = isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real)
    if is_complex or not (hasattr(value, "__float__") or hasattr(value, "__index__")):
        raise refusal(name, "a real number", value)
    return float(value)


def stream_handle(stream: Any, name: str = "stream") -> int:
    """Zero is the library's default stream. A framework's default is the legacy one, whatever the library's is."""
    if isinstance(stream, ctypes.c_void_p):
        stream = stream.value
    if stream is None or isinstance(stream, int):
        return as_integer(stream or 0, name, 0, _WORD)
    for attribute in ("cuda_stream", "ptr"):
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute)) or LEGACY_STREAM
    if is_instance(stream, "torch", "Stream") and stream.device.type == "cuda":
        identity = {key: getattr(stream, key) for key in ("stream_id", "device_index", "device_type")}
        return int(sys.modules["torch"].cuda.Stream(**identity).cuda_stream) or LEGACY_STREAM
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1]) or LEGACY_STREAM
    raise refusal(name, "a CUDA stream or its handle", stream)


class Parameter:
    """It also stands for a struct's field, or for what a callback returns."""

    # In a PyTorch operator's schema. Empty where it cannot be part of one.
    schema = ""

    def __init__(self, name: str, accepted: Accepted) -> None:
        self.name = name
        self.accepted = accepted

    def convert(self, value: Any) -> Passed:
        raise NotImplementedError

    def stored(self, value: Any) -> object:
        """What ctypes must be given to store the value."""
        return self.convert(value).word

    def packed(self, value: Any) -> bytes:
        return self.convert(value).word.to_bytes(8, "little")


class Integer(Parameter):
    def __init__(self, name: str, ctype: Any, enumeration: type | None = None, *, any_sign: bool = False) -> None:
        bits = 8 * ctypes.sizeof(ctype)
        is_signed = ctype(-1).value < 0
        self.low = -(1 << (bits - 1)) if is_signed else 0
        self.high = (1 << (bits - 1 if is_signed and not any_sign else bits)) - 1
        self.schema = "int" if enumeration else "SymInt"
        super().__init__(name, Accepted(Kind.INTEGER, bits // 8, self.low, min(self.high, _WORD >> 1), enumeration))

    def convert(self, value: Any) -> Passed:
        return Passed(as_integer(value, self.name, self.low, self.high) & _WORD)


class Floating(Parameter):
    schema = "float"

    def __init__(self, name: str, size: int) -> None:
        super().__init__(name, Accepted(Kind.FLOATING, size))

    def stored(self, value: Any) -> float:
        number = as_real(value, self.name)
        if self.accepted.size == 4 and math.isinf(ctypes.c_float(number).value) and not math.isinf(number):
            raise OverflowError(f"{self.name} is {number}, which no float32 can hold")
        return number

    def convert(self, value: Any) -> Passed:
        return Passed(
            int.from_bytes(struct.pack("f" if self.accepted.size == 4 else "d", self.stored(value)), "little")
        )


class Boolean(Parameter):
    schema = "bool"

    def __init__(self, name: str) -> None:
        super().__init__(name, Accepted(Kind.BOOLEAN, 1))

    def convert(self, value: Any) -> Passed:
        # As in C, any number will do. Python would also call "no" and [0] true.
        if not hasattr(value, "__float__"):
            raise refusal(self.name, "a bool", value)
        return Passed(int(bool(value)))


class StreamParameter(Parameter):
    def __init__(self, name: str) -> None:
        super().__init__(name, Accepted(Kind.STREAM))

    def convert(self, value: Any) -> Passed:
        return Passed(UNSET_STREAM if value is None else stream_handle(value, self.name))

    def stored(self, value: Any) -> int:
        return stream_handle(value, self.name)


class DimensionsParameter(Parameter):
    """A launch's grid or block."""

    schema = "SymInt[]"

    def __init__(self, name: str) -> None:
        super().__init__(name, Accepted(Kind.DIMENSIONS))

    def convert(self, value: Any) -> Passed:
        given = [operator.index(extent) for extent in (value if isinstance(value, Sequence) else [value])]
        if not 1 <= len(given) <= 3 or not all(0 < extent < 1 << 31 for extent in given):
            raise ValueError(f"{self.name} takes one to three positive numbers, not {value}")
        return Passed(0, (*given, 1, 1)[:3])

    def packed(self, value: Any) -> bytes:
        return struct.pack("3I", *self.convert(value).shape or ())
