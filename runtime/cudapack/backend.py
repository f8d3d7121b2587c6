"""The build backend, for `build-backend = "cudapack.backend"`."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Mapping
from typing import Optional

from ._mixed import write_package
from ._program import environment, program

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

Settings = Optional[Mapping[str, object]]
REPEATABLE_OPTIONS = ("--arch", "--set")


def _options(settings: Settings) -> list[str]:
    # `pip install -C NAME=VALUE`; given twice, it is a list. A name such as `--profile` is an option of cudapack's.
    options = []
    for name, given in (settings or {}).items():
        values = given if isinstance(given, list) else [given]
        for value in values if name in REPEATABLE_OPTIONS else values[-1:]:
            options.append((f"{name}={value}" if value else name) if name.startswith("--") else f"--set={name}={value}")
    return options


def _package(destination: str, settings: Settings, *arguments: str) -> str:
    return write_package(["package", *arguments, *_options(settings)], destination).name


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    command = [program(), "package", "wheel", "--requirements", *_options(config_settings)]
    result = subprocess.run(command, env=environment(), stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.returncode)
    return result.stdout.splitlines()


get_requires_for_build_editable = get_requires_for_build_sdist = get_requires_for_build_wheel


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    return _package(metadata_directory, config_settings, "wheel", "--metadata")


def prepare_metadata_for_build_editable(metadata_directory: str, config_settings: Settings = None) -> str:
    return _package(metadata_directory, config_settings, "wheel", "--editable", "--metadata")


def _promise(metadata_directory: str | None) -> list[str]:
    """An installer that has asked for the metadata relies on the wheel having the same."""
    return ["--as-promised"] if metadata_directory else []


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    return _package(wheel_directory, config_settings, "wheel", *_promise(metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return _package(wheel_directory, config_settings, "wheel", "--editable", *_promise(metadata_directory))


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    return _package(sdist_directory, config_settings, "sdist")
