"""The stage cache: what it saves, and that it changes nothing."""

import json
import re

import pytest
from support import KERNEL, NVCC, machine_code

VARIED = """
#include <cuda_fp16.h>
static __device__ int bias = 3;
namespace { __global__ void hidden(float* x) { *x = sinf(*x) + erff(*x) + bias; } }
template <class F> __global__ void each(F f, double* x) { x[threadIdx.x] = f(x[threadIdx.x]); }
__global__ void mixed(__half2* h, int* n, double* d) {
    *h = __hfma2(*h, *h, *h);
    *d = pow(*d, 1.7) + fmax(*d, 2.0) + tgamma(*d) + fmaxf(fabsf(*d), tanhf(*n)) + rsqrt(*d);
    atomicAdd(d, __shfl_xor_sync(~0u, *d, 1) + __reduce_add_sync(~0u, *n));
}
void run(float* x, double* y) { mixed<<<1, 1>>>(0, 0, y); hidden<<<1, 1>>>(x); each<<<1, 1>>>([] __device__(double v) { return v * 2; }, y); }
"""
BRANCHING = """
__global__ void branch(int* x) {
#if __CUDA_ARCH__ == 860
    *x *= 86;
#elif defined(__CUDA_ARCH__)
    *x += 7;
#endif
}
void run_branch(int* x) { branch<<<1, 1>>>(x); }
"""


@pytest.mark.matrix
@pytest.mark.parametrize("mode", ["whole", "rdc", "lto", "debug", "lineinfo"])
@pytest.mark.full
def test_staged_and_plain_builds_hold_the_same_machine_code(project, mode):
    archs = ["sm_80", "sm_86", "sm_89", "sm_90"] if mode in ("whole", "rdc") else ["sm_80", "sm_86"]
    flags = ["--extended-lambda", *["-lineinfo"] * (mode == "lineinfo")]
    project.library(
        {"a.cu": VARIED, "b.cu": BRANCHING},
        archs=archs,
        rdc=mode in ("rdc", "lto"),
        lto=mode == "lto",
        nvcc_flags=flags,
    )
    options = ["--no-cache", "--profile", "debug" if mode == "debug" else "release"]
    assert "cicc" in project.build(*options)
    staged = machine_code(project)
    assert "cicc" not in project.build("--plain-nvcc", *options)
    assert sorted(staged) == archs and len(staged["sm_80"]) >= 4
    assert staged == machine_code(project)


@pytest.mark.cuda12
def test_only_the_stages_that_an_edit_reaches_run(project):
    project.own_cache().library(
        {"k.cu": KERNEL + "int unused() { int x; return 0; }", "b.cu": BRANCHING},
        archs=["sm_80", "sm_86", "sm_89"],
        rdc=True,
    )
    cold = project.build()
    assert (cold.count("cicc"), cold.count("retarget"), cold.count("ptxas")) == (3, 3, 6)

    project.edit("k.cu", "return 42", "return 43")
    assert not {"ptxas", "nvlink", "device-link", "fatbinary"} & set(project.build())
    project.edit("k.cu", "*x = 1", "*x = 2")
    assert {"ptxas", "nvlink"} < set(project.build())
    project.edit("k.cu", "return 43; }", "return 43; }  // a comment")
    assert not {"cicc", "cudafe++", "host-compile", "link"} & set(project.build())

    elsewhere = project.checkout("elsewhere")
    result = elsewhere.cudapack("build", "--out-dir", "../other", "-v")
    assert NVCC not in result.stderr and 'variable "x" was declared but never referenced' in result.stderr
    assert elsewhere.artifacts(elsewhere / "../other") == project.artifacts()


def test_environment_is_part_of_the_key(project):
    project.library(
        {"k.cu": "#include <n.h>\nint answer() { return N + EXTRA; }", "1/n.h": "#define N 1", "2/n.h": "#define N 2"}
    )
    for folder, variable, extra in (
        ("1", "NVCC_APPEND_FLAGS", 10),
        ("2", "NVCC_APPEND_FLAGS", 10),
        ("2", "NVCC_PREPEND_FLAGS", 20),
    ):
        project.env |= {"CPATH": folder, "NVCC_APPEND_FLAGS": "", variable: f"-DEXTRA={extra}"}
        assert project.value() == str(int(folder) + extra)


def test_unknown_stage_means_one_plain_call(project):
    project.write(
        {"bin/nvcc": f'#!/bin/sh\n"{NVCC}" "$@" || exit\ncase "$*" in *--keep-dir*) echo \'#$ newtool x\' >&2;; esac\n'}
    )
    project.library({"k.cu": KERNEL}).env["CUDAPACK_NVCC"] = str(project / "bin/nvcc")
    assert "is one nvcc call: not recognised: #$ newtool x" in project.cudapack("build", "--explain").stderr
    assert project.python("print(demo.answer())") == "42"


def test_explain_timings_and_cache_commands(project):
    project.own_cache().library({"k.cu": '#include "k.h"\n' + KERNEL, "k.h": ""}).build()
    log = project.write({"k.h": "int more;"}).cudapack("build", "--explain", "--timings").stderr
    assert "compile k.cu (demo): k.h changed" in log and re.search(
        r"slowest files:\n( .*\n)* +[\d.]+ s  compile k.cu", log
    )
    events = json.loads((project.out / ".cudapack/timings.json").read_text())["traceEvents"]
    assert "cicc" in {event["cat"] for event in events} and all(
        event["ph"] == "X" and event["dur"] > 0 for event in events
    )
    project.library({}, sources=["k.cu"], defines={"A": 1})
    assert "compile k.cu (demo): the command changed" in project.cudapack("build", "--explain").stderr

    def entries():
        return int(re.search(r"entries +(\d+)", project.cudapack("cache", "stats").stdout)[1])

    def size():
        return sum(path.stat().st_size for path in (project / "../project-cache").glob("entries/??/*"))

    limit = size()
    project.write({"k.h": "int other;"}).env["CUDAPACK_CACHE_SIZE"] = str(limit)
    assert "cicc" in project.build()
    assert entries() > 0 and size() <= limit
    project.write({"../project-cache/notes.txt": "mine", "../project-cache/entries/ab/notes.txt": "mine"}).cudapack(
        "cache", "clean"
    )
    assert entries() == 0 and len(list((project / "../project-cache").rglob("notes.txt"))) == 2


def test_failed_compile_leaves_nothing_in_the_temporary_folder(project, tmp_path):
    project.env["TMPDIR"] = str(tmp_path / "temporary")
    (tmp_path / "temporary").mkdir()
    assert "is undefined" in project.library({"k.cu": "__global__ void k(int* x) { *x = y; }"}).error()
    assert not list((tmp_path / "temporary").iterdir())
