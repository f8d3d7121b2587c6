"""What CUDA.jl's users pass, in the newest Julia and in the oldest that a package allows."""

import pytest
from support import ROOT, manifest

pytestmark = pytest.mark.full

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_runtime_api.h>
struct View { const float* data; int n = 2; };
union Either { const float* data; long bits; };
float sum(const float* x, int n) { return n ? x[n - 1] + sum(x, n - 1) : 0; }
float sum_view(View v, Either e) { return sum(v.data, v.n) + *e.data; }
float widen(const __nv_bfloat16* x, __nv_bfloat16 y) { return __bfloat162float(*x) + __bfloat162float(y); }
long stream_of(const float* x, cudaStream_t stream) { return reinterpret_cast<long>(stream); }
"""
CODE = """
include("cudapack-out/bindings/demo.jl"); include("cudapack-out/bindings/kernels.jl")
failure(f) = try f() catch e println(nameof(typeof(e))) end
host = Float32[4, 5]
device = CUDA.CuArray(host)
println(Demo.sum(host, 2), " ", Demo.sum(UInt64(pointer(host)), 1), " ", CUDA.SYNCHRONIZED[])
println(Demo.sum(device, 2), " ", Demo.sum(pointer(device), 1), " ", Demo.sum(CUDA.CuRef(3f0), 1), " ", CUDA.SYNCHRONIZED[])
println(Demo.sum_view(Demo.View(data=pointer(device)), Demo.Either(data=pointer(device))), " ", Demo.View(pointer(device), 1).n, " ", CUDA.SYNCHRONIZED[])
half = reinterpret(CUDA.BFloat16, 0x3f00)
println(Demo.widen(CUDA.CuArray([half]), half), " ", Demo.widen([half], half))
println(Demo.stream_of(device), " ", Demo.stream_of(host), " ", Demo.stream_of(device, CUDA.CuStream(Ptr{Cvoid}(5))))
side, waits, activations = CUDA.CuStream(Ptr{Cvoid}(6)), CUDA.SYNCHRONIZED[], CUDA.ACTIVATED[]
Demo.stream_of(device, side); Demo.stream_of(device, side)
println(device.owner === side, " ", CUDA.SYNCHRONIZED[] - waits, " ", CUDA.ACTIVATED[] - activations)
failure(() -> Demo.stream_of(CUDA.CuArray([1.0]), side)); println(Int(CUDA.stream().handle))
failure(() -> Demo.View(data=pointer(CUDA.CuArray([1.0]))))
failure(() -> Demo.widen([Float16(1)], half))
failure(() -> Kernels.step(device; grid=1, block=1))
"""


@pytest.mark.parametrize("julia", ["julia", "julia-1.6"])
def test_cuda_jls_values(project, julia):
    tables = {"library_demo": {"sources": ["a.cpp"]}, "module_kernels": {"sources": ["k.cu"]}}
    project.write(
        {"a.cpp": SOURCE, "k.cu": "__global__ void step(float* x) {}", "cudapack.toml": manifest(**tables)}
    ).build()
    code = f'include("{ROOT}/tests/e2e/cuda_stand_in.jl")' + CODE
    assert project.output(julia, "--startup-file=no", "-O0", "-e", code).splitlines() == [
        "9.0 4.0 0",
        "9.0 4.0 3.0 3",
        "13.0 1 4",
        "1.0 1.0",
        "77 0 5",
        "true 1 2",
        "ArgumentError",
        "77",
        "ArgumentError",
        "ArgumentError",
        "Error",
    ]


@pytest.mark.full
@pytest.mark.parametrize("julia", ["julia", "julia-1.6"])
def test_flags_references_and_alignment(project, julia):
    source = """
        #include <vector_types.h>
        enum Flags { A = 1, B = 2, C = 4 };
        struct Options { Flags flags; };
        int flags_of(const Options& options) { return options.flags; }
        float x_of(const float4* v) { return v->x; }
    """
    code = """
        include("cudapack-out/bindings/demo.jl")
        println(Demo.flags_of(Demo.Options(flags=Demo.A | (Demo.B | Demo.C))), " ", (Demo.A | Demo.B) & Demo.B)
        println(Demo.x_of(view(Float32.(1:8), 5:8)))
        try Demo.x_of(view(ones(Float32, 8), 2:5)) catch e print(e.msg) end
    """
    project.library({"a.cpp": source}).build()
    assert project.output(julia, "--startup-file=no", "-O0", "-e", code) == "7 2\n5.0\nv must be aligned to 16 bytes"


@pytest.mark.full
@pytest.mark.parametrize("julia", ["julia", "julia-1.6"])
def test_including_the_bindings_again_gives_the_new_build(project, julia):
    code = """
        for n in (1, 1, 2, 3)
            write("a.c", "int answer(void) { return $n; }")
            run(`cudapack build -q`)
            include("cudapack-out/bindings/demo.jl")
            print(@eval Demo.answer())
        end
    """
    assert project.library({"a.c": ""}).output(julia, "--startup-file=no", "-O0", "-e", code) == "1123"
