"""A generated PyTorch extension with the shape of real ones: small kernels behind very large headers."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass

from workloads import KERNEL_MARK, Workload

# The files do not all include the same headers.
INCLUDES = (
    ("torch/extension.h", "ATen/cuda/CUDAContext.h"),
    ("torch/extension.h", "ATen/cuda/CUDAContext.h", "c10/cuda/CUDAGuard.h"),
    ("torch/extension.h", "c10/cuda/CUDAStream.h", "cuda_fp16.h"),
)
FORMULAS = ("v * v", "tanhf(v)", "expf(-v)", "fabsf(v)", "sinf(v)", "v / (1 + expf(-v))", "erff(v)", "fmaxf(v, 0)")
HALF_DEFINES = (
    "__CUDA_NO_HALF_OPERATORS__",
    "__CUDA_NO_HALF_CONVERSIONS__",
    "__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "__CUDA_NO_HALF2_OPERATORS__",
)
PATHS = """import sysconfig, torch
print(torch.__path__[0], sysconfig.get_path("include"), sep="\\n")"""


def python_with_torch() -> str:
    own = os.path.join(os.environ.get("CUDAPACK_TOOLS", ""), "torch-with-cuda/bin/python3")
    return own if os.path.exists(own) else "python3"


@dataclass
class TorchExtension(Workload):
    def environment(self) -> dict[str, str]:
        return {"CUDAPACK_PYTHON": python_with_torch()}

    def manifest(self) -> str:
        return (
            '[package]\nname = "work"\n[dependencies]\ntorch = { python = "torch" }\n'
            '[extension.work]\nsources = ["src/*.cu", "src/*.cpp"]\ndeps = ["torch"]\narchs = [90]\n'
        )

    def cmake_lists(self) -> str:
        torch, python = subprocess.check_output([python_with_torch(), "-c", PATHS], text=True).splitlines()
        cuda_flags = ";".join(["--expt-relaxed-constexpr", *(f"-D{name}" for name in HALF_DEFINES)])
        return f"""cmake_minimum_required(VERSION 3.20)
project(work CXX CUDA)
file(GLOB sources src/*.cu src/*.cpp)
add_library(work MODULE ${{sources}})
set_target_properties(work PROPERTIES CUDA_ARCHITECTURES 90 CUDA_RUNTIME_LIBRARY Shared)
target_compile_options(work PRIVATE -O3 -std=c++17 "$<$<COMPILE_LANGUAGE:CUDA>:{cuda_flags}>")
target_compile_definitions(work PRIVATE TORCH_EXTENSION_NAME=work TORCH_API_INCLUDE_EXTENSION_H=1)
target_include_directories(work SYSTEM PRIVATE {torch}/include {torch}/include/torch/csrc/api/include {python})
target_link_directories(work PRIVATE {torch}/lib)
target_link_libraries(work PRIVATE c10 c10_cuda torch torch_cpu torch_cuda torch_python)
"""


def operator(index: int) -> str:
    includes = "".join(f"#include <{name}>\n" for name in INCLUDES[index % len(INCLUDES)])
    return f"""{includes}
template <class T>
__global__ void kernel_{index}(const T* x, T* y, int64_t n) {{
    const int64_t i = int64_t{{blockIdx.x}} * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float v = x[i];
    y[i] = {FORMULAS[index]} + {KERNEL_MARK};
}}

torch::Tensor operator_{index}(const torch::Tensor& x) {{
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "x must be contiguous and on the GPU");
    torch::Tensor y = torch::empty_like(x);
    AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "operator_{index}", [&] {{
        kernel_{index}<<<x.numel() / 256 + 1, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
            x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), x.numel());
    }});
    return y;
}}
"""


def torch_extension() -> Workload:
    indices = range(len(FORMULAS))
    files = {f"src/operator_{index}.cu": operator(index) for index in indices}
    declarations = "".join(f"torch::Tensor operator_{index}(const torch::Tensor& x);\n" for index in indices)
    bindings = "".join(f'    m.def("operator_{index}", &operator_{index});\n' for index in indices)
    files["src/bind.cpp"] = (
        f"#include <torch/extension.h>\n\n{declarations}\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{\n{bindings}}}\n"
    )
    return TorchExtension("PyTorch extension", files, "src/operator_1.cu", archs=(90,))
