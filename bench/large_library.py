"""A generated library with the shape of real ones: one architecture, one large header, and kernels that keep the optimiser busy."""

from __future__ import annotations

from workloads import HOST_MARK, KERNEL_MARK, Workload

HEADER = "src/common.cuh"
FORMATS = 10

COMMON = f"""#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

struct Tensor {{
    float* data;
    int rows;
    int columns;
}};

struct Context {{
    cudaStream_t stream = nullptr;
    std::unordered_map<std::string, int> launches;
    std::vector<std::unique_ptr<Tensor>> scratch;

    void count(const char* kernel) {{
        if (++launches[kernel] > {HOST_MARK}) scratch.clear();
    }}
}};

inline void check(cudaError_t status, const char* what) {{
    if (status != cudaSuccess) throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(status));
}}

template <int Format>
struct Block;

__device__ __forceinline__ float warp_sum(float x) {{
#pragma unroll
    for (int offset = 16; offset > 0; offset /= 2) x += __shfl_xor_sync(0xffffffff, x, offset);
    return x;
}}
"""

FORMAT = """
template <>
struct Block<{number}> {{
    __half2 scale;
    uint32_t words[{bits}];

    __device__ __forceinline__ float operator[](int i) const {{
        const int bit = i * {bits};
        uint32_t field = words[bit / 32] >> bit % 32;
        if (bit % 32 + {bits} > 32) field |= words[bit / 32 + 1] << (32 - bit % 32);
        const float2 pair = __half22float2(scale);
        return pair.x * (int(field & {mask}) - {number}) + pair.y;
    }}
}};
"""

PRODUCT = """
template <int Format, int Rows, int Columns, bool Checked>
__global__ void __launch_bounds__(256) product(const Block<Format>* a, const float* b, float* c, int n, int k) {
    __shared__ float tile[Columns][33];
    float sums[Rows][Columns] = {};
    for (int block = 0; block < k; ++block) {
#pragma unroll
        for (int j = 0; j < Columns; ++j)
            tile[j][threadIdx.x % 32] = !Checked || j < n ? b[(j * k + block) * 32 + threadIdx.x % 32] : 0;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < Rows; ++i) {
            const Block<Format> weights = a[(threadIdx.x * Rows + i) * k + block];
#pragma unroll
            for (int l = 0; l < 32; ++l) {
#pragma unroll
                for (int j = 0; j < Columns; ++j) sums[i][j] += weights[l] * tile[j][l];
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
#pragma unroll
        for (int j = 0; j < Columns; ++j) {
            if (!Checked || j < n) c[(blockIdx.x * Rows + i) * n + j] = warp_sum(sums[i][j]);
        }
    }
}

template <int Format, int Rows, int Columns>
void launch_product(Context& context, const Tensor& a, const Tensor& b, Tensor& c) {
    context.count("product");
    const auto* blocks = reinterpret_cast<const Block<Format>*>(a.data);
    if (b.columns == Columns) {
        product<Format, Rows, Columns, false><<<a.rows, 256, 0, context.stream>>>(blocks, b.data, c.data, b.columns, a.columns);
    } else {
        product<Format, Rows, Columns, true><<<a.rows, 256, 0, context.stream>>>(blocks, b.data, c.data, b.columns, a.columns);
    }
    check(cudaGetLastError(), "product");
}
"""


def blocks() -> str:
    return "".join(FORMAT.format(number=n, bits=2 + n % 7, mask=2 ** (2 + n % 7) - 1) for n in range(FORMATS))


def small_operation(index: int) -> str:
    return f"""#include "common.cuh"

template <class T>
__global__ void operation_{index}(const T* x, T* y, int n) {{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = T(warp_sum(tanhf(float(x[i]) * {index + 2})) + {KERNEL_MARK});
}}

void run_operation_{index}(Context& context, const Tensor& x, Tensor& y, bool is_half) {{
    context.count("operation_{index}");
    const int n = x.rows * x.columns;
    if (is_half) {{
        operation_{index}<<<n / 256 + 1, 256, 0, context.stream>>>((const __half*)x.data, (__half*)y.data, n);
    }} else {{
        operation_{index}<<<n / 256 + 1, 256, 0, context.stream>>>(x.data, y.data, n);
    }}
    check(cudaGetLastError(), "operation_{index}");
}}
"""


def instances(number: int, rows: int) -> str:
    lines = (
        f"template void launch_product<{number}, {rows}, {columns}>(Context&, const Tensor&, const Tensor&, Tensor&);"
        for columns in range(2, 17, 2)
    )
    return '#include "common.cuh"\n\n' + "\n".join(lines) + "\n"


def small_operations(count: int = 24) -> Workload:
    files = {HEADER: COMMON + PRODUCT} | {f"src/operation_{index}.cu": small_operation(index) for index in range(count)}
    files["src/operation_0.cu"] += '\nextern "C" int version() { return 1; }\n'
    return Workload(f"{count} small files", files, "src/operation_1.cu", archs=(90,))


def shared_device_header(count: int = 26) -> Workload:
    """Every file of instances includes the edited device function, and one of them uses it."""
    formulas = "".join(
        f"template <class T>\n__device__ T bias_{n}(T x) {{\n    return x * {KERNEL_MARK if n == 0 else n};\n}}\n"
        for n in range(count)
    )
    files = {HEADER: COMMON + blocks() + PRODUCT + formulas}
    for n in range(count):
        user = f"""__global__ void add_bias_{n}(float* x) {{ x[threadIdx.x] = bias_{n}(x[threadIdx.x]); }}
extern "C" void run_{n}(float* x) {{ add_bias_{n}<<<1, 32>>>(x); }}
"""
        files[f"src/product_{n}.cu"] = instances(n % FORMATS, 2 + n // FORMATS) + user
    return Workload(f"{count} files with one header", files, HEADER, archs=(90,))


def large_library(operations: int = 40, formats: int = FORMATS) -> Workload:
    """Files of instances differ in weight, and nothing in their text shows by how much."""
    files = {HEADER: COMMON + blocks() + PRODUCT}
    files |= {f"src/operation_{index}.cu": small_operation(index) for index in range(operations)}
    files |= {f"src/product_{n}_{rows}.cu": instances(n, rows) for n in range(formats) for rows in (2, 3, 4, 5)}
    declarations = "".join(
        f"void run_operation_{index}(Context&, const Tensor&, Tensor&, bool);\n" for index in range(operations)
    )
    cases = "".join(
        f"    if (which == {index}) run_operation_{index}(context, *x, *y, false);\n" for index in range(operations)
    )
    files["src/api.cu"] = (
        f'#include "common.cuh"\n{declarations}\nextern "C" void run(int which, const Tensor* x, Tensor* y) {{\n    static Context context;\n{cases}}}\n'
    )
    return Workload("large library", files, "src/operation_1.cu", archs=(90,))
