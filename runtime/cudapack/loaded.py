"""The parent of the modules that `cudapack.load` returns.

Pickle sends a function as the name of its module. So each build has a name of its own, under which another process can
import it: a note in the cache's folder says where its files are.
"""

from __future__ import annotations

import collections
import contextlib
import filecmp
import hashlib
import importlib.util
import json
import os
import sys
import types
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path

from ._scratch import cache_folder, write_once

MOST_NOTES = 1000
OPERATOR_SYMBOLS = (b"_ZN5torch7LibraryC", b"_ZN3c1017RegisterOperators", b"aoti_torch_library_init_def")

__path__: list[str] = []
_builds_loaded: collections.Counter[str] = collections.Counter()
_with_operators: set[str] = set()
_last_build_of: dict[str, str] = {}
_first_libraries: dict[str, tuple[str, int]] = {}


def _module_name(target: str, files: list[str]) -> str:
    state = [(status.st_ino, status.st_size, status.st_mtime_ns) for status in map(os.stat, files)]
    return f"{__name__}.{target}_{hashlib.sha256(json.dumps([files, state]).encode()).hexdigest()[:12]}"


def _note_path(name: str) -> Path:
    return cache_folder() / "names" / name.rpartition(".")[2]


def _run_bindings(module: types.ModuleType, bindings: str) -> None:
    """From their text, never from a `.pyc`."""
    module.__file__ = bindings
    exec(compile(Path(bindings).read_bytes(), bindings, "exec"), vars(module))


def _defines_operators(file: str) -> bool:
    content = Path(file).read_bytes()
    return any(symbol in content for symbol in OPERATOR_SYMBOLS)


def _refuse_other_builds(libraries: list[str]) -> None:
    """The loader keeps one shared library of each name, and would silently give an extension the one that it has."""
    for path in libraries:
        inode = os.stat(path).st_ino
        first, first_inode = _first_libraries.setdefault(os.path.basename(path), (path, inode))
        if inode != first_inode and (first == path or not filecmp.cmp(first, path, shallow=False)):
            raise ImportError(
                f"{path} differs from the library of that name that this process has; start a new process"
            )


def _import_extension(name: str, file: str, uses_torch: bool) -> types.ModuleType:
    if uses_torch:
        importlib.import_module("torch")
    if uses_torch and _defines_operators(file):
        from ._trial import defines_operator_again  # few loads need it, and all should start quickly

        if file in _with_operators or (_with_operators and defines_operator_again(file)):
            raise ImportError(
                "this extension defines operators that PyTorch has from an earlier one; start a new process"
            )
        _with_operators.add(file)
    folder, file_name = os.path.split(file)
    # The loader knows a file by the name that it was given, so each build gets another spelling.
    spelling = f"{folder}/{'./' * _builds_loaded[file]}{file_name}"
    _builds_loaded[file] += 1
    # Python finds the module's first function by the last part of its name.
    loader = ExtensionFileLoader(f"{name}.{file_name.partition('.')[0]}", spelling)
    try:
        module = importlib.util.module_from_spec(ModuleSpec(loader.name, loader, origin=spelling))
        module.__file__ = file
        loader.exec_module(module)
    except ImportError as error:
        if "is already registered" not in str(error):
            raise
        raise ImportError(f"{error} Start a new process, or give the class `py::module_local()`") from None
    return module


def _leave_note(name: str, target: str, files: list[str]) -> None:
    note = _note_path(name)
    if note.exists():
        return
    note.parent.mkdir(parents=True, exist_ok=True)
    notes = list(note.parent.iterdir())
    if len(notes) > MOST_NOTES:
        with contextlib.suppress(FileNotFoundError):  # another process may be tidying too
            for old in sorted(notes, key=os.path.getmtime)[: MOST_NOTES // 2]:
                old.unlink()
    write_once(note, json.dumps({"target": target, "files": files}))


def import_build(target: str, files: list[str], *, uses_torch: bool) -> types.ModuleType:
    """`files` are an extension or the bindings, and what that loads. The module is the same for as long as those are."""
    name = _module_name(target, files)
    if name not in sys.modules and files[0].endswith(".so"):
        _refuse_other_builds(files[1:])
        sys.modules[name] = _import_extension(name, files[0], uses_torch)
    if name not in sys.modules:
        module = types.ModuleType(name)
        _run_bindings(module, files[0])
        _leave_note(name, target, files)
        sys.modules[name] = module
    elif _last_build_of.get(target) != name and not files[0].endswith(".so"):
        sys.modules[name]._functions.offer_to_torch()  # another build has taken its operators' names
    _last_build_of[target] = name
    return sys.modules[name]


class _Importer:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(f"{__name__}.") else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        name = module.__name__
        try:
            note = json.loads(_note_path(name).read_text("utf-8"))
            is_unchanged = _module_name(note["target"], note["files"]) == name
        except FileNotFoundError:
            is_unchanged = False
        if not is_unchanged:
            raise ImportError(f"{name} has been built again or removed since; call cudapack.load() in this process")
        _run_bindings(module, note["files"][0])


sys.meta_path.append(_Importer())
