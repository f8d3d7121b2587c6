"""Structs and unions: ctypes' own, with every store checked and with the alignment and the defaults that C++ gives."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Callable, ClassVar, NamedTuple, TypeVar

from . import elements
from .memory import element_of_buffer, element_of_dtype, is_torch, memory_of
from .native import Accepted, Kind, Passed, Place, TensorUse
from .parameters import Parameter, as_real, refusal

_T = TypeVar("_T")
_ALIGNED_BY_PYTHON = 8


class Field(NamedTuple):
    ctype: Any
    # Checks what is stored in it, or in its innermost elements. None for padding and for nested structs.
    rule: Parameter | None


class KeptArray(NamedTuple):
    """Stays with the struct that points to it."""

    name: str
    value: object
    passed: Passed


class _Address(ctypes.c_void_p):
    pass


class _Keeper(ctypes.Structure):
    """When `address` is stored in a struct, ctypes keeps `owner` with it, through copies and nesting."""

    _fields_ = (("address", _Address), ("owner", ctypes.py_object))


def keeping(array: KeptArray) -> object:
    return _Keeper(array.passed.word, array).address


def allocate(ctype: Any, alignment: int) -> Any:
    """Zeroed, and not constructed."""
    if alignment <= _ALIGNED_BY_PYTHON:
        base: Any = next(base for base in (ctypes.Array, ctypes.Union, ctypes.Structure) if issubclass(ctype, base))
        return base.__new__(ctype)
    room = (ctypes.c_char * (ctypes.sizeof(ctype) + alignment))()
    return ctype.from_buffer(room, -ctypes.addressof(room) % alignment)


def innermost(ctype: Any) -> Any:
    while issubclass(ctype, ctypes.Array):
        ctype = ctype._type_
    return ctype


def _to_store(value: Any, name: str, field: Field) -> Any:
    ctype, rule = field
    if not issubclass(ctype, ctypes.Array):
        if issubclass(ctype, NarrowFloat) and not isinstance(value, ctype):
            return ctype(as_real(value, name))
        return value if rule is None else rule.stored(value)
    if isinstance(value, (str, bytes)) and ctypes.sizeof(innermost(ctype)) == 1:
        data = value.encode() if isinstance(value, str) else value
        if len(data) > ctypes.sizeof(ctype):
            raise OverflowError(f"{name} holds only {ctypes.sizeof(ctype)} bytes")
        return ctype.from_buffer_copy(data.ljust(ctypes.sizeof(ctype), b"\0"))
    if isinstance(value, ctype):
        return value
    if not hasattr(value, "__len__"):
        raise refusal(name, "a sequence", value)
    if len(value) > ctype._length_:
        raise OverflowError(f"{name} holds only {ctype._length_} elements")
    return ctype(*value)


def _construct(value: Any) -> None:
    """Gives a struct, or each struct of an array, the values that C++ starts it with."""
    record = innermost(type(value))
    if not issubclass(record, Record):
        return
    start, size, length = address_of(value), ctypes.sizeof(record), ctypes.sizeof(value)
    if record._defaults:
        ctypes.memmove(start, record._defaults.ljust(size, b"\0") * (length // size), length)
    if record._constructor:
        for address in range(start, start + length, size):
            record._constructor(address)


def _fill_array(self: Any, *values: object) -> None:
    _construct(self)
    ctypes.Array.__init__(self, *values)


def _checked(name: str, field: Field) -> Field:
    """ctypes would cut an integer down to size without a word, in an array's element too."""
    if not issubclass(field.ctype, ctypes.Array):
        return field
    element = _checked(name, Field(field.ctype._type_, field.rule))

    def store(self: Any, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            value = [_to_store(item, name, element) for item in value]
        else:
            value = _to_store(value, name, element)
        ctypes.Array.__setitem__(self, index, value)

    members = {"_type_": element.ctype, "_length_": field.ctype._length_, "__setitem__": store, "__init__": _fill_array}
    metaclass: Any = type(ctypes.Array)
    return Field(metaclass(field.ctype.__name__, (ctypes.Array,), members), field.rule)


class Record:
    _layout: ClassVar[dict[str, Field]] = {}
    _alignment: ClassVar[int] = 1
    _holds_pointers: ClassVar[bool] = False
    _defaults: ClassVar[bytes] = b""
    _constructor: ClassVar[Callable[[int], None] | None] = None
    _needs_every_field: ClassVar[bool] = False

    def __new__(cls: type[_T], /, *values: object, **named: object) -> _T:  # noqa: PYI019
        record: Any = cls
        if not record._layout:
            raise TypeError(f"only the library can make a {cls.__name__}")
        made: _T = allocate(cls, record._alignment)
        return made

    def __init__(self, /, *values: object, **named: object) -> None:
        kind, names = type(self).__name__, field_names(type(self))
        if len(values) > len(names):
            raise TypeError(f"{kind} has only {len(names)} fields")
        if any(name in named for name in names[: len(values)]):
            raise TypeError(f"{kind} got a field both by position and by name")
        missing = [name for name in names[len(values) :] if name not in named]
        if self._needs_every_field and missing and not (isinstance(self, ctypes.Union) and (values or named)):
            raise TypeError(f"{kind} needs {', '.join(missing)} too, since its constructor cannot be run from here")
        _construct(self)
        for name, value in (*zip(names, values), *named.items()):
            setattr(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        if name not in self._layout:
            raise TypeError(f"{type(self).__name__} has no field {name}")
        getattr(type(self), name).__set__(self, _to_store(value, name, self._layout[name]))

    def __repr__(self) -> str:
        fields = [f"{name}={getattr(self, name)!r}" for name in field_names(type(self))]
        return f"{type(self).__name__}({', '.join(fields)})"


def address_of(record: Any) -> int:
    return ctypes.addressof(record)


def field_names(record: Any) -> list[str]:
    return [name for name in record._layout if not name.startswith("_pad")]


@functools.cache
def _array_of(item: Any, count: int) -> Any:
    """`item` is a struct, or an array of structs."""

    def aligned(cls: Any, *values: object) -> Any:
        return allocate(cls, innermost(item)._alignment)

    ctypes_own: Any = type(item).__mro__[1]
    plain = ctypes_own.__mul__(item, count)
    return _ArrayType(plain.__name__, (plain,), {"__new__": aligned, "__init__": _fill_array})


def _making_arrays(base: type) -> Any:
    """A metaclass by which `Point * 3` is aligned, and starts, as a Point does."""
    return type(f"{base.__name__}Type", (type(base),), {"__mul__": _array_of, "__rmul__": _array_of})


_ArrayType = _making_arrays(ctypes.Array)

if TYPE_CHECKING:

    class Struct(Record, ctypes.Structure):  # type: ignore[misc, unused-ignore]
        pass

    class Union(Record, ctypes.Union):  # type: ignore[misc, unused-ignore]
        pass

else:

    class Struct(Record, ctypes.Structure, metaclass=_making_arrays(ctypes.Structure)):
        pass

    class Union(Record, ctypes.Union, metaclass=_making_arrays(ctypes.Union)):
        pass


class NarrowFloat(Struct):
    """A float of 16 or 8 bits. It is made from a number, and its one field has the bits."""

    _element: ClassVar[str]

    def __init__(self, value: float | None = None, **named: object) -> None:
        try:
            bits = [] if value is None else [elements.FLOAT_FORMATS[self._element].encode(as_real(value, "the value"))]
        except OverflowError:
            raise OverflowError(f"no {self._element} can hold {value}") from None
        super().__init__(*bits, **named)

    def __float__(self) -> float:
        return elements.FLOAT_FORMATS[self._element].decode(int.from_bytes(bytes(self), "little"))


def lay_out(record: Any, size: int, alignment: int, *fields: tuple[str, Any, int, Parameter | None]) -> None:
    """Each field is its name, its type, its offset, and what checks its values."""
    record._alignment = alignment
    record._layout = {name: _checked(name, Field(ctype, rule)) for name, ctype, _, rule in fields}
    record._fields_ = [(name, field.ctype) for name, field in record._layout.items()]
    record._holds_pointers = any(
        rule.accepted.kind == Kind.POINTER if rule else getattr(innermost(ctype), "_holds_pointers", False)
        for _, ctype, _, rule in fields
    )
    offsets = [getattr(record, field[0]).offset for field in fields]
    if ctypes.sizeof(record) != size or offsets != [field[2] for field in fields]:
        raise RuntimeError(f"ctypes does not lay out {record.__name__} as the compiler did")


def _kept_arrays(kept: object) -> Iterator[KeptArray]:
    if isinstance(kept, KeptArray):
        yield kept
    elif isinstance(kept, dict):
        for inner in kept.values():
            yield from _kept_arrays(inner)
    elif isinstance(kept, _Keeper):
        yield kept.owner


def _arrays_in(value: Any) -> list[KeptArray]:
    if not getattr(innermost(type(value)), "_holds_pointers", False):
        return []
    whole, content = value, bytes(value)
    while whole._b_base_ is not None:
        whole = whole._b_base_
    # ctypes also keeps those of the struct's neighbours, and those that have been replaced.
    return [array for array in _kept_arrays(whole._objects) if array.passed.word.to_bytes(8, "little") in content]


def pointed_to_by(value: Any) -> tuple[tuple[Place, ...], tuple[TensorUse, ...]]:
    """Where the arrays are that a struct points to, with the streams that they are on now; and which are tensors."""
    places: list[Place] = []
    tensors: list[TensorUse] = []
    for array in _arrays_in(value):
        memory = memory_of(array.value, array.name) if array.passed.places else None
        if memory is None:
            continue
        # A tensor gets other memory from `.data =`, `resize_` and `Module.to`, and its old memory is freed.
        if memory.address != array.passed.places[0].start:
            raise ValueError(f"{array.name} has moved in memory since it was stored in the struct; store it again")
        inner_places, inner_tensors = pointed_to_by(array.value)
        places += (memory.place, *inner_places)
        tensors += array.passed.tensors if is_torch(array.value) else inner_tensors
    return tuple(places), tuple(tensors)


def _has_memory(kept: object) -> bool:
    """Of what a ctypes pointer keeps alive. `cast` keeps the pointer that it was given, under a number."""
    if not isinstance(kept, dict):
        return kept is not None
    pointers = (ctypes._Pointer, ctypes.c_void_p)
    return any(_has_memory(item) for key, item in kept.items() if not (type(key) is int and isinstance(item, pointers)))


def points_into_python(passed: Passed) -> bool:
    """Whether the memory goes when Python's objects do. A plain address, or a handle from the library, has none."""
    owner = passed.owner
    return bool(passed.places) or isinstance(owner, ctypes.Array) or _has_memory(getattr(owner, "_objects", None))


def static_bytes(value: Any, name: str) -> bytes:
    """Of a struct that becomes part of a compiled program."""
    if any(points_into_python(array.passed) for array in _arrays_in(value)):
        raise TypeError(f"{name} points to arrays, which a compiled program cannot keep alive")
    return bytes(value)


def matches_dtype(dtype: Any, ctype: Any) -> bool:
    """Whether a NumPy dtype has the offsets and the types that a ctypes type has, and its names in their places."""
    if dtype.itemsize != ctypes.sizeof(ctype):
        return False
    if issubclass(ctype, ctypes.Array):
        item = innermost(ctype)
        is_bytes = dtype.kind in "SV" and not dtype.subdtype and ctypes.sizeof(item) == 1
        return is_bytes or (math.prod(dtype.shape) > 0 and matches_dtype(dtype.base, item))
    if not issubclass(ctype, Record):
        return elements.serves_as(element_of_dtype(dtype), element_of_buffer(memoryview(ctype())))
    if issubclass(ctype, NarrowFloat) and not dtype.fields:
        return bool(element_of_dtype(dtype) == ctype._element)
    if issubclass(ctype, ctypes.Union) or not dtype.fields:
        return issubclass(ctype, ctypes.Union) or (dtype.kind in "Vc" and not dtype.subdtype)
    ours = {getattr(ctype, name).offset: name for name in field_names(ctype)}
    theirs = {
        offset: (name, kind)
        for name, (kind, offset, *_) in dtype.fields.items()
        if offset in ours or kind.kind != "V" or kind.shape or kind.fields
    }
    return ours.keys() == theirs.keys() and all(
        (name == ours[offset] or name not in ours.values()) and matches_dtype(kind, ctype._layout[ours[offset]].ctype)
        for offset, (name, kind) in theirs.items()
    )


class StructParameter(Parameter):
    """By value."""

    def __init__(self, name: str, record: Any) -> None:
        self.record = record
        self.is_number = issubclass(record, NarrowFloat)
        self.schema = "float" if self.is_number else ""
        exact = None if record._holds_pointers else record
        super().__init__(name, Accepted(Kind.RECORD, ctypes.sizeof(record), exact_type=exact))

    def convert(self, value: Any) -> Passed:
        if self.is_number and not isinstance(value, self.record):
            value = self.record(as_real(value, self.name))
        if not isinstance(value, self.record):
            raise refusal(self.name, f"a {self.record.__name__}", value)
        places, tensors = pointed_to_by(value)
        return Passed(address_of(value), None, places, value, tensors)

    def packed(self, value: Any) -> bytes:
        return static_bytes(self.convert(value).owner, self.name)
