"""Helps the loader with NVIDIA's libraries. It imports no neighbour, since an extension's package has a copy."""

from __future__ import annotations

import ctypes
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

DRIVER = "libcuda.so.1"


def _missing_library(error: Exception) -> str | None:
    found = re.match(r"(lib[\w.+-]+): ", str(error))
    return found[1] if found else None


def _find_in_wheels(soname: str, folders: Sequence[str | Path]) -> Path | None:
    return next((path for folder in folders for path in sorted(Path(folder).glob(f"nvidia/*/lib/{soname}"))), None)


def _load_with_its_needs(path: Path) -> None:
    tried = {path.name}
    while True:
        try:
            ctypes.CDLL(str(path))
            break
        except OSError as error:
            missing = _missing_library(error)
            needed = _find_in_wheels(missing, sys.path) if missing and missing not in tried else None
            if needed is None:
                raise
            tried.add(needed.name)
            _load_with_its_needs(needed)
    # NVRTC loads this by its name when it first compiles.
    if path.name.startswith("libnvrtc.so"):
        for builtins in path.parent.glob("libnvrtc-builtins.so.*.*"):
            ctypes.CDLL(str(builtins))


def load_from_wheels(sonames: Sequence[str], site_folder: Path) -> None:
    """A run path leads only to the wheels in the package's own `site_folder`, and pip may have put them in another."""
    for soname in sonames:
        if _find_in_wheels(soname, [site_folder]) is None and (path := _find_in_wheels(soname, sys.path)):
            _load_with_its_needs(path)


@contextmanager
def explaining_driver(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ImportError) as error:
        if _missing_library(error) != DRIVER:
            raise
        reason = f"{name} calls CUDA's driver API, so it cannot be loaded without NVIDIA's driver, and none was found"
        raise type(error)(f"{reason} ({error})") from None
