"""A checkout for each tool, and the ways to time it and to report the times."""

from __future__ import annotations

import importlib
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from workloads import Workload

JOBS = str(len(os.sched_getaffinity(0)))
TOOLS = ("cudapack", "ninja", "ccache", "sccache")


class Checkout:
    """One tool's copy of a workload. Checkouts with one `home` share that tool's cache."""

    def __init__(self, tool: str, workload: Workload, home: Path, name: str = "first") -> None:
        self.tool, self.workload, self.path = tool, workload, home / name
        self.env = os.environ | {
            "CUDAPACK_CACHE_DIR": f"{home}/cache",
            "CCACHE_DIR": f"{home}/cache",
            "CCACHE_BASEDIR": str(self.path),
            "CCACHE_NOHASHDIR": "1",
            "SCCACHE_DIR": f"{home}/cache",
            "SCCACHE_SERVER_UDS": f"{home}/socket",
        }
        self.env |= workload.environment()
        for file, text in workload.all_files().items():
            (self.path / file).parent.mkdir(parents=True, exist_ok=True)
            (self.path / file).write_text(text)
        self.command = [str(shutil.which("cudapack")), "build", "-j", JOBS]
        if tool != "cudapack":
            launcher = "" if tool == "ninja" else tool
            launchers = [f"-DCMAKE_{language}_COMPILER_LAUNCHER={launcher}" for language in ("CUDA", "CXX")]
            self.run("cmake", "-B", "build", "-G", "Ninja", *launchers)
            self.command = [real_ninja(), "-C", "build", "-j", JOBS]
        if tool == "sccache":
            self.run("sccache", "--start-server")

    def run(self, *command: str) -> float:
        start = time.perf_counter()
        result = subprocess.run(command, cwd=self.path, env=self.env, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if result.returncode != 0:
            sys.exit(f"{command} failed:\n{result.stdout}{result.stderr}")
        return seconds

    def build(self) -> float:
        return self.run(*self.command)

    def edit(self, mark: str, round_number: int, file: str = "") -> float:
        """Each edit differs from the last in its mark alone, and no cache has seen it."""
        path = self.path / (file or self.workload.edited)
        old, new = (f"{mark}{n or ''}" for n in (round_number, round_number + 1))
        path.write_text(path.read_text().replace(old, new, 1))
        return self.build()

    def touch_header(self) -> float:
        (self.path / "src/common.h").touch()
        time.sleep(1.1)  # ccache does not trust a header from this very second
        return self.build()

    def own_megabytes(self) -> float:
        """Builds, and returns the most that the tool's own process held, apart from its children."""
        peak = 0
        with subprocess.Popen([*self.command, "--quiet"], cwd=self.path, env=self.env) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text().split()
                peak = int(status[status.index("VmHWM:") + 1]) if "VmHWM:" in status else peak
                time.sleep(0.01)
        return peak / 1000


def megabytes_in_use() -> float:
    """By all processes, a compiler cache's server among them. A page that several of them share counts once."""
    sizes = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return sum(int(sizes.get(name, "0").split()[0]) for name in ("AnonPages", "Mapped")) / 1000


def with_peak_memory(work: Callable[[], float]) -> tuple[float, float]:
    """The work's result, and the most megabytes that it added."""
    samples = [megabytes_in_use()]
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.1):
            samples.append(megabytes_in_use())

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    result = work()
    done.set()
    sampler.join()
    return result, max(samples) - samples[0]


def real_ninja() -> str:
    """pip's `ninja` may be a Python script, whose start-up would count against it."""
    found = str(shutil.which("ninja"))
    if Path(found).read_bytes().startswith(b"#!"):
        return str(Path(importlib.import_module("ninja").BIN_DIR, "ninja"))
    return found


def median(count: int, measure: Callable[[int], float]) -> float:
    return statistics.median(measure(n) for n in range(count))


def row(case: str, workload: str, seconds: dict[str, float], against: tuple[str, ...]) -> None:
    peer = min((tool for tool in against if tool in seconds), key=seconds.__getitem__)
    times = " | ".join(f"{seconds[tool]:.3g}" if tool in seconds else "" for tool in TOOLS)
    print(f"| {case} | {workload} | {times} | {seconds['cudapack'] / seconds[peer]:.2f} x {peer} |", flush=True)


def heading() -> None:
    print(f"\n| Case | Workload | {' | '.join(TOOLS)} | Ratio |\n|---|---|{'---:|' * len(TOOLS)}---|")
