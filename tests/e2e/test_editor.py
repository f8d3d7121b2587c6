"""The real clangd, through its protocol, in a project that `init` has just set up."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.full

HEADER = """#pragma once
#include <cuda_fp16.h>
__device__ __noinline__ float helper(float x) {
    float y;
    asm volatile("ex2.approx.f32 %0, %1;" : "=f"(y) : "f"(x));
    return __expf(y) + rsqrtf(x) + sqrt(x) + min(1, 2) + __half2float(__float2half(x));
}
"""
KERNELS = """#include "helper.cuh"
#include <cooperative_groups.h>
#include <cublas_v2.h>
#include <mma.h>
#include <cstdio>
#include <memory>
#include <stdexcept>
__constant__ float table[4];
template <class T> __global__ void __launch_bounds__(256) scale(T* x, const __grid_constant__ int n) {
    __shared__ float tile[32];
    extern __shared__ char more[];
    cooperative_groups::this_thread_block().sync();
    #pragma unroll
    for (int i = 0; i < 4; ++i) tile[threadIdx.x] = __shfl_xor_sync(~0u, helper(x[blockIdx.x]), 1) + __ldg(table);
    __syncthreads();
    atomicAdd(x, 1.f);
    printf("%d", n + warpSize);
    nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sum;
}
void run(float* x, cudaStream_t stream) {
    scale<<<1, 32, 0, stream>>>(x, 1);
    if (cudaMemcpyToSymbol(table, x, 4)) throw std::runtime_error("failed");
}
"""
LIBRARIES = """#include <cub/cub.cuh>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
__global__ void total(int* x) {
    __shared__ cub::BlockReduce<int, 128>::TempStorage storage;
    *x = cub::BlockReduce<int, 128>(storage).Sum(1);
}
void order() { thrust::device_vector<float> v(3); thrust::sort(v.begin(), v.end()); }
"""


class Editor:
    def __init__(self, project, server):
        self.project, self.server = project, server
        self.ask("initialize", {"rootUri": project.path.as_uri(), "capabilities": {}})

    def send(self, method, parameters, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters} | more).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def wait(self, is_awaited):
        while True:
            size = int(self.server.stdout.readline().split(b":")[1])
            if is_awaited(message := json.loads(self.server.stdout.read(size + 2))):
                return message

    def ask(self, method, parameters):
        self.send(method, parameters, id=1)
        return self.wait(lambda message: message.get("id") == 1 and "method" not in message)["result"]

    def problems(self, name):
        uri = (self.project / name).as_uri()
        self.send(
            "textDocument/didOpen",
            {
                "textDocument": {
                    "uri": uri,
                    "languageId": "cuda",
                    "version": 1,
                    "text": (self.project / name).read_text(),
                }
            },
        )
        found = self.wait(lambda message: message.get("params", {}).get("uri") == uri)["params"]["diagnostics"]
        return [(one["range"]["start"]["line"] + 1, one["message"]) for one in found if one["severity"] == 1]


@pytest.mark.matrix
def test_only_true_errors_are_shown(project):
    wrong = "__global__ void k(float* x) {\n    *x = missing;\n}"
    project.write({"src/k.cu": KERNELS, "include/helper.cuh": HEADER, "src/more.cu": LIBRARIES, "src/wrong.cu": wrong})
    project.cudapack("init")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["clangd", "--background-index=0"], env=project.env, **pipes) as server:
        try:
            editor = Editor(project, server)
            for name in ("src/k.cu", "include/helper.cuh", "src/more.cu"):
                assert editor.problems(name) == [], name
            assert {line for line, _ in editor.problems("src/wrong.cu")} == {2}
            place = {
                "textDocument": {"uri": (project / "src/k.cu").as_uri()},
                "position": {"line": 13, "character": 75},
            }
            assert editor.ask("textDocument/definition", place)[0]["uri"].endswith("include/helper.cuh")
        finally:
            server.kill()
