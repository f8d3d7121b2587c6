"""Times cudapack beside its peers, in one run, and prints the ratios as Markdown."""

from __future__ import annotations

import argparse
import functools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import calls
import features
import large_library
import loading
import torch_extension
import workloads
from measuring import JOBS, TOOLS, Checkout, heading, median, row, with_peak_memory
from workloads import Workload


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
    if tool == "cudapack":
        cases["Cold, dev profile"] = Checkout(tool, workload, home / "dev").run(*checkout.command, "--profile=dev")
    if tool == "ninja":
        cases["Cold, dev profile"] = cases["Cold"]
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


def cold_and_edited(workload: Workload, edit: str, scratch: Path, rounds: int) -> None:
    """A cold build and its memory, and then an edit of device code, beside Ninja alone and with sccache."""
    heading()
    cases: dict[str, dict[str, float]] = {"Cold": {}, "Cold, peak MB": {}, edit: {}}
    for tool in filter(shutil.which, ("cudapack", "ninja", "sccache")):
        checkout = Checkout(tool, workload, scratch / f"{tool}-{workload.name.replace(' ', '-')}")
        cases["Cold"][tool], cases["Cold, peak MB"][tool] = with_peak_memory(checkout.build)
        cases[edit][tool] = median(rounds, functools.partial(checkout.edit, workloads.KERNEL_MARK))
        if tool == "sccache":
            checkout.run("sccache", "--stop-server")
        # The table comes only after minutes, and an interrupted run should not lose everything.
        print(tool, {case: round(by_tool[tool], 2) for case, by_tool in cases.items()}, file=sys.stderr)
    for case, by_tool in cases.items():
        row(case, workload.name, by_tool, ("ninja",))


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
        default=["torch", "small", "large", "builds", "types", "calls"],
        help="torch, small, header, large, builds, types, features, calls, loading, cores, scale",
    )
    parser.add_argument("--rounds", type=int, default=3, help="of each case but the cold one; the median counts")
    parser.add_argument("--files", type=int, default=2000, help="for `scale`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        suites: dict[str, Callable[[], None]] = {
            "torch": lambda: cold_and_edited(torch_extension.torch_extension(), "Kernel edit", scratch, options.rounds),
            "small": lambda: cold_and_edited(large_library.small_operations(), "Kernel edit", scratch, options.rounds),
            "header": lambda: cold_and_edited(
                large_library.shared_device_header(), "Header edit", scratch, options.rounds
            ),
            "large": lambda: large(scratch, options.rounds),
            "builds": lambda: builds(scratch, options.rounds),
            "types": lambda: types(scratch, options.rounds),
            "features": lambda: features.main(scratch, options.rounds),
            "calls": calls.main,
            "loading": lambda: loading.main(options.rounds),
            "cores": lambda: cores(scratch, options.rounds),
            "scale": lambda: scale(scratch, options.files),
        }
        for suite in options.suites:
            suites[suite]()


if __name__ == "__main__":
    main()
