"""Times each feature but the build itself, on a small and a large library, beside the nearest thing that does its job."""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import workloads
from measuring import Checkout, median
from workloads import Workload

# The case, the peer's name, and the seconds that cudapack and the peer took.
Row = tuple[str, str, float, float]

PEER_PROJECT = """[build-system]
requires = ["scikit-build-core"]
build-backend = "scikit_build_core.build"
[project]
name = "work"
version = "0.1.0"
[tool.scikit-build]
build-dir = "build-for-pip"
"""
PEER_BINDINGS = """import ctypes
class Shape(ctypes.Structure):
    _fields_ = [("rows", ctypes.c_int), ("columns", ctypes.c_int)]
library = ctypes.CDLL("build/libwork.so")
for name, numbers in {functions!r}:
    function = getattr(library, name)
    function.argtypes, function.restype = [ctypes.c_void_p, Shape, *(getattr(ctypes, "c_" + n) for n in numbers)], ctypes.c_float
"""


class Comparison:
    def __init__(self, workload: Workload, home: Path, rounds: int) -> None:
        self.ours, self.peer = (Checkout(tool, workload, home / tool) for tool in ("cudapack", "ninja"))
        self.home, self.rounds = home, rounds

    def again(self, checkout: Checkout, *command: str) -> float:
        """The time of a command that has run before."""
        checkout.run(*command)
        return median(self.rounds, lambda _: checkout.run(*command))

    def building(self) -> Iterator[Row]:
        theirs = self.peer.build()
        yield "Cold build", "Ninja", self.ours.build(), theirs
        yield "Cold build, dev profile", "Ninja", self.ours.run(*self.ours.command, "--profile=dev"), theirs
        self.ours.build()

    def reading(self) -> Iterator[Row]:
        library = "cudapack-out/lib/libwork.so"
        theirs = self.again(self.ours, "cuobjdump", "-res-usage", library)
        yield "inspect", "cuobjdump", self.again(self.ours, "cudapack", "inspect", library), theirs

        found = re.findall(r"(get_\w+).* (\w+) a, (\w+) b, (\w+) c", "".join(self.ours.workload.files.values()))
        functions = [(name, tuple(numbers)) for name, *numbers in found]
        (self.peer.path / "work.py").write_text(PEER_BINDINGS.format(functions=functions))
        ours = self.again(
            self.ours, sys.executable, "-c", "import sys; sys.path[0] = 'cudapack-out/bindings'; import work"
        )
        yield (
            "Python, importing the bindings",
            "ctypes",
            ours,
            self.again(self.peer, sys.executable, "-c", "import work"),
        )

    def importing(self) -> Iterator[Row]:
        theirs = self.again(self.peer, "cmake", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")

        def take_over(_: int) -> float:
            (self.peer.path / "cudapack.toml").unlink()
            return self.peer.run("cudapack", "init", "--from", "build/compile_commands.json")

        yield "init --from", "CMake's configure step", median(self.rounds, take_over), theirs

    def installing(self) -> Iterator[Row]:
        self.ours.run("cudapack", "init", "--for", "python")
        self.ours.env["PYTHONPATH"] = subprocess.check_output(["cudapack", "python-path"], text=True).strip()
        (self.peer.path / "pyproject.toml").write_text(PEER_PROJECT)
        with (self.peer.path / "CMakeLists.txt").open("a") as lists:
            lists.write("install(TARGETS work DESTINATION work)\n")
        ours = self.again(self.ours, "cudapack", "package", "wheel")
        wheel = [sys.executable, "-c", "import scikit_build_core.build as b; b.build_wheel('dist')"]
        yield "package wheel, nothing to compile", "scikit-build-core", ours, self.again(self.peer, *wheel)
        pip = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-build-isolation",
            "--no-deps",
            "-U",
            f"--target={self.home}/site",
        ]
        for case, what in (("pip install", ["."]), ("pip install -e", ["-e", "."])):
            ours, theirs = (self.again(checkout, *pip, *what) for checkout in (self.ours, self.peer))
            yield f"{case}, nothing to compile", "scikit-build-core", ours, theirs

    def cargo(self) -> Iterator[Row]:
        self.ours.run("cudapack", "init", "--for", "cargo")
        self.peer.run("cargo", "init", "--lib", "--name=work", "--vcs=none")
        ours, theirs = (self.again(checkout, "cargo", "build", "--offline") for checkout in (self.ours, self.peer))
        yield "cargo build, nothing to do", "an empty crate", ours, theirs


def main(scratch: Path, rounds: int) -> None:
    print("\n| Case | Workload | cudapack | Peer | Its time | Ratio |\n|---|---|---:|---|---:|---:|")
    for workload in (workloads.many_exports(2, 5), workloads.many_exports(10, 500)):
        comparison = Comparison(workload, scratch / f"features-{len(workload.files)}", rounds)
        for part in (
            comparison.building,
            comparison.reading,
            comparison.importing,
            comparison.installing,
            comparison.cargo,
        ):
            for case, peer, ours, theirs in part():
                print(
                    f"| {case} | {workload.name} | {ours:.3g} | {peer} | {theirs:.3g} | {ours / theirs:.2f} |",
                    flush=True,
                )
