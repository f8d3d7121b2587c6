import shutil

import pytest
from support import KERNEL, NVCC, TOOLKIT, manifest

MAIN = '#include <stdio.h>\n#include "demo.h"\nint main(void) { printf("%d", answer()); }'


def needs(project):
    return [library["name"] for library in project.described()["link"]["libraries"]]


@pytest.mark.cuda12
@pytest.mark.parametrize("cudart", ["static", "shared"])
def test_plain_c_links_a_pie_in_the_order_given(project, cudart):
    source = "#include <string>\nstatic std::string& text() { static std::string s(42, 'x'); return s; }\n"
    project.library({"k.cu": source + KERNEL.replace("42", "text().size()")}, cudart=cudart)
    assert project.link_c(MAIN, "-pie", "-fuse-ld=bfd", "-Wl,--as-needed") == "42"
    report = project.inspect("consumer/main")
    assert any("libcudart" in name for name in report["needed"]) == (cudart == "shared")
    assert all(folder.startswith(str(TOOLKIT)) for folder in report["run_path"])


def test_toolkit_libraries_are_inferred_with_what_they_need(project):
    source = """
        #include <cublas_v2.h>
        #include <cufft.h>
        #include <curand.h>
        #include <cusparse.h>
        int answer() {
            int v = 0;
            return 42 + cublasGetProperty(MAJOR_VERSION, &v) + cufftGetVersion(&v) + curandGetVersion(&v) + cusparseGetProperty(MAJOR_VERSION, &v);
        }"""
    assert project.library({"a.cpp": source}).link_c(MAIN, "-fuse-ld=bfd") == "42"
    order = needs(project)
    assert {"cufft", "curand"} < set(order)
    assert order.index("cublas") < order.index("cublasLt") < order.index("stdc++")
    assert order.index("cusparse") < order.index("nvJitLink")
    assert project.python("print(demo.answer())") == "42"


def test_driver_stub_stays_out_of_every_run_path(project):
    # pip's toolkit has no stub, so the test brings one.
    project.write({"stubs/cuda.c": "int cuInit(unsigned flags) { return 34; }"})
    project.run("gcc", "-shared", "-Wl,-soname,libcuda.so.1", "stubs/cuda.c", "-o", "stubs/libcuda.so")
    project.library({"a.cpp": "#include <cuda.h>\nint answer() { return cuInit(0); }"}, link_dirs=["stubs"]).build()
    report = project.inspect(project.out / "lib/libdemo.so")
    assert "libcuda.so.1" in report["needed"] and report["run_path"] == []
    for snippet in ("flags", "cargo"):
        printed = project.cudapack("emit", snippet).stdout
        assert "stubs" in printed and "rpath" not in printed
    wheel = project.cudapack("package", "wheel").stdout.strip()
    assert "libcuda" not in project.output("python3", "-m", "zipfile", "-l", wheel)


def test_static_cublas_brings_what_it_needs_inside(project):
    # The real archives are gigabytes; these have their names and their order of need.
    chain = {
        "cublas_static": "int lt(void); int blas(void) { return lt(); }",
        "cublasLt_static": "int os(void); int lt(void) { return os(); }",
        "culibos": "int os(void) { return 42; }",
    }
    for name, source in chain.items():
        project.write({f"vendor/{name}.c": source}).run(
            "sh", "-c", f"cd vendor && gcc -fPIC -c {name}.c && ar rcs lib{name}.a {name}.o"
        )
    project.library(
        {"a.c": "int blas(void);\nint answer(void) { return blas(); }"}, links=["cublas_static"], link_dirs=["vendor"]
    )
    assert project.link_c(MAIN) == "42"
    assert needs(project)[0] == "stdc++"
    (project / "vendor/libcublasLt_static.a").unlink()
    assert "`cublasLt_static`, which `cublas_static` needs" in project.error()


def test_archive_that_is_not_pic_is_explained(project):
    project.write({"vendor/v.c": "int table[9]; int* at(int i) { return table + i; }"})
    project.run("sh", "-c", "cd vendor && gcc -fno-pic -c v.c && ar rcs libv.a v.o")
    message = project.library(
        {"a.c": "int* at(int);\nint answer(void) { return *at(1); }"}, links=["v"], link_dirs=["vendor"]
    ).error()
    assert "libv.a uses that symbol, and was not compiled with -fPIC" in message


def diamond(**changes):
    device = {"kind": ["device"]}
    tables = {
        "library_counter": device | {"sources": ["counter.cu"]},
        "library_left": device | {"sources": ["left.cu"], "deps": ["counter"]},
        "library_right": device | {"sources": ["right.cu"], "deps": ["counter"]},
        "library_demo": {"sources": ["diamond.cu"], "deps": ["left", "right"]},
    }
    return {"cudapack.toml": manifest(**{name: keys | changes.get(name[8:], {}) for name, keys in tables.items()})}


