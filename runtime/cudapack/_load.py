"""Builds, and imports the result."""

from __future__ import annotations

import fcntl
import glob
import json
import os
import subprocess
import sys
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._program import environment, program
from ._scratch import absolute_paths, scratch_project
from .loaded import import_build


class BuildError(RuntimeError):
    """The code does not build. The message is the compiler's, with its file and line."""


def existing_path(path: str | os.PathLike[str]) -> Path:
    """A link to a source stays a link, since a compiler looks for headers beside the link."""
    os.stat(path)
    return Path(path).parent.resolve() / Path(path).name


def load(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
    *,
    source: str | None = None,
    name: str | None = None,
    target: str | None = None,
    profile: str | None = None,
    options: Mapping[str, object] | None = None,
    **settings: Any,
) -> Any:
    """Builds a string, source files, or a manifest or its folder, and imports the result. After an edit, call it again.

    For a string or files, `settings` are keys of the manifest, as in `defines={"N": 4}`, and `deps=["torch"]` names
    installed Python packages. For a manifest, `options` sets its options, and `target` chooses among its targets.
    """
    if isinstance(path, Sequence) and not isinstance(path, str):
        if not path:
            raise ValueError("the list of sources is empty")
        path, *others = map(existing_path, path)
        more = absolute_paths("sources", settings.get("sources", []))
        settings["sources"] = [*(glob.escape(str(file)) for file in others), *more]
    if (path is None) == (source is None):
        raise TypeError("give either a path, or source=")
    if isinstance(path, str) and ("\n" in path or "{" in path) and not os.path.exists(path):
        raise TypeError("this looks like code; write load(source=…)")
    given = None if path is None else existing_path(path)
    if given is not None and (given.is_dir() or given.suffix.lower() in (".toml", ".json")):
        if name or settings:
            raise TypeError(f"`{next(iter(settings), 'name')}` belongs in the manifest")
        manifest = given.resolve()
    else:
        manifest = scratch_project(given, source, name, settings)
    command = [program(), "emit", "python", "--quiet", f"--manifest={manifest}"]
    command += [f"--profile={profile}"] if profile else []
    command += [f"--set={key}={value}" for key, value in (options or {}).items()]
    command += ["--", target] if target else []
    # Held until the files are loaded, so that another process cannot put a build with other options in their place.
    # The system lets go of it if this one is killed.
    folder = os.open(manifest if manifest.is_dir() else manifest.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        result = subprocess.run(
            command, env=environment(), capture_output=True, encoding="utf-8", errors="replace", check=False
        )
        if result.returncode != 0:
            raise BuildError(result.stderr.rstrip() or f"cudapack ended with status {result.returncode}")
        sys.stderr.write(result.stderr)
        built = json.loads(result.stdout)
        modules = {
            key: import_build(key, [one["bindings"], *one["loads"]], uses_torch=one["uses_torch"])
            for key, one in built.items()
        }
    finally:
        fcntl.flock(folder, fcntl.LOCK_UN)  # a fork may have a copy of the descriptor
        os.close(folder)
    return next((modules[key] for key, one in built.items() if one["is_main"]), types.SimpleNamespace(**modules))
