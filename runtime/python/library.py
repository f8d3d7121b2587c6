"""A shared object that cudapack built, and its helpers."""

from __future__ import annotations

import ctypes
import filecmp
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Callable

from . import frameworks, process, shared_objects
from .function import Function, Target
from .parameters import Parameter
from .results import Result
from .untyped_kernel import Kernel, floats_in_ptx


def _as_it_is_now(path: Path) -> str:
    """The loader knows a library by the name that it was given, so each build of it gets another spelling."""
    status = path.stat()
    number = process.ordinal("builds", str(path), (status.st_dev, status.st_ino))
    return f"{path.parent}/{'./' * number}{path.name}"


def _refuse_namesakes(name: str, helpers: dict[str, str]) -> None:
    """The loader keeps one shared library of each name, and would silently give this library another's."""
    for soname, path in helpers.items():
        if Path(path).exists() and process.ordinal("helper_builds", path, Path(path).stat().st_ino) > 1:
            raise ImportError(f"{path} has changed since this process loaded it; start a new process")
        first = process.shared("helpers").setdefault(soname, path)
        if (
            first != path
            and Path(first).exists()
            and Path(path).exists()
            and not filecmp.cmp(first, path, shallow=False)
        ):
            raise ImportError(
                f"{name} needs {path}, but this process has loaded {first} under the same name; "
                "give one of them another soname, or use two processes"
            )


class Library(Target):
    def __init__(
        self,
        path: Path,
        name: str,
        interface: str,
        error: type[Exception],
        default_stream: int,
        *,
        uses_gpu: bool,
        has_callbacks: bool,
        from_wheels: Sequence[str] = (),
        helpers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(name, interface, error, default_stream)
        self.uses_gpu, self.has_callbacks = uses_gpu, has_callbacks
        _refuse_namesakes(name, helpers or {})
        with shared_objects.explaining_driver(name):
            shared_objects.load_from_wheels(from_wheels, path.parent.parent)
            self.raw = ctypes.CDLL(_as_it_is_now(path))
        is_ours = hasattr(self.raw, f"{name}_cudapack_interface")
        if not is_ours or self._helper("interface", ctypes.c_char_p)() != interface.encode():
            raise error(f"{path.name} is from another build than these bindings; build again")
        self._take_error = self._helper("take_error", ctypes.c_char_p)
        self._kernels: dict[str, Kernel] = {}
        self._floats: dict[str, Sequence[bool | None]] = {}

    def _helper(self, name: str, result: Any, *parameters: Any) -> Any:
        function = self.raw[f"{self.name}_cudapack_{name}"]
        function.restype, function.argtypes = result, parameters
        return function

    def _check(self, message: bytes | None) -> None:
        if message is not None:
            raise self.error(message.decode(errors="replace"))

    def _call(self, helper: str, result: Any, parameter: Any, value: object) -> Any:
        returned = self._helper(helper, result, parameter)(value)
        self._check(self._take_error())
        return returned

    def function(
        self, name: str, result: Result, *parameters: Parameter, derived: Sequence[tuple[int, int, int]] = ()
    ) -> Function:
        address = ctypes.addressof(ctypes.c_char.in_dll(self.raw, f"{self.name}_cudapack_callable_{name}"))
        return Function(self, name, address, parameters, result, derived)

    def constructor(self, record: str) -> Callable[[int], None]:
        return functools.partial(self._call, f"default_{record}", None, ctypes.c_void_p)

    def synchronize(self, stream: object) -> None:
        self._call("synchronize", None, ctypes.c_void_p, frameworks.handle_or_current(stream))

    def link(self, images: Sequence[bytes | str]) -> None:
        encoded = [image.encode() if isinstance(image, str) else bytes(image) for image in images]
        starts = (ctypes.c_char_p * len(encoded))(*encoded)
        sizes = (ctypes.c_size_t * len(encoded))(*map(len, encoded))
        link = self._helper("link", ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
        self._check(link(starts, sizes, len(encoded)))
        for image in encoded:
            self._floats.update(floats_in_ptx(image))

    def load_kernel(self, name: str) -> int:
        return int(self._call("kernel", ctypes.c_size_t, ctypes.c_char_p, name.encode()))

    def find_kernel(self, name: str) -> Kernel:
        handle = self.load_kernel(name)
        if self._kernels.get(name) != handle:
            self._kernels[name] = Kernel(handle, self, name, self._floats.get(name, ()))
        return self._kernels[name]

    def is_on_gpu(self) -> bool:
        return bool(self._helper("on_gpu", ctypes.c_bool)())
