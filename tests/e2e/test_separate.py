"""When `rdc = "auto"` and `lto = "auto"` switch on."""

import pytest
from support import KERNEL

pytestmark = pytest.mark.matrix


def pair(header, use):
    kernel = '#include "c.cuh"\n__global__ void k%s(int* x) { %s; }\nvoid %s() { k%s<<<1, 1>>>(nullptr); }'
    return {"c.cuh": header} | {f"{name}.cu": kernel % (name, use, name, name) for name in "ab"}


@pytest.mark.parametrize(
    ("header", "use", "rdc"),
    [
        ("__device__ inline int& count() { static int n; return n; }", "++count()", True),
        ("template <class T> __device__ T count;", "++count<int>", True),
        ("template <class T> __constant__ T scale;", "*x = scale<int>", True),
        ("inline __device__ int count;", "++count", True),
        ("static __device__ int& count() { static int n; return n; }", "++count()", False),
        (
            "namespace { template <class T> __device__ T count; }\nnamespace n { __device__ int own; }",
            "count<int> += ++n::own",
            False,
        ),
        ("__device__ inline int* tile() { __shared__ int t[2]; return t; }", "*x = ++tile()[*x]", False),
    ],
)
def test_state_that_the_language_makes_one_is_one(project, header, use, rdc):
    project.library(pair(header, use)).build()
    assert project.described()["rdc"] == rdc
    assert project.build() == []


def test_state_in_ptx_alone(project):
    project.library(pair("template <class T> __device__ T count;", "++count<int>"), archs=["compute_80"]).build()
    assert project.described()["rdc"]


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        (
            "__device__ int f() { return 1; }",
            "__device__ int f();\n__device__ int (*table[])() = {f};\n__global__ void k(int* x) { *x = table[*x](); }",
        ),
        (
            "struct S { __device__ virtual int f(); };\n__device__ int S::f() { return 1; }",
            "struct S { __device__ virtual int f(); };\n__global__ void k(int* x) { *(S**)x = new S; }",
        ),
    ],
)
def test_address_of_another_files_function(project, definition, use):
    files = {"a.cu": definition, "b.cu": use + "\nvoid launch() { k<<<1, 1>>>(nullptr); }"}
    project.library(files).build()
    assert project.described()["rdc"]
    assert 'set rdc = "auto"' in project.library(files, rdc=False).error()


CALL = {
    "a.cu": "__device__ int twice(int x) { return 2 * x; }",
    "b.cu": "__device__ int twice(int);\n__global__ void k(int* x) { *x = twice(*x); }\nvoid launch() { k<<<1, 1>>>(nullptr); }",
}


@pytest.mark.parametrize(
    ("keys", "options", "lto"),
    [
        ({}, [], True),
        ({"lto": "auto"}, [], True),
        ({"lto": False}, [], False),
        ({"rdc": True}, [], False),
        ({"late_link": True}, [], False),
        ({"nvcc_flags": ["-G"]}, [], False),
        ({}, ["--profile", "debug"], False),
    ],
)
@pytest.mark.full
def test_lto_is_on_where_cudapack_chose_separate_compilation(project, keys, options, lto):
    project.library(CALL, **keys).build(*options)
    assert project.described()["lto"] == lto
    assert ("CALL" in project.output("cuobjdump", "-sass", project.out / "lib/libdemo.so")) != lto


def test_whole_programs_need_no_lto_and_one_that_fails_is_dropped(project):
    project.library({"k.cu": KERNEL}).build()
    assert (project.described()["rdc"], project.described()["lto"]) == (False, False)
    # Only link-time optimisation reads this option, and fails on it.
    flags = ["-Xnvlink=--Xnvvm=-no-such-option"]
    project.library(CALL, nvcc_flags=flags).build()
    assert (project.described()["rdc"], project.described()["lto"]) == (True, False)
    assert "could not device-link" in project.library(CALL, nvcc_flags=flags, lto=True).error()
