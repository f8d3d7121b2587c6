"""Projects in the cache, for code that has no manifest."""

from __future__ import annotations

import ctypes
import functools
import glob
import hashlib
import json
import os
import re
import shutil
import sys
import threading
from pathlib import Path
from typing import Any

from ._program import ask, program

MOST_PROJECTS = 100
ARCH_VARIABLES = ("CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "CUDA_COMPUTE_CAP")


def cache_folder() -> Path:
    return _cache_folder_for(*map(os.environ.get, ("CUDAPACK_CACHE_DIR", "XDG_CACHE_HOME", "HOME")))


@functools.cache
def _cache_folder_for(named: str | None, shared: str | None, home: str | None) -> Path:
    """Asking the program takes a process, which the usual place can do without."""
    usual = Path(named or Path(shared if shared and shared.startswith("/") else f"{home}/.cache", "cudapack"), "load")
    if usual.is_absolute() and os.access(usual, os.W_OK):
        return usual
    return Path(ask("cache-folder"), "load")


def write_once(path: Path, text: str) -> None:
    """Whole or not at all, since other processes may be reading it."""
    if not path.exists() or path.read_text("utf-8") != text:
        aside = path.with_name(f".{os.getpid()}-{threading.get_ident()}")
        aside.write_text(text, "utf-8")
        aside.replace(path)


@functools.cache
def gpu_archs() -> tuple[str, ...]:
    """From NVML, since starting CUDA here would break a later fork."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return ()
    # Asking takes longer than a whole load.
    devices = "".join(sorted(path.name[6:] for path in Path("/dev").glob("nvidia[0-9]*")))
    known = cache_folder() / f"gpus-{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}-{devices}"
    if known.exists():
        return tuple(known.read_text().split())
    count, major, minor, device = ctypes.c_uint(), ctypes.c_int(), ctypes.c_int(), ctypes.c_void_p()
    if nvml.nvmlInit_v2() != 0 or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)) != 0:
        return ()
    archs = set()
    for index in range(count.value):
        found = nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(device)) == 0
        if found and nvml.nvmlDeviceGetCudaComputeCapability(device, ctypes.byref(major), ctypes.byref(minor)) == 0:
            archs.add(f"sm_{major.value}{minor.value}")
    nvml.nvmlShutdown()
    known.parent.mkdir(parents=True, exist_ok=True)
    write_once(known, " ".join(sorted(archs)))
    return tuple(sorted(archs))


def absolute_paths(key: str, paths: object) -> list[Any]:
    if not isinstance(paths, (list, tuple)):
        raise TypeError(f"{key.replace('-', '_')} must be a list of paths, not {type(paths).__name__}")
    return [as_in_manifest(entry) if isinstance(entry, dict) else absolute_pattern(entry) for entry in paths]


def absolute_pattern(path: str | os.PathLike[str]) -> str:
    text = os.fspath(path)
    return "!" + os.path.abspath(text[1:]) if text.startswith("!") else os.path.abspath(text)


def as_in_manifest(settings: dict[str, Any]) -> dict[str, Any]:
    """Of a target, or of a table in its `sources`. The manifest lies in another folder."""
    keys = {key.replace("_", "-"): value for key, value in settings.items()}
    if isinstance(keys.get("files"), (str, os.PathLike)):
        keys["files"] = [keys["files"]]
    for key in ("sources", "files", "include-dirs", "link-dirs"):
        if key in keys:
            keys[key] = absolute_paths(key, keys[key])
    return keys


def as_json(value: Any) -> object:
    """Of a path, or of one of NumPy's numbers."""
    return value.item() if hasattr(value, "item") else os.fspath(value)


def forget_oldest() -> None:
    by_use = sorted((path.stat().st_mtime, path) for path in cache_folder().glob("*/lock"))
    for _, lock in by_use[:-MOST_PROJECTS]:
        shutil.rmtree(lock.parent, ignore_errors=True)


def includes_in_quotes(text: str) -> bool:
    return '"' in "".join(re.findall(r"#\s*include.*", text))


def kind_of_code(sources: list[str], folders: list[str], note: Path) -> str:
    """Asking takes a process, as long as an unchanged build does. So the answer for a lone file is kept in `note`."""
    text = Path(sources[0]).read_text("latin-1")
    if len(sources) > 1 or folders or includes_in_quotes(text):
        return ask("kind", *sources, "--", *folders)
    subject = hashlib.sha256(f"{os.stat(program()).st_ctime_ns} {text}".encode()).hexdigest()
    if not note.exists() or not note.read_text().startswith(subject):
        write_once(note, f"{subject} {ask('kind', *sources, '--')}")
    return note.read_text().partition(" ")[2]


def choose_kind(keys: dict[str, Any], sources: list[str], folders: list[str], note: Path) -> tuple[str, str]:
    """The manifest's section, and the name that the code gives its extension, if any. Takes `kind` out of the keys."""
    kind = keys.pop("kind", None)
    if kind not in (None, "library", "module", "extension"):
        raise ValueError(f'kind must be "library", "module" or "extension", not {kind!r}')
    if kind is None and ("exports" in keys) != ("kernels" in keys):
        kind = "module" if "kernels" in keys else "library"
    if kind in ("library", "module"):
        return kind, ""
    found, _, name = kind_of_code(sources, folders, note).partition(" ")
    return kind or found, name


def python_dependencies(keys: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Any entry of `deps` that is no archive or object is an installed Python package."""
    if not isinstance(keys.setdefault("deps", []), (list, tuple)):
        raise TypeError(f"deps must be a list, not {type(keys['deps']).__name__}")
    entries = [os.fspath(entry) for entry in keys["deps"]]
    files = [entry for entry in entries if entry.endswith((".a", ".o"))]
    packages = {entry.replace(".", "_"): {"python": entry} for entry in entries if entry not in files}
    keys["deps"] = [*map(os.path.abspath, files), *packages]
    return packages


def scratch_project(file: Path | None, source: str | None, name: str | None, settings: dict[str, Any]) -> Path:
    """For a file or a string. `settings` are the manifest's keys, with `_` for `-`."""
    keys = as_in_manifest(settings)
    packages = python_dependencies(keys)
    others, folders = keys.pop("sources", []), keys.setdefault("include-dirs", [])
    if source is not None and includes_in_quotes(source):
        folders.append(os.getcwd())
    if gpu_archs() or not any(map(os.environ.get, ARCH_VARIABLES)):
        keys.setdefault("archs", gpu_archs() or ["sm_80"])
    # An extension is built for one Python, and against that Python's packages.
    given = json.dumps([source, file, others, name, keys, sys.executable if packages else ""], default=as_json)
    identity = hashlib.sha256(given.encode()).hexdigest()[:16]
    # PyTorch's operators are named for it, so two that differ must not have the same by chance.
    name = name or f"loaded_{identity[:8]}"
    folder = cache_folder() / identity
    if not folder.exists():
        forget_oldest()
        folder.mkdir(parents=True, exist_ok=True)
    (folder / "lock").touch()
    if source is not None:
        write_once(folder / "source.cu", source)

    patterns = [one for other in others for one in (other.get("files", []) if isinstance(other, dict) else [other])]
    found = [path for one in patterns for path in ([one] if os.path.exists(one) else glob.glob(one, recursive=True))]
    kind, own_name = choose_kind(keys, [str(file or folder / "source.cu"), *found], folders, folder / "kind")
    keys["sources"] = [glob.escape(str(file or "source.cu")), *others]
    if kind == "library":
        keys["kind"] = ["shared"]
    package = f"loaded_{identity[:8]}" if kind == "extension" else name
    manifest = {"package": {"name": package}, "dependencies": packages, kind: {own_name or name: keys}}
    write_once(folder / "cudapack.json", json.dumps(manifest, indent=1, default=as_json))
    return folder
