"""Kills, crowds, full disks and damage: the result is right, or the error is clear, and nothing is lost."""

import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import CUDAPACK, KERNEL, LONG, manifest, processes_in

FILES = {"k.cu": KERNEL, "a.c": "int other(void) { return 1; }"}


def start(project, *arguments, **options):
    return subprocess.Popen(
        [CUDAPACK, "build", *arguments],
        cwd=project.path,
        env=project.env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **options,
    )


@pytest.mark.long
@pytest.mark.matrix
@pytest.mark.parametrize("sharers", [0, 10])
def test_build_after_a_kill_equals_a_clean_one(project, sharers):
    """With several files, some kills meet paused front ends and a header that is being precompiled."""
    rng = random.Random(sharers)
    more = {f"k{n}.cu": f"__global__ void k{n}() {{}}" for n in range(sharers)}
    project.own_cache().library(FILES | more, rdc=True, exports=["*"])
    clean = {}
    for value in ("42", "43"):
        began = time.monotonic()
        clean[value] = project.write({"k.cu": KERNEL.replace("42", value)}).clean_artifacts()
        duration = time.monotonic() - began
    kills = 0
    while kills < (100 if LONG else 6):
        value = "43" if "42" in (project / "k.cu").read_text() else "42"
        project.write({"k.cu": KERNEL.replace("42", value)})
        # With a warm cache the build is mostly linking and publishing, which would otherwise seldom be hit.
        cold = rng.random() < (0.8 if sharers else 0.4)
        if cold:
            project.cudapack("cache", "clean")
        if rng.random() < (0.8 if sharers else 0.3):
            project.cudapack("clean")
        build = start(project)
        time.sleep(rng.uniform(0, duration if cold else duration / 6))
        build.kill()
        for pid in processes_in(project) if rng.random() < 0.5 else []:
            subprocess.run(["kill", "-9", str(pid)], stderr=subprocess.DEVNULL, check=False)
        kills += build.wait() != 0
        project.build()
        assert project.artifacts() == clean[value]
        assert processes_in(project) == [] and not list(project.out.glob(".cudapack/*/shared"))


def test_interrupt_ends_every_child_and_returns_every_token(project):
    project.library({f"{n}.c": f"int f{n}(void) {{ return 0; }}" for n in range(4)})
    project.wrap_compiler("[[ $* == *-MD* ]] && echo >>started && (trap '' TERM; sleep 100)")
    reader, writer = os.pipe()
    os.write(writer, b"ab")
    project.env["MAKEFLAGS"] = f"--jobserver-auth={reader},{writer}"
    build = start(
        project,
        "-j4",
        "--no-cache",
        pass_fds=[reader, writer],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (project / "started").exists() or len((project / "started").read_text()) < 3:
        assert build.poll() is None
        time.sleep(0.02)
    build.send_signal(signal.SIGINT)
    assert build.wait(30) == -signal.SIGINT
    assert sorted(os.read(reader, 10)) == sorted(b"ab")
    time.sleep(0.1)
    assert processes_in(project) == []


def test_eight_builds_at_once(project):
    project.own_cache().library(FILES, exports=["*"])
    projects = [project] * 4 + [project.checkout(f"other{n}") for n in range(4)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda each: each.build(), projects))
    clean = project.clean_artifacts()
    assert all(each.artifacts() == clean for each in projects)


def with_mounts(project, script):
    """Runs shell code that may mount file systems, which only it sees."""
    return project.run("unshare", "--map-root-user", "--mount", "sh", "-ec", script)


def test_full_disk(project):
    project.library(FILES, exports=["*"]).write({"small/x": ""})
    script = """
        for size in 16k 1m 4m; do
            mount -t tmpfs -o size=$size none small
            cudapack build -q --out-dir small/out 2>error && exit 1
            grep -q "disk is full\\|free some space" error || { cat error; exit 1; }
            mount -o remount,size=100m small
            cudapack build -q --out-dir small/out
            cp -r small/out out-$size
            umount small
        done
        mount -t tmpfs -o size=4k none small
        CUDAPACK_CACHE_DIR=small cudapack build -q"""
    assert "going on without adding to the cache" in with_mounts(project, script).stderr
    assert project.artifacts(project / "out-1m") == project.artifacts(project / "out-4m") == project.artifacts()


def test_read_only_cache_and_sources(project):
    project.own_cache().library(FILES, exports=["*"]).build()
    good = project.artifacts()
    project.cudapack("clean")
    script = """
        for folder in "$PWD" "$CUDAPACK_CACHE_DIR"; do mount --bind -o ro "$folder" "$folder"; done
        cd "$PWD"
        cudapack build -q && exit 1
        cudapack build -q --out-dir ../out
        cudapack build -q --out-dir ../other --arch sm_90"""
    log = with_mounts(project, script).stderr
    assert "Read-only file system\n  help: make it writable, or send the output elsewhere with --out-dir" in log
    assert log.count("going on without adding to the cache") == 1
    assert project.artifacts(project / "../out") == good


