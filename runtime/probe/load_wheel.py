"""Loads all that an installed wheel has compiled. Arguments: the wheel's file, and the folder of its project."""

from __future__ import annotations

import ctypes
import importlib
import re
import sys
import sysconfig
import zipfile
from pathlib import Path, PurePosixPath

TOOLKIT_LIBRARY = re.compile(r"lib(cublas|cudart|cudnn|cufft|curand|cusolver|cusparse|nccl|npp|nvJitLink|nvjpeg|nvrtc)")


def load(path: PurePosixPath, names: list[str]) -> None:
    if re.search(r"\.(cpython-[^.]+|abi3)\.so$", path.name):
        importlib.import_module(".".join([*path.parent.parts, path.name.split(".")[0]]))
    elif f"{path.parent}/{path.stem.removeprefix('lib')}.py" in names:
        importlib.import_module(".".join([*path.parent.parts, path.stem.removeprefix("lib")]))
        if path.suffix == ".so":
            ctypes.CDLL(str(Path(sysconfig.get_path("platlib"), path)))


def borrowed_libraries(project: str) -> list[str]:
    """Those that the loader found in this machine's toolkit or in the project, which a user's machine will not have."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    mapped = {Path(line[line.index("/") :]) for line in lines if "/" in line}
    python = [Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)]
    outside = (path for path in mapped if not any(path.is_relative_to(prefix) for prefix in python))
    return sorted(str(path) for path in outside if TOOLKIT_LIBRARY.match(path.name) or path.is_relative_to(project))


def main(wheel: str, project: str) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    for path in map(PurePosixPath, names):
        if path.name == "__init__.py" and len(path.parts) == 2:
            importlib.import_module(path.parts[0])
        if path.suffix in (".so", ".ptx", ".cubin", ".fatbin"):
            load(path, names)
    if borrowed := borrowed_libraries(project):
        sys.exit(f"it loads only because this machine has {', '.join(borrowed)}")


main(*sys.argv[1:])
