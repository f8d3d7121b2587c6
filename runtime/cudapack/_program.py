"""Finds the cudapack that belongs to this package."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path


@functools.cache
def program() -> str:
    here = Path(__file__).resolve().parent
    # `cudapack python-path` leaves a link. A wheel's is in the prefix's bin, or beside it after `pip install --target`.
    for path in (
        here / "program",
        here.parent / "bin/cudapack",
        *(parent / "bin/cudapack" for parent in list(here.parents)[3:4]),
    ):
        if path.is_file():
            return str(path)
    if found := shutil.which("cudapack"):
        return found
    raise FileNotFoundError("the program cudapack is neither beside its Python package nor on the PATH")


def environment() -> dict[str, str]:
    """Extensions are built for the Python that is running."""
    return {**os.environ, "CUDAPACK_PYTHON": sys.executable}


def ask(question: str, *arguments: str) -> str:
    """What the program knows, and this package need not work out again."""
    result = subprocess.run([program(), "ask", question, *arguments], capture_output=True, check=False)
    if result.returncode != 0:
        raise OSError(os.fsdecode(result.stderr).rstrip())
    return os.fsdecode(result.stdout).removesuffix("\n")
