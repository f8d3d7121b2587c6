"""The examples and the twins, built and run by the real cargo, pip and Julia."""

import json
import os
import re
import sys
import time

import pytest
from support import CUDAPACK, KERNEL, ROOT, TOOLKIT

pytestmark = pytest.mark.full

BUILD_SCRIPT = (ROOT / "examples/cargo/build.rs").read_text()


def crate(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


def test_cargo_example_reruns_when_it_must_and_only_then(project):
    project.copy_from("examples/cargo").edit("cudapack.toml", "sources", 'archs = ["sm_80"]\nsources')
    project.env["CARGO_TARGET_DIR"] = str(project.path.parent / "target")

    def reruns():
        result = project.run("cargo", "run", "-v")
        return bool(re.search(r"Running `.*build-script-build`", result.stderr)), result.stdout.splitlines()[0]

    before = set(project.path.rglob("*"))
    assert reruns() == (True, "threads per block: 256")
    assert set(project.path.rglob("*")) - before == {project / "Cargo.lock"}
    assert list(project.path.parent.glob("target/debug/build/*/out/cudapack/.cudapack/debug"))
    assert reruns()[0] is False
    project.write({"README.md": "x"}).edit("src/main.rs", "y: ", "y = ")
    assert reruns()[0] is False
    project.edit("cuda/saxpy.cuh", "256", "128")
    assert reruns() == (True, "threads per block: 128")
    assert project.write({"cuda/new.cu": ""}) and reruns()[0]
    assert project.write({"cudapack.toml": (project / "cudapack.toml").read_text() + "\n"}) and reruns()[0]
    project.wrap_compiler()
    assert reruns()[0]
    os.utime(project / "tools/g++", (time.time(), time.time()))
    assert reruns()[0]
    assert "no GPU: cudaError" in project.output("cargo", "run")


@pytest.mark.cuda12
def test_twins_link_into_one_rust_binary_and_load_into_one_python(project):
    project.copy_from("tests/projects/twins")
    for linker in ("bfd", "lld"):
        project.run("cargo", "rustc", "--release", "--", f"-Clink-arg=-fuse-ld={linker}")
        assert project.output("target/release/twins") == "calls 1 2 1\nsums -1 -1"
        assert ("LLD" in project.output("readelf", "-p", ".comment", "target/release/twins")) == (linker == "lld")
    libraries = sorted(map(str, project.path.glob("target/release/build/*/out/cudapack/lib/*.so")))
    code = f"import ctypes; a, b = (ctypes.CDLL(p, ctypes.RTLD_GLOBAL) for p in {libraries}); print(a.a_calls(), a.a_calls(), b.b_calls())"
    assert project.output(sys.executable, "-c", code) == "1 2 1"


def test_dependent_of_a_crate_that_needs_cublas_runs(project):
    files = {
        "Cargo.toml": crate("gemm-sys", 'links = "gemm"'),
        "build.rs": BUILD_SCRIPT,
        "src/lib.rs": 'include!(env!("GEMM_BINDINGS"));',
    }
    project.copy_from("tests/projects/gemm").write(files)
    main = 'fn main() { println!("{}", gemm_sys::blas_major().unwrap() >= 12); }'
    app = project.sibling("app").write(
        {"Cargo.toml": crate("app", '[dependencies]\ngemm-sys = { path = "../project" }'), "src/main.rs": main}
    )
    assert app.output("cargo", "run") == "true"


def test_cdylib_exports_the_c_symbols_by_the_documented_way(project):
    wrapper = re.search(r"```rust\n(#\[unsafe\(export_name.*?)```", (ROOT / "docs/guides/rust.md").read_text(), re.S)[1]
    library = 'mod cuda { include!(env!("DEMO_BINDINGS")); }\n' + wrapper
    project.write(
        {
            "Cargo.toml": crate("outer", '[lib]\ncrate-type = ["cdylib"]'),
            "build.rs": BUILD_SCRIPT,
            "src/lib.rs": library,
        }
    )
    project.library({"a.cpp": "int answer() { return 42; }"}, exports=[{"name": "inner_answer", "from": "answer"}]).run(
        "cargo", "build"
    )
    assert (
        project.output(sys.executable, "-c", "import ctypes; print(ctypes.CDLL('target/debug/libouter.so').answer())")
        == "42"
    )


@pytest.mark.parametrize("form", ["pipe", "fifo"])
@pytest.mark.parametrize("tokens", [0, 2])
def test_jobserver_bounds_the_jobs_and_gets_its_tokens_back(project, form, tokens):
    log = project / "log"
    project.library({f"{n}.c": f"int f{n}(void) {{ return 0; }}" for n in range(6)})
    project.wrap_compiler(
        f'[[ $* == *-MD* ]] && echo 1 >>"{log}" && sleep 0.3', f'[[ $* == *-MD* ]] && echo -1 >>"{log}"'
    )
    os.mkfifo(project / "fifo")
    fd = os.open(project / "fifo", os.O_RDWR | os.O_NONBLOCK)
    os.write(fd, b"ab"[:tokens])
    project.env["CARGO_MAKEFLAGS"] = "-j --jobserver-auth=" + (
        f"{fd},{fd}" if form == "pipe" else f"fifo:{project / 'fifo'}"
    )
    project.run(CUDAPACK, "emit", "cargo", "-j8", "--no-cache", pass_fds=[fd] * (form == "pipe"))
    steps = list(map(int, log.read_text().split()))
    assert max(sum(steps[:n]) for n in range(len(steps))) == tokens + 1
    os.write(fd, b"!")
    assert sorted(os.read(fd, 10)) == sorted(b"ab"[:tokens] + b"!")


def test_cargo_for_docs_or_another_machine(project):
    project.library({"k.cu": KERNEL}).env |= {"OUT_DIR": str(project / "o"), "HOST": "a", "TARGET": "b"}
    assert "does not run on `b`" in project.cudapack("emit", "cargo", status=2).stderr
    project.env["DOCS_RS"] = "1"
    assert "rustc-link" not in project.cudapack("emit", "cargo").stdout and not (project / "o").exists()


def test_setuptools_example(project):
    project.copy_from("examples/setuptools").edit("cudapack.toml", "sources", 'archs = ["sm_80"]\nsources')
    project.run(sys.executable, "-m", "pip", "install", "--no-build-isolation", "--target", "../site", ".")
    failed = project.run(sys.executable, "-c", "import squares; squares.sum(3)", cwd=project / "../site", status=1)
    assert "RuntimeError: cudaError" in failed.stderr
    snippet = project.cudapack("emit", "setuptools").stdout
    assert eval(snippet) == json.loads(snippet)


def test_julia_example(project):
    odd = project.sibling("it's é").copy_from("examples/julia")
    odd.edit("cudapack.toml", "sources", 'archs = ["sm_80"]\nsources')
    assert odd.output("julia", "main.jl").startswith("warp size: 32\nno GPU: cudaError")


@pytest.mark.parametrize("command", [(sys.executable, "-B", "main.py"), ("julia", "main.jl")])
def test_late_link_example_gets_as_far_as_the_driver(project, command):
    project.copy_from("examples/late-link").build("--arch", "sm_80")
    assert project.output(*command, next(TOOLKIT.glob("lib*/libnvrtc.so*"))).startswith("no GPU: cudaError")


def test_gpu_suite_is_staged_and_skips_without_a_gpu(project):
    project.run(sys.executable, ROOT / "tests/gpu/stage.py", CUDAPACK, "staged")
    report = project.run(sys.executable, "staged/test_gpu.py").stderr
    count = re.search(r"Ran (\d+) tests", report)[1]
    assert f"OK (skipped={count})" in report
    pytest.skip(f"{count} GPU tests were staged, and need a GPU")
