"""A parameter, or a field, that points to something."""

from __future__ import annotations

import ctypes
import math
import numbers
from typing import Any

from . import driver, elements
from .extents import Shaped
from .memory import Memory, element_of_buffer, is_instance, is_jax, is_torch, memory_of
from .native import ON_HOST, ON_SOME_GPU, Accepted, Diverted, Kind, Passed, Side, TensorUse
from .parameters import Parameter, as_integer, refusal
from .records import (
    KeptArray,
    NarrowFloat,
    Record,
    innermost,
    keeping,
    matches_dtype,
    pointed_to_by,
    points_into_python,
    static_bytes,
)


def _is_address(value: object) -> bool:
    """A narrower integer of NumPy's is a buffer that holds a number."""
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and getattr(value, "itemsize", 8) == 8


class PointerTo(Parameter):
    """To scalars of the type `element`; to a struct; to either, as with float4; or with neither, to anything."""

    def __init__(
        self,
        name: str,
        element: str = "",
        record: Any = None,
        *,
        lanes: int = 1,
        alignment: int = 1,
        is_const: bool = False,
        is_reference: bool = False,
        referent: Parameter | None = None,
        for_kernel: bool = False,
        shaped: Shaped | None = None,
    ) -> None:
        """`referent` takes the number that a reference refers to."""
        self.element, self.record, self.lanes = element, record, lanes
        self.is_reference, self.referent, self.shaped = is_reference, referent, shaped
        self.is_output = shaped is not None and shaped.access == "out"
        self.is_written = shaped.access != "in" if shaped else not is_const
        self.is_text = element == "char" and is_const and not shaped and not for_kernel
        self.side = Side.HOST if shaped and shaped.is_on_host else Side.DEVICE if shaped or for_kernel else Side.EITHER
        self.goes_through_jax = False  # set by its function
        holds_scalars = bool(element or not record) and not is_reference
        self.schema = "str?" if self.is_text else "" if not holds_scalars else "Tensor" if shaped else "Tensor?"
        takes_any_count = not shaped and not is_reference
        is_plain_struct = record is not None and not getattr(record, "_holds_pointers", True)
        accepted = Accepted(
            Kind.POINTER,
            exact_type=record if is_plain_struct and self.side == Side.EITHER else None,
            handle_type=ctypes.POINTER(record) if record and not shaped else None,
            element=-1 if lanes > 1 or not holds_scalars else elements.CODES.get(element, -1) if element else 0,
            alignment=alignment,
            side=self.side,
            is_written=self.is_written,
            takes_address=takes_any_count,
            rank=len(shaped.extents) if shaped else -1,
            is_output=self.is_output,
        )
        super().__init__(name, accepted)

    def convert(self, value: Any) -> Passed:
        name = self.name
        if self.referent and self.refers_to_number(value):
            return self._refer_to(self.referent, value)
        is_void_pointer = isinstance(value, (ctypes.c_void_p, ctypes.c_char_p)) and self.element != "pointer"
        if value is None or _is_address(value) or is_void_pointer:
            if self.shaped:
                raise refusal(name, "an array, whose extents can be checked", value)
            address = ctypes.cast(value, ctypes.c_void_p).value if is_void_pointer else value
            return self._not_null(Passed(as_integer(address or 0, name, 0, (1 << 64) - 1), owner=value))
        if is_jax(value) and self.is_written:
            raise ValueError(f"{name} is a JAX array, which nothing may write to; declare it `out` in `arrays`")
        if is_jax(value) and self.goes_through_jax:
            raise Diverted(f"{name} is a JAX array")
        return self._not_null(
            self._borrow(value.encode() if isinstance(value, str) and self.element == "char" else value)
        )

    def refers_to_number(self, value: object) -> bool:
        return self.referent is not None and isinstance(value, (numbers.Number, NarrowFloat))

    def use_of(self, tensor: Any) -> TensorUse:
        return TensorUse(tensor, self.name, self.is_written, is_declared=self.shaped is not None)

    def stored(self, value: Any) -> object:
        return keeping(KeptArray(self.name, value, self.convert(value)))

    def constant_referent(self, value: Any) -> bytes | None:
        """The bytes of a number, a struct or a text that the function only reads, so that a copy will do."""
        if self.is_written or self.side != Side.EITHER:
            return None
        if self.refers_to_number(value):
            passed: Any = self.convert(value)
            return bytes(passed.owner)
        if isinstance(value, Record):
            self.convert(value)
            return static_bytes(value, self.name)
        if self.is_text and isinstance(value, (str, bytes)):
            return (value.encode() if isinstance(value, str) else value) + b"\0"
        return None

    def packed(self, value: Any) -> bytes:
        passed = self.convert(value)
        if points_into_python(passed):
            raise TypeError(f"{self.name} must be a JAX array, an address or None in a call that JAX makes")
        return passed.word.to_bytes(8, "little")

    def logical_shape(self, element: str, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        """In what the pointer points to, for an array of scalars. Raises if they are the wrong ones."""
        is_complex = self.lanes == 2 and element == f"complex{16 * elements.SIZES.get(self.element, 0)}"
        if (is_complex and "float" in self.element) or not (self.element or self.record):
            return shape
        if not elements.serves_as(element, self.element):
            raise TypeError(f"{self.name} must hold {self._expected()}, not {element}")
        if self.lanes == 1:
            return shape
        if len(shape) > 1 and shape[-1] == self.lanes:
            return shape[:-1]
        if not shape or (shape[-1] if self.shaped else math.prod(shape)) % self.lanes:
            raise TypeError(f"{self.name} must hold {self._expected()}, which takes {self.lanes} of {element} each")
        return (*shape[:-1], shape[-1] // self.lanes)

    def _expected(self) -> str:
        return self.element if self.element and self.lanes == 1 else str(self.record.__name__)

    def _not_null(self, passed: Passed) -> Passed:
        if self.is_reference and not passed.word:
            raise TypeError(f"{self.name} is a C++ reference, and cannot be null")
        return passed

    def _refer_to(self, referent: Parameter, value: object) -> Passed:
        if self.is_written:
            raise refusal(self.name, "an array or a ctypes object, since the function may write to it", value)
        held = (ctypes.c_uint64 * 1).from_buffer_copy(referent.packed(value).ljust(8, b"\0"))
        return Passed(ctypes.addressof(held), owner=held)

    def _read(self, value: Any) -> tuple[Memory, Any]:
        """With the ctypes type of its items, or the value's own type."""
        is_pointer_array = self.element == "pointer" and not issubclass(
            getattr(value, "_type_", int) if isinstance(value, ctypes._Pointer) else int,
            (ctypes._Pointer, ctypes.c_void_p),
        )
        if isinstance(value, ctypes._Pointer) and not is_pointer_array and not self.shaped:
            item: Any = value._type_
            size = ctypes.sizeof(item)
            element = element_of_buffer(memoryview(item.from_buffer_copy(bytes(size)))) if size else "nothing"
            address = ctypes.cast(value, ctypes.c_void_p).value or 0
            return Memory(address, element, size, (0,), True, True, ON_SOME_GPU, owner=value), item
        memory = memory_of(value, self.name)
        if memory is None:
            expected = "an array" if self.shaped else "an array, a buffer, an address or None"
            raise refusal(self.name, expected, value)
        return memory, innermost(type(value))

    def _shape_of(self, value: Any, memory: Memory, item: Any) -> tuple[int, ...]:
        if self.record and issubclass(item, self.record):
            return memory.shape
        if self.record and issubclass(item, (ctypes.Structure, ctypes.Union)):
            raise TypeError(f"{self.name} must hold {self.record.__name__}, not {item.__name__}")
        if self.record and memory.element == elements.unnamed(ctypes.sizeof(self.record)):
            dtype = getattr(value, "dtype", None)
            if not hasattr(dtype, "fields") or matches_dtype(dtype, self.record):
                return memory.shape
        return self.logical_shape(memory.element, memory.shape)

    def _borrow(self, value: Any) -> Passed:
        name, offset = self.name, 0
        if type(value).__name__ == "CArgObject" and not self.shaped:  # byref(x, offset)
            offset = (ctypes.cast(value, ctypes.c_void_p).value or 0) - ctypes.addressof(value._obj)
            value = value._obj
        elif is_instance(value, "numpy", "generic") and self.is_written:
            raise refusal(name, "an array, since the function may write to it", value)
        memory, item = self._read(value)
        shape = self._shape_of(value, memory, item)
        if not memory.is_contiguous:
            raise ValueError(f"{name} must be contiguous, in row-major order")
        if self.is_written and not memory.is_writable:
            raise ValueError(f"{name} is read-only, and the function may write to it")
        if memory.size and memory.address % self.accepted.alignment:
            raise ValueError(f"{name} must be aligned to {self.accepted.alignment} bytes")
        if memory.owner is value and isinstance(value, ctypes._Pointer):
            return Passed(memory.address, owner=value)  # nothing is known of where it points
        if self.is_reference and not memory.size:
            raise ValueError(f"{name} is a C++ reference, and cannot be empty")
        if self.side == Side.DEVICE and memory.device == ON_HOST and not driver.is_pinned(memory.address):
            raise TypeError(in_host_memory(name))
        if self.side == Side.HOST and memory.device != ON_HOST:
            raise TypeError(f"{name} is on a GPU, and the function reads it on the host; pass a host array")
        places, tensors = ((), (self.use_of(value),)) if is_torch(value) else pointed_to_by(value)
        return Passed(memory.address + offset, shape, (memory.place, *places), memory.owner, tensors)


def in_host_memory(name: str) -> str:
    return f"{name} is in host memory, which a kernel cannot read; pass a device array"