def test_damaged_cache_is_a_miss(project):
    project.own_cache().library(FILES, exports=["*"]).build()
    good = project.artifacts()
    rng = random.Random(0)
    for path in sorted((project / "../project-cache").glob("entries/??/*")):
        data = bytearray(path.read_bytes())
        data[rng.randrange(len(data))] ^= 1
        path.write_bytes(data[: rng.choice([0, len(data) // 2, len(data)])])
    project.cudapack("clean")
    assert "cicc" in project.build()
    assert project.artifacts() == good


def test_failed_build_leaves_the_last_good_artifacts(project):
    tables = {"library_demo": {"sources": ["a.c"]}, "library_second": {"sources": ["b.c"]}}
    project.write(
        {"a.c": "int a(void) { return 1; }", "b.c": "int b(void) { return 1; }", "cudapack.toml": manifest(**tables)}
    ).build()
    good = project.artifacts()
    project.write(
        {"a.c": "int changed(void) { return 2; }", "b.c": "int gone(void); int b(void) { return gone(); }"}
    ).error()
    assert project.artifacts() == good


def test_rebuild_does_not_disturb_a_process_that_has_the_library(project):
    project.library({"a.c": "int answer(void) { return 1; }"}).build()
    code = """
        import pathlib, subprocess
        pathlib.Path("a.c").write_text("const char more[99999] = {1}; int answer(void) { return 2; }")
        subprocess.run(["cudapack", "build", "-q"], check=True)
        print(demo.answer())"""
    assert (project.python(code), project.value()) == ("1", "2")


def test_only_our_own_files_are_replaced_or_removed(project):
    project.library({"a.c": "int answer(void) { return 1; }"}).write({"include/demo.h": "mine", "lib/notes": "mine"})
    assert "include/demo.h: error: cudapack did not write this file" in project.error("--out-dir", ".")
    (project / "include/demo.h").rename(project / "include/mine.h")
    project.cudapack("clean", "--out-dir", ".")
    before = sorted(project.path.rglob("*"))
    project.cudapack("package", "crate", "--out-dir", ".")
    assert (project / "lib/libdemo.a").exists() and not (project / ".gitignore").exists()
    project.cudapack("clean", "--out-dir", ".")
    assert sorted(project.path.rglob("*")) == before
    project.build()
    project.cudapack("clean")
    assert not project.out.exists()


def test_killed_compiler_is_tried_alone_then_explained(project):
    project.library({"a.c": "int answer(void) { return 42; }"}).wrap_compiler(
        "[[ $* == *-MD* ]] && mkdir once 2>/dev/null && kill -9 $$"
    )
    assert "running it again by itself" in project.cudapack("build", "-j2", "--no-cache").stderr
    assert "memory ran out" in project.wrap_compiler("[[ $* == *-MD* ]] && kill -9 $$").error()


@pytest.mark.matrix
def test_same_bytes_across_folders_times_jobs_and_caches(project):
    source = "static __device__ int s;\nnamespace { __global__ void k() { s = 1; } }\nconst char* built() { k<<<1, 1>>>(); return __FILE__; }"
    tables = {
        "library_dev": {"kind": ["device"], "sources": ["d.cu"]},
        "library_demo": {"sources": ["a.cu"], "deps": ["dev"]},
        "module_m": {"sources": ["a.cu"]},
    }
    project.own_cache().write({"a.cu": source, "d.cu": "static __device__ int t;", "cudapack.toml": manifest(**tables)})
    results = []
    for each, options in (
        (project, ["-j1"]),
        (project.checkout("a much longer name"), ["-j4", "--no-cache"]),
        (project.checkout("warm"), []),
    ):
        each.env["TZ"] = f"UTC-{len(results)}"
        for kind in ("wheel", "sdist", "crate", "julia", "tar"):
            each.cudapack("package", kind, *options)
        results.append(each.artifacts())
    assert len(results[0]) > 30 and results[0] == results[1] == results[2]


@pytest.mark.long
def test_thousands_of_sources_fit_every_command_line(project):
    # The long form compiles them all. Otherwise it is enough that no command grows with their number.
    count = 5000
    project.library(
        {
            f"src/a_rather_long_file_name_{n}.ptx": f".version 7.0\n.target sm_80\n.address_size 64\n.visible .func f{n}() {{ ret; }}"
            for n in range(count)
        }
        | {"k.cu": KERNEL},
        sources=["k.cu", "src/*"],
    )
    script = project.cudapack("build", "--dry-run").stdout
    assert max(len(line) for line in script.splitlines() if line.startswith("/")) < 2000
    if LONG:
        assert project.value() == "42"


def test_files_that_the_user_added_or_changed_survive(project):
    project.library({"a.c": "int answer(void) { return 1; }"}).build()
    project.write(
        {"cudapack-out/include/other.h": "mine", "cudapack.toml": manifest(library_other={"sources": ["a.c"]})}
    )
    assert "will not replace it" in project.error()
    project.build("--out-dir", ".")
    project.write({"include/other.h": "mine"})
    assert "will not replace it" in project.error("--out-dir", ".")
    project.cudapack("clean", "--out-dir", ".")
    project.cudapack("clean")
    assert (project / "include/other.h").read_text() == (project.out / "include/other.h").read_text() == "mine"
