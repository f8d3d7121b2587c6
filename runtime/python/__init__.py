"""What the bindings that cudapack generates have in common. Its folder is named for its content.

`native` takes the common arguments and makes the call. The other modules describe functions to it, and convert or
refuse whatever it does not take by itself.
"""

from . import frameworks
from .callbacks import Callback
from .deferred import Functions
from .extents import Extent, Shaped
from .hints import AnyArray, Array, Dimensions, Pointer, Stream
from .library import Library
from .module import Module
from .parameters import Boolean, Floating, Integer, StreamParameter
from .pointers import PointerTo
from .records import NarrowFloat, Struct, StructParameter, Union, lay_out
from .results import Result
from .untyped_kernel import Kernel

__all__ = [
    "AnyArray",
    "Array",
    "Boolean",
    "Callback",
    "Dimensions",
    "Extent",
    "Floating",
    "Functions",
    "Integer",
    "Kernel",
    "Library",
    "Module",
    "NarrowFloat",
    "Pointer",
    "PointerTo",
    "Result",
    "Shaped",
    "Stream",
    "StreamParameter",
    "Struct",
    "StructParameter",
    "Union",
    "frameworks",
    "lay_out",
]

frameworks.watch_imports()
