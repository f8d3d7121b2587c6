"""A parameter, or a field, that is a function pointer."""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Hashable, Sequence
from typing import Any

from . import native
from .native import Accepted, Kind, Passed
from .parameters import Parameter, as_integer, refusal
from .records import Record

# A library may keep a function pointer, so its wrapper is never freed.
_wrappers: dict[tuple[object, ...], Any] = {}


@functools.cache
def _unconstructed(ctype: Any) -> Any:
    """ctypes makes each struct that it hands over by calling its class, which would run the C++ constructor."""
    if ctype is None or not issubclass(ctype, Record):
        return ctype
    return type(ctype.__name__, (ctype,), {"__init__": lambda self: None})


class Callback(Parameter):
    def __init__(
        self,
        name: str,
        library: object,
        ctypes_: Sequence[Any] = (),
        result: Parameter | None = None,
        why_not: str = "",
    ) -> None:
        """`ctypes_` has its result's type and then its parameters'. `why_not` says why no Python function can serve."""
        self.library, self.result, self.why_not = library, result, why_not
        self.prototype: Any = ctypes.CFUNCTYPE(*map(_unconstructed, ctypes_)) if ctypes_ else None
        super().__init__(name, Accepted(Kind.OTHER))

    def convert(self, value: Any) -> Passed:
        if value is None or isinstance(value, int):
            return Passed(as_integer(value or 0, self.name, 0, (1 << 64) - 1))
        if not callable(value):
            raise refusal(self.name, "callable", value)
        is_compiled = isinstance(value, ctypes._CFuncPtr)  # type: ignore[attr-defined, unused-ignore]
        if self.why_not and not is_compiled:
            raise TypeError(f"{self.name} cannot be a Python function: {self.why_not}")
        # A bound method is a new object each time, and equal to the last.
        key = (value if isinstance(value, Hashable) and not is_compiled else id(value), self.prototype, self.library)
        if key not in _wrappers:
            _wrappers.setdefault(key, value if is_compiled else self.prototype(self._guarded(value)))
        return Passed(ctypes.cast(_wrappers[key], ctypes.c_void_p).value or 0)

    def _guarded(self, function: Any) -> Any:
        def guarded(*arguments: object) -> object:
            try:
                returned = function(*arguments)
                return self._checked(self.result, returned) if self.result else None
            except BaseException as error:
                if not native.leave_exception(self.library, function, error):
                    # No call is under way that could raise it.
                    sys.__excepthook__(type(error), error, error.__traceback__)
                return 0 if self.result else None

        return guarded

    @staticmethod
    def _checked(result: Parameter, returned: object) -> object:
        if result.accepted.kind != Kind.POINTER:
            return result.stored(returned)
        passed = result.convert(returned)
        if passed.places:
            raise refusal(result.name, "an address, since nothing would keep an array alive", returned)
        return passed.word
