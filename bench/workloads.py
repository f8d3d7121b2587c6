"""Generated projects, each with a cudapack manifest and a CMake project that use the same flags."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

ARCHS = (80, 86, 89, 90)
NUMBER_TYPES = ("int", "long", "short", "float", "double")
HOST_MARK, KERNEL_MARK = "1001", "2002"  # numbers in the edited file that an edit replaces


@dataclass
class Workload:
    name: str
    files: dict[str, str]
    edited: str
    is_module: bool = False
    rdc: bool = False
    archs: tuple[int, ...] = ARCHS

    def environment(self) -> dict[str, str]:
        return {}

    def nvcc_flags(self) -> list[str]:
        last = self.archs[-1]
        gencodes = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in self.archs]
        return ["-O3", "-std=c++17", *gencodes, f"-gencode=arch=compute_{last},code=compute_{last}"]

    def manifest(self) -> str:
        table = '[module.work]\nformats = ["fatbin"]' if self.is_module else "[library.work]"
        archs = ", ".join(map(str, self.archs))
        return f'[package]\nname = "work"\n{table}\nsources = ["src/*.cu"]\narchs = [{archs}]\nrdc = {str(self.rdc).lower()}\n'

    def cmake_lists(self) -> str:
        head = "cmake_minimum_required(VERSION 3.20)\nproject(work CUDA)\n"
        flags = " ".join(self.nvcc_flags())
        if self.is_module:
            return head + (
                f"add_custom_command(OUTPUT work.fatbin DEPFILE work.d COMMAND ${{CMAKE_CUDA_COMPILER_LAUNCHER}} ${{CMAKE_CUDA_COMPILER}} {flags}"
                f" -fatbin -MD -MF work.d ${{PROJECT_SOURCE_DIR}}/{self.edited} -o work.fatbin)\nadd_custom_target(work ALL DEPENDS work.fatbin)\n"
            )
        archs = ";".join([f"{arch}-real" for arch in self.archs[:-1]] + [str(self.archs[-1])])
        return head + (
            "file(GLOB sources src/*.cu)\nadd_library(work SHARED ${sources})\ntarget_compile_options(work PRIVATE -O3 -std=c++17)\n"
            f'set_target_properties(work PROPERTIES CUDA_ARCHITECTURES "{archs}" CUDA_SEPARABLE_COMPILATION {self.rdc})\n'
        )

    def all_files(self) -> dict[str, str]:
        return self.files | {"cudapack.toml": self.manifest(), "CMakeLists.txt": self.cmake_lists()}


def kernel(index: int, body: str) -> str:
    return f"""
__global__ void kernel_{index}(float* x, int n) {{
    __shared__ float tile[TILE];
    const int i = blockIdx.x * TILE + threadIdx.x;
    tile[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    float sum = {KERNEL_MARK};
    for (int j = 0; j < 16; ++j) sum += {body} * {index + 2};
    if (i < n) x[i] = sum;
}}
"""


def small_files(count: int = 20, archs: tuple[int, ...] = ARCHS) -> Workload:
    files = {"src/common.h": "#pragma once\n#define TILE 128\n__device__ float weight(float x);\n"}
    for index in range(count):
        launch = f'extern "C" int launch_{index}(float* x, int n) {{\n    kernel_{index}<<<n / TILE + 1, TILE>>>(x, n);\n    return {HOST_MARK};\n}}\n'
        files[f"src/file_{index}.cu"] = (
            '#include "common.h"\n' + kernel(index, "weight(tile[(threadIdx.x + j) % TILE])") + launch
        )
    files["src/file_0.cu"] += "__device__ float weight(float x) { return expf(-x * x); }\n"
    return Workload(f"{count} files", files, "src/file_1.cu", rdc=True, archs=archs)


def many_exports(files: int, each: int) -> Workload:
    """Host functions with a pointer, a struct and three numbers, in up to 125 signatures; and one kernel."""
    sources = {"src/common.h": "#pragma once\nstruct Shape { int rows; int columns; };\n"}
    for file in range(files):
        functions = (
            f'extern "C" float get_{file}_{n}(const float* x, Shape s, {a} a, {b} b, {c} c_{n}) {{\n'
            f"    return x[s.rows * {n} + s.columns] + a * b + c_{n};\n}}\n"
            for n, (a, b, c) in zip(range(each), itertools.cycle(itertools.product(NUMBER_TYPES, repeat=3)))
        )
        sources[f"src/file_{file}.cu"] = '#include "common.h"\n' + "".join(functions)
    sources["src/file_0.cu"] += "#define TILE 128\n" + kernel(0, "tile[j]")
    return Workload(f"{files * each} exports", sources, "src/file_0.cu", archs=(90,))


def thrust_file() -> Workload:
    source = f"""#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include "common.h"

struct Shifted {{
    __device__ float operator()(float x) const {{ return x * x + {KERNEL_MARK}; }}
}};

extern "C" float summarize(const float* x, int n) {{
    thrust::device_vector<float> values(x, x + n);
    thrust::sort(values.begin(), values.end());
    thrust::inclusive_scan(values.begin(), values.end(), values.begin());
    return thrust::transform_reduce(values.begin(), values.end(), Shifted(), 0.0f, thrust::plus<float>()) + {HOST_MARK};
}}
"""
    return Workload("Thrust", {"src/common.h": "#pragma once\n", "src/summary.cu": source}, "src/summary.cu")


def kernel_module() -> Workload:
    source = '#include "common.h"\n' + "".join(
        kernel(index, "sinf(tile[(threadIdx.x + j) % TILE])") for index in range(8)
    )
    return Workload(
        "module",
        {"src/common.h": "#pragma once\n#define TILE 128\n", "src/kernels.cu": source},
        "src/kernels.cu",
        is_module=True,
    )
