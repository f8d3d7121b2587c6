"""Joins what cudapack built with a package's own code. Hatchling reads the metadata, picks the files and writes the archive."""

from __future__ import annotations

import copy
import glob
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ._program import environment, program

Table = dict[str, Any]


def table_at(table: Table, *keys: str) -> Table:
    for key in keys:
        table = table.setdefault(key, {})
    return table


def complete_metadata(config: Table, parts: Table) -> None:
    """What pyproject.toml leaves open comes from the manifest."""
    config.setdefault("project", {"dynamic": ["dependencies"]})
    project, hatch = table_at(config, "project"), table_at(config, "tool", "hatch")
    if not parts["has_metadata"]:
        project["name"] = parts["name"]
    for key, value in (("description", parts["description"]), ("license", {"text": parts["license"]})):
        is_open = key in project.get("dynamic", []) or not parts["has_metadata"]
        if is_open and parts[key]:
            project[key] = value
            project["dynamic"] = [other for other in project.get("dynamic", []) if other != key]
    if "version" in project or "version" in hatch:
        return
    init = Path(parts["root"], parts["folder"], "__init__.py")
    dynamic = [key for key in project.get("dynamic", []) if key != "version"]
    if not parts["has_version"] and init.is_file() and b"__version__" in init.read_bytes():
        project["dynamic"] = [*dynamic, "version"]
        hatch["version"] = {"path": str(init)}
    else:
        project |= {"dynamic": dynamic, "version": parts["version"]}


def add_label(config: Table, version: str, label: str) -> None:
    """A variant's name is its wheels' local version."""
    project = config["project"]
    project["version"] = f"{version}.{label}" if "+" in version else f"{version}+{label}"
    project["dynamic"] = [key for key in project.get("dynamic", []) if key != "version"]


def write_metadata(builder: Any, requirements: list[str], destination: str) -> Path:
    folder = Path(destination, f"{builder.artifact_project_id}.dist-info")
    folder.mkdir(parents=True, exist_ok=True)
    text = builder.config.core_metadata_constructor(builder.metadata, extra_dependencies=requirements)
    (folder / "METADATA").write_text(text, "utf-8")
    return folder


def select_files(config: Table, parts: Table) -> None:
    """Only the package goes in, unless pyproject.toml says otherwise: a project's folder may hold secrets."""
    build = table_at(config, "tool", "hatch", "build")
    wheel, sdist = table_at(build, "targets", "wheel"), table_at(build, "targets", "sdist")
    selecting = ("packages", "include", "only-include")
    if not any(key in table for key in selecting for table in (build, wheel)):
        nothing: Table = {"bypass-selection": True, "include": ["/.none"]}
        wheel |= {"packages": [parts["folder"]]} if parts["folder"] else nothing
    if not any(key in table for key in selecting for table in (build, sdist)):
        paths = [*wheel.get("packages", []), *wheel.get("only-include", []), "pyproject.toml"]
        if "include" in wheel and parts["folder"]:
            sdist["include"] = [*wheel["include"], *(f"/{path}" for path in paths)]
        else:
            sdist["only-include"] = paths
    if "dev-mode-dirs" not in build:
        parents = {os.path.dirname(path) or "." for path in wheel.get("packages", [parts["folder"]])}
        wheel.setdefault("dev-mode-dirs", sorted(parents))
    for table in (wheel, sdist):
        excluded = table["exclude"] if "exclude" in table else build.get("exclude", [])
        table["exclude"] = [*excluded, ".env", ".env.*"]
        # Hatchling reads only one .gitignore. Git knows them all, and an sdist has been through this already.
        is_chosen_by_user = table.get("ignore-vcs", build.get("ignore-vcs"))
        if not is_chosen_by_user and ("ignored" in parts or Path(parts["root"], "PKG-INFO").exists()):
            table["ignore-vcs"] = True
            table["exclude"] += ["/" + re.sub(r"([\\*?\[\] ])", r"\\\1", path) for path in parts.get("ignored", [])]


def finish(parts: Table, destination: str) -> Path:
    try:
        from hatchling.builders.sdist import SdistBuilder
        from hatchling.builders.wheel import WheelBuilder
        from hatchling.metadata.core import load_toml
    except ImportError:
        sys.exit(
            f"error: a package with Python code of its own needs hatchling\n  help: {sys.executable} -m pip install hatchling"
        )
    config = load_toml(os.path.join(parts["root"], "pyproject.toml"))
    complete_metadata(config, parts)
    select_files(config, parts)
    # Hatchling would take any file with such a name for a licence, whatever `exclude` says.
    table_at(config, "project").setdefault("license-files", [glob.escape(path) for path in parts["licences"]])
    if parts.get("hooks"):
        table_at(config, "project", "entry-points", "pyinstaller40").setdefault("hook-dirs", parts["hooks"])
    added = {source: place for place, source in parts["files"].items()}

    class Wheel(WheelBuilder):
        def get_default_tag(self) -> str:
            return str(parts["tag"])

        def get_default_build_data(self) -> Table:
            ours = {"pure_python": False, "dependencies": parts["requirements"], "force_include": added}
            return super().get_default_build_data() | ours

    class Sdist(SdistBuilder):
        def get_default_build_data(self) -> Table:
            data = super().get_default_build_data()
            return data | {"force_include": data["force_include"] | added}

    try:
        if parts["label"]:
            add_label(config, Wheel(parts["root"], config=copy.deepcopy(config)).metadata.version, parts["label"])
        builder = (Sdist if parts["kind"] == "sdist" else Wheel)(parts["root"], config=config)
        if parts["kind"] == "metadata":
            return write_metadata(builder, parts["requirements"], destination)
        return Path(
            next(builder.build(directory=destination, versions=["editable" if parts["editable"] else "standard"]))
        )
    except (ValueError, TypeError, OSError) as error:
        print(f"pyproject.toml: error: {error}", file=sys.stderr)
        sys.exit(2)


def write_package(arguments: list[str], destination: str | None) -> Path:
    """`arguments` are those of `cudapack package`. With no destination, it goes where that command's packages do."""
    with tempfile.TemporaryDirectory() as folder:
        command = [program(), *arguments, "--parts", folder]
        result = subprocess.run(command, env=environment(), stdout=subprocess.PIPE, check=False)
        if result.returncode != 0:
            sys.exit(result.returncode)
        if not result.stdout.startswith(b"{"):
            written = Path(os.fsdecode(result.stdout.rstrip(b"\n")))
            if written.is_dir():
                return Path(shutil.copytree(written, Path(destination or ".", written.name), dirs_exist_ok=True))
            return Path(shutil.copy(written, destination or "."))
        parts = json.loads(result.stdout)
        return finish(
            parts, destination or os.path.normpath(parts["dist"] + "/../.cudapack/editable" * parts["editable"])
        )


def main() -> None:
    written = write_package(sys.argv[1:], None)
    if "--for-release" not in sys.argv:
        print(written)
