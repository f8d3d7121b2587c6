"""A module's kernels, loaded once in each context that launches them."""

from __future__ import annotations

import ctypes
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import driver, frameworks
from .function import Target

_NO_CODE_FOR_GPU = (209, 218, 222)


class Module(Target):
    def __init__(
        self,
        checksums: dict[Path, int],
        name: str,
        interface: str,
        error: type[Exception],
        default_stream: int,
        *,
        archs: str,
    ) -> None:
        """`checksums` has the files to try, best first."""
        super().__init__(name, interface, error, default_stream)
        self.archs = archs
        # Read now, so that a later build cannot put other kernels behind these launchers.
        self._images = [path.read_bytes() for path in checksums]
        if list(map(zlib.crc32, self._images)) != list(checksums.values()):
            raise error(f"the files of {name} are from another build than these bindings; build again")
        self._loaded: dict[int, ctypes.c_void_p] = {}

    @contextmanager
    def _driver(self) -> Iterator[ctypes.CDLL]:
        try:
            yield driver.load()
        except driver.DriverError as error:
            raise self.error(str(error)) from None

    def _load(self) -> ctypes.c_void_p:
        # A green context is a part of its GPU's primary one, and must see the same variables.
        if driver.is_in_green_context():
            with driver.primary_context():
                return self._handle()
        for image in self._images:
            handle = ctypes.c_void_p()
            status = driver.load().cuModuleLoadData(ctypes.byref(handle), image)
            if status not in _NO_CODE_FOR_GPU:
                driver.check(status)
                return handle
        raise self.error(f"no kernel image: {driver.this_gpu()}, and {self.name} was built for {self.archs}")

    def _handle(self) -> ctypes.c_void_p:
        context = driver.context_id()
        if context not in self._loaded:
            # Another thread may have been first, and there must be one state.
            self._loaded.setdefault(context, self._load())
        return self._loaded[context]

    def load_kernel(self, name: str) -> int:
        function = ctypes.c_void_p()
        with self._driver() as cuda:
            driver.check(cuda.cuModuleGetFunction(ctypes.byref(function), self._handle(), name.encode()))
        return function.value or 0

    def synchronize(self, stream: object) -> None:
        with self._driver() as cuda:
            driver.context_id()
            handle = frameworks.handle_or_current(stream) or self.default_stream
            driver.check(cuda.cuStreamSynchronize(ctypes.c_void_p(handle)))

    def variable(self, name: str) -> tuple[int, int]:
        address, size = ctypes.c_uint64(), ctypes.c_size_t()
        with self._driver() as cuda:
            handle = self._handle()
            driver.check(cuda.cuModuleGetGlobal_v2(ctypes.byref(address), ctypes.byref(size), handle, name.encode()))
        return address.value, size.value