@pytest.mark.matrix
@pytest.mark.parametrize("lto", [False, True])
@pytest.mark.full
def test_diamond_links_once_and_lto_inlines(project, lto):
    project.copy_from("examples/device-libraries").write(diamond(demo={"lto": lto, "archs": ["sm_90"]})).build("demo")
    code = project.output("cuobjdump", "-sass", project.out / "lib/libdemo.so")
    assert "sm_90" in code and "_Z4walkv" in code
    assert ("CALL" in code) != lto


def test_cycles_and_sealed_dependencies_are_named(project):
    project.copy_from("examples/device-libraries")
    assert "counter -> left -> counter" in project.write(diamond(counter={"deps": ["left"]})).error(status=2)
    assert "not a device library" in project.write(diamond(counter={"kind": ["shared"]})).error(status=2)
    assert 'add "right" to `deps`' in project.write(diamond(demo={"deps": ["left"]})).error("demo")


@pytest.mark.matrix
def test_prebuilt_relocatable_archive(project):
    project.copy_from("examples/device-libraries").write(diamond()).build("counter")
    shutil.copy(project.out / "lib/libcounter_device.a", project / "libcounter.a")
    assert "device link is missing" in project.inspect("libcounter.a", status=1)["problems"][0]
    project.library({}, sources=["left.cu", "right.cu", "diamond.cu"], deps=["libcounter.a"]).build()
    assert project.exported() == ["walk_and_count"]
    assert "libcounter.a has no code for sm_75" in project.error("--arch", "sm_75")

    # Also where only host code refers to the archive.
    project.library({"k.cu": KERNEL}, kind=["device"]).build()
    shutil.copy(project.out / "lib/libdemo_device.a", project / "libk.a")
    project.library({"a.cpp": "int answer();\nint relay() { return answer(); }"}, deps=["libk.a"])
    assert project.value("relay()") == "42"


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("source", "keys", "words"),
    [
        (
            "#include <cublas_v2.h>\n__global__ void k(cublasHandle_t* h) { cublasCreate(h); }",
            {},
            "cuBLAS cannot be called from a kernel",
        ),
        (
            'extern "C" __device__ int cublasSgemm_v2();\n__global__ void k() { cublasSgemm_v2(); }',
            {},
            "cuBLAS cannot be called from a kernel",
        ),
        (
            'extern "C" __device__ int cublasSgemm_v2();\n__global__ void k() { cublasSgemm_v2(); }',
            {"rdc": False},
            "cuBLAS cannot be called from a kernel",
        ),
        ("__global__ void k() {}", {"links": ["cublas_device"]}, "no longer part of the toolkit"),
        ("__global__ void k() { cudaDeviceSynchronize(); }", {"archs": ["sm_90"]}, "cudaStreamTailLaunch"),
        ("__global__ void k() { cudaDeviceSynchronize(); }", {"rdc": True}, "cudaStreamTailLaunch"),
    ],
)
def test_calls_that_kernels_lost_are_explained(project, source, keys, words):
    if "#include" in source and not list(TOOLKIT.glob("**/include/cublas_v2.h")):
        source = source.replace("#include <cublas_v2.h>", "using cublasHandle_t = void*; int cublasCreate(void**);")
    launch = "\nvoid launch() { k<<<1, 1>>>(%s); }" % ("0" if "Handle" in source else "")
    assert words in project.library({"k.cu": source + launch}, **keys).error()


@pytest.mark.matrix
@pytest.mark.full
def test_ptx_source_joins_the_link_and_may_not_copy_state(project):
    project.copy_from("examples/late-link").write(
        {"copy.cu": 'extern __device__ int used;\nextern "C" __global__ void reset() { used = 0; }'}
    )
    project.run(NVCC, "-ccbin", "g++", "-ptx", "-rdc=true", "-arch=sm_80", "foreign.cu")
    project.run(NVCC, "-ccbin", "g++", "-ptx", "-arch=sm_80", "copy.cu")
    project.library({}, sources=["arena.cu", "foreign.ptx"]).build()
    assert "Function : fill" in project.output("cuobjdump", "-sass", project.out / "lib/libdemo.so")
    assert project.artifacts() == project.clean_artifacts()
    assert "its own copy of the library's `used`" in project.library({}, sources=["arena.cu", "copy.ptx"]).error()


def test_late_link_refuses_a_managed_variable(project):
    source = "__managed__ int n;\nint get() { return n; }"
    assert "cannot go with a __managed__" in project.library({"k.cu": source}, late_link=True).error()


def test_openmp_runtime_is_linked_for_a_library_that_leaves_it_out(project):
    source = "int sum(int n) { int all = 0;\n#pragma omp parallel for reduction(+:all)\nfor (int i = 0; i < n; ++i) all += 2; return all; }"
    project.write({"vendor/sum.c": source}).run("gcc", "-fopenmp", "-fPIC", "-c", "vendor/sum.c")
    project.run("gcc", "-shared", "sum.o", "-o", "vendor/libsum.so")
    files = {"a.c": "int sum(int);\nint answer(void) { return sum(21); }"}
    project.library(files, links=["sum"], link_dirs=["vendor"])
    assert project.value() == "42" and project.link_c(MAIN) == "42"
