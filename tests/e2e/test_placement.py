"""On which GPU and stream a call from Python runs. The GPU suite has the real driver, with one GPU."""

import pytest
from support import FAILURE, ROOT, manifest

SOURCE = """
#include <cstdio>
typedef struct CUstream_st* cudaStream_t;
struct View { const float* data; };
struct Views { View all[2]; };
void with_stream(const float* x, float* y, cudaStream_t s) { std::printf("call on %ld; ", (long)s); std::fflush(stdout); }
void without(const float* x) { std::printf("call; "); std::fflush(stdout); }
void inside(Views views, cudaStream_t s) { with_stream(nullptr, nullptr, s); }
"""
ARRAY = """
class On:
    def __init__(self, gpu, stream, **more):
        self.__cuda_array_interface__ = {"data": ((gpu + 1) << 40, False), "shape": (4,), "typestr": "<f4", "stream": stream, **more}
"""


@pytest.fixture(scope="module")
def run(module_project):
    tables = {"library_demo": {"sources": ["a.cpp"]}, "module_kernels": {"sources": ["k.cu"]}}
    module_project.write(
        {"a.cpp": SOURCE, "k.cu": "__global__ void step(float* x) {}", "cudapack.toml": manifest(**tables)}
    ).build()
    module_project.run("gcc", "-shared", "-fPIC", ROOT / "tests/e2e/driver_stand_in.c", "-o", "libcuda.so.1")
    module_project.env["LD_LIBRARY_PATH"] = str(module_project.path)
    first_gpu = "ctypes.CDLL('libcuda.so.1').cuCtxSetCurrent(100)\n"
    return lambda code: module_project.python(FAILURE + ARRAY + first_gpu + code, "ctypes, demo, kernels").removeprefix(
        "context 100; "
    )


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("demo.with_stream(On(0, 5), On(0, 5))", "call on 5;"),
        ("demo.with_stream(On(0, None), None)", "call on 0;"),
        ("demo.with_stream(On(0, 5), On(0, 6))", "5 waits for 6; call on 5; 6 waits for 5;"),
        ("demo.with_stream(On(0, 5), None, 7)", "7 waits for 5; call on 7; 5 waits for 7;"),
        ("demo.with_stream(On(0, None), On(0, 6))", "6 waits for 1; call on 6; 1 waits for 6;"),
        ("demo.without(On(0, 5))", "1 waits for 5; call; 5 waits for 1;"),
        ("demo.with_stream(On(1, 5), None)", "context 101; call on 5; context 100;"),
        ("demo.inside(demo.Views([demo.View(), demo.View(On(1, 5))]))", "context 101; call on 5; context 100;"),
        ("v = demo.Views(); v.all[0].data = On(1, 5); v.all[0].data = On(0, 6); demo.inside(v)", "call on 6;"),
        ("demo.with_stream(On(0, 9), None, 7)", "7 waits for 9; call on 7; 9 waits for 7;"),
        ("demo.with_stream(On(0, 5), None, 9)", "call on 9;"),
        (
            "for gpu in (0, 1, 0): kernels.step(On(gpu, 5), grid=[2], block=(1, 3))",
            "launch of 100 on 5; context 101; launch of 101 on 5; context 100; launch of 100 on 5;",
        ),
        (
            "failure(demo.with_stream, On(0, 5), On(1, 5))",
            "ValueError: x is on GPU 0, and y is on GPU 1; a call's arrays must be on one",
        ),
        ("failure(demo.without, On(0, 5, mask=On(0, 5)))", "TypeError: x has a mask, which C cannot see"),
    ],
)
def test_call_follows_its_arrays(run, call, expected):
    assert run(call) == expected


@pytest.mark.parametrize("call", ["demo.without, On(0, 9)", "demo.with_stream, On(0, 9), None, 0"])
def test_default_stream_is_refused_under_capture(run, call):
    assert "missing from the CUDA graph" in run(f"failure({call})").split(";")[0]
