"""What a function returns."""

from __future__ import annotations

import ctypes
import enum
from typing import Any

from .memory import element_of_buffer
from .native import Kind
from .records import Record, address_of, allocate


class Result:
    def __init__(self, ctype: Any = None, enumeration: type[enum.IntEnum] | None = None) -> None:
        self.ctype, self.enumeration = ctype, enumeration
        is_scalar = ctype is not None and issubclass(ctype, ctypes._SimpleCData)
        element = element_of_buffer(memoryview(ctype())) if is_scalar else ""
        # Of a number, which a framework can hold as an array.
        self.element = "" if element == "pointer" else element
        kinds = {"int": Kind.INTEGER, "uint": Kind.INTEGER, "float": Kind.FLOATING, "bool": Kind.BOOLEAN}
        native_kind = Kind.OTHER if enumeration else kinds.get(element.rstrip("0123456789"), Kind.OTHER)
        self.kind = Kind.NOTHING if ctype is None else native_kind

    def describe(self) -> tuple[object, ...]:
        return (self.kind, ctypes.sizeof(self.ctype) if self.ctype else 0, self.element.startswith("int"), self.read)

    def read(self, content: bytes) -> object:
        if issubclass(self.ctype, Record):
            record = allocate(self.ctype, self.ctype._alignment)
            ctypes.memmove(address_of(record), content, len(content))
            return record
        value = self.ctype.from_buffer_copy(content)
        if isinstance(value, ctypes._Pointer):
            return value
        return self.named(value.value)

    def named(self, value: Any) -> object:
        try:
            return self.enumeration(value) if self.enumeration else value
        except ValueError:  # C lets an enum hold any value
            return value
