"""Times cudapack beside its peers, in one run, and prints the ratios as Markdown."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import calls
import large_library
import loading
import workloads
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
            self.run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}")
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


def builds(scratch: Path, rounds: int) -> None:
    heading()
    for workload in (workloads.small_files(), workloads.thrust_file(), workloads.kernel_module()):
        cases: dict[str, dict[str, float]] = {}
        # sccache fails on `nvcc -fatbin`: it looks for a module id that no stage has written.
        for tool in filter(shutil.which, TOOLS[:-1] if workload.is_module else TOOLS):
            for case, seconds in cases_of(
                tool, workload, scratch / f"{tool}-{workload.name.split()[-1]}", rounds
            ).items():
                cases.setdefault(case, {})[tool] = seconds
        for case, by_tool in cases.items():
            row(case, workload.name, by_tool, ("ninja",) if case == "Nothing to do" else TOOLS[1:])


def cases_of(tool: str, workload: Workload, home: Path, rounds: int) -> dict[str, float]:
    checkout = Checkout(tool, workload, home)
    cases = {"Cold": checkout.build()}
    if tool in ("cudapack", "ninja"):
        cases["Nothing to do"] = median(200, lambda _: checkout.build())
    if tool in ("cudapack", "ccache"):
        cases["Header touched"] = median(rounds, lambda _: checkout.touch_header())
        cases["Fresh checkout"] = median(rounds, lambda n: Checkout(tool, workload, home, f"fresh{n}").build())
    if workload.name == "Thrust":
        rounds = 1  # each takes half a minute
    if not workload.is_module:
        cases["Host edit"] = median(rounds, lambda n: checkout.edit(workloads.HOST_MARK, n))
    cases["Kernel edit"] = median(rounds, lambda n: checkout.edit(workloads.KERNEL_MARK, n))
    if tool == "sccache":
        checkout.run("sccache", "--stop-server")
    return cases


def megabytes(folder: Path) -> float:
    """A file with two names counts once."""
    return sum({path.stat().st_ino: path.stat().st_size for path in folder.rglob("*") if path.is_file()}.values()) / 1e6


def large(scratch: Path, rounds: int) -> None:
    """After any edit of the header Ninja compiles every file, so its cold build stands for those too."""
    heading()
    workload = large_library.large_library()
    ours, peer = (Checkout(tool, workload, scratch / f"large-{tool}") for tool in TOOLS[:2])
    everything = peer.build()

    def report(case: str, figure: float, theirs: float = everything) -> None:
        row(case, workload.name, {"cudapack": figure, "ninja": theirs}, ("ninja",))

    report("Cold", ours.build())
    report("Output folder, MB", megabytes(ours.path / "cudapack-out"), megabytes(peer.path / "build"))
    report(
        "Shared object, MB",
        *(
            path.stat().st_size / 1e6
            for path in (ours.path / "cudapack-out/lib/libwork.so", peer.path / "build/libwork.so")
        ),
    )
    edits = [[checkout.edit(workloads.KERNEL_MARK, n) for checkout in (ours, peer)] for n in range(2 * rounds + 1)]
    report("Small kernel edited", *map(statistics.median, zip(*edits, strict=True)))
    header = ours.path / large_library.HEADER
    header.write_text("// A comment.\n" + header.read_text())
    report("Comment added to the header", ours.build())
    report("Host function in the header edited", ours.edit(workloads.HOST_MARK, 0, large_library.HEADER))
    quick = Checkout("cudapack", workload, scratch / "large-dev")
    report("Cold, with --profile dev", quick.run(*quick.command, "--profile", "dev"))


def scale(scratch: Path, count: int) -> None:
    """For one architecture, since only the tools' own time matters here."""
    heading()
    workload = workloads.small_files(count, (90,))
    ours, peer = (Checkout(tool, workload, scratch / tool) for tool in TOOLS[:2])
    cold_megabytes = ours.own_megabytes()
    peer.build()
    idle = {c.tool: statistics.median(c.build() for _ in range(30)) for c in (ours, peer)}
    row("Nothing to do", workload.name, idle, ("ninja",))
    row("Host edit", workload.name, {c.tool: c.edit(workloads.HOST_MARK, 0) for c in (ours, peer)}, ("ninja",))
    (ours.path / workload.edited).write_text(workload.files[workload.edited])
    print(f"\ncudapack's own memory: {cold_megabytes:.0f} MB cold, {ours.own_megabytes():.0f} MB after an edit")
    for part in (count // 4, count // 2, count):
        smaller = Checkout("cudapack", workloads.small_files(part, (90,)), scratch / "cudapack", f"part{part}")
        smaller.build()

        def replan(_: int, checkout: Checkout = smaller) -> float:
            (checkout.path / "cudapack-out/.cudapack/release/last-build").unlink()
            return checkout.build()

        print(f"planning and checking {part} files: {median(5, replan) * 1000:.0f} ms")


def cores(scratch: Path, rounds: int) -> None:
    workload = workloads.thrust_file()
    ours = median(rounds, lambda n: Checkout("cudapack", workload, scratch / f"cores{n}").build())
    plain = Checkout("cudapack", workload, scratch / "nvcc")
    theirs = median(
        rounds, lambda _: plain.run("nvcc", "-t0", *workload.nvcc_flags(), "-Xcompiler=-fPIC", "-c", workload.edited)
    )
    print(
        f"\nOne Thrust file on {JOBS} cores: the whole library in {ours:.1f} s, nvcc -t0's object in {theirs:.1f} s: {ours / theirs:.2f} x"
    )


def types(scratch: Path, rounds: int) -> None:
    """What reading signatures adds to a cold build's processor time."""
    for workload in (workloads.small_files(4), workloads.thrust_file(), workloads.kernel_module()):
        checkout = Checkout("cudapack", workload, scratch / f"types-{workload.name.split()[-1]}")
        events = subprocess.check_output(
            [*checkout.command, "-q", "--no-cache", "--message-format", "json"], cwd=checkout.path, text=True
        )
        actions = [event for event in map(json.loads, events.splitlines()) if event["event"] == "action"]
        spent = sum(event["seconds"] for event in actions if event["verb"] in ("read types of", "export", "describe"))
        total = sum(event["seconds"] for event in actions)
        if not workload.is_module:
            spent += debug_information_cost(checkout, rounds) * sum(name.endswith(".cu") for name in workload.files)
        print(f"Types, {workload.name}: {spent:.2f} s of {total:.1f} s, or {spent / (total - spent):.1%} more")


def debug_information_cost(checkout: Checkout, rounds: int) -> float:
    """Repeats the build's own host compile of one file, with and without its -g."""
    script = subprocess.check_output(
        [*checkout.command, "--dry-run", "--stages"], cwd=checkout.path, text=True
    ).splitlines()
    last = next(index for index, line in enumerate(script) if " -c -x c++ " in line)
    checkout.run("sh", "-c", "\n".join([*script[:last], ")"]))
    return median(
        rounds, lambda _: checkout.run("sh", "-c", script[last]) - checkout.run("sh", "-c", script[last] + " -g0")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        default=["large", "builds", "types", "calls"],
        help="large, builds, types, calls, loading, cores, scale",
    )
    parser.add_argument("--rounds", type=int, default=3, help="of each case but the cold one; the median counts")
    parser.add_argument("--files", type=int, default=2000, help="for `scale`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        suites: dict[str, Callable[[], None]] = {
            "large": lambda: large(scratch, options.rounds),
            "builds": lambda: builds(scratch, options.rounds),
            "types": lambda: types(scratch, options.rounds),
            "calls": calls.main,
            "loading": lambda: loading.main(options.rounds),
            "cores": lambda: cores(scratch, options.rounds),
            "scale": lambda: scale(scratch, options.files),
        }
        for suite in options.suites:
            suites[suite]()


if __name__ == "__main__":
    main()
