"""Loads the native half, and has the numbers that the two halves share."""

from __future__ import annotations

import ctypes
import enum
from pathlib import Path
from typing import Any, NamedTuple

ON_HOST = -1
ON_SOME_GPU = -2

NO_STREAM = 0
LEGACY_STREAM = 1
# In place of an array's stream. `Placement` in invoke.hpp says what each means.
MUST_FINISH = (1 << 64) - 1
UNNAMED_STREAM = MUST_FINISH - 1
# In place of a stream argument: the call chooses.
UNSET_STREAM = (1 << 64) - 1


class Kind(enum.IntEnum):
    INTEGER = 0
    FLOATING = 1
    BOOLEAN = 2
    POINTER = 3
    RECORD = 4
    STREAM = 5
    DIMENSIONS = 6
    OTHER = 7
    NOTHING = 8


class Side(enum.IntEnum):
    EITHER = 0
    HOST = 1
    DEVICE = 2


class Cause(enum.IntEnum):
    MESSAGE = 1
    DRIVER = 2
    NO_DRIVER = 3
    CAPTURE = 4
    HOST_MEMORY = 5
    WAITS_IN_CAPTURE = 6


class Use(enum.IntEnum):
    UNSEEN = 0
    READ = 1
    WRITTEN = 2


class Accepted(NamedTuple):
    """What the native half may take for a parameter by itself; `Parameter` in signature.hpp says more."""

    kind: Kind
    size: int = 8
    low: int = 0
    high: int = 0
    exact_type: type | None = None
    handle_type: type | None = None
    element: int = -1
    alignment: int = 1
    side: Side = Side.EITHER
    is_written: bool = False
    takes_address: bool = False
    rank: int = -1
    is_output: bool = False


class Place(NamedTuple):
    """Where an array is."""

    device: int
    stream: int
    start: int
    size: int


class TensorUse(NamedTuple):
    """A tensor of PyTorch's that a call gets, by itself or inside a struct."""

    tensor: Any
    name: str
    is_written: bool
    is_declared: bool  # in `arrays`, so that it is known to be written, and does not only lack a `const`


class Passed(NamedTuple):
    """An argument as C takes it. For a struct, `word` is its address."""

    word: int
    shape: tuple[int, ...] | None = None
    places: tuple[Place, ...] = ()
    owner: object = None
    tensors: tuple[TensorUse, ...] = ()


class Diverted(TypeError):
    """Only the argument's framework can make this call. The message is for where it cannot either."""


_start = ctypes.PyDLL(str(Path(__file__).with_name("libcall.so"))).cudapack_start
_start.argtypes = (ctypes.c_size_t,)
_start.restype = ctypes.py_object
_functions, xla_on_cpu, xla_on_gpu = _start(object.__basicsize__)
declare, leave_exception, add_numpy, add_numpy_element, add_torch, add_reader, add_stream_getter = _functions
