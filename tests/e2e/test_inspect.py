import json
import re
import resource
import subprocess

import pytest
from support import CUDA, CUDAPACK, KERNEL, NVCC, ROOT, TOOLKIT


def nvcc(project, *arguments):
    project.run(NVCC, "-ccbin", "g++", *arguments)


def agrees_with_cuobjdump(project, path):
    report = project.inspect(path, status=None)
    ours = {arch: amount["images"] for arch, amount in (report["code"] or report["relocatable_code"]).items()}
    theirs = {}
    for number, kind in re.findall(
        r"sm_(\w+)\.(cubin|ptx)$", project.run("cuobjdump", "-lelf", "-lptx", path, status=None).stdout, re.M
    ):
        arch = f"{'sm' if kind == 'cubin' else 'compute'}_{number}"
        theirs[arch] = theirs.get(arch, 0) + 1
    assert theirs and ours == theirs
    return report


@pytest.mark.cuda12
@pytest.mark.full
def test_our_artifacts(project):
    project.library({"k.cu": KERNEL}, archs=["sm_80", "sm_90a"]).build()
    for file in ("libdemo.a", "libdemo.so"):
        report = agrees_with_cuobjdump(project, project.out / "lib" / file)
        assert report["kernels"] == [{"symbol": "_Z4fillPi", "name": "fill(int*)", "mangled": True}]
        assert {"sm_80", "sm_86", "sm_90"} < set(report["runs_on"]) and "sm_120" in report["runs_through_ptx_on"]
        assert report["least_driver"]["cuda"] == f"{CUDA[0]}.0"
        assert report["least_driver_for_ptx"]["cuda"].startswith(f"{CUDA[0]}.")
    assert "libstdc++.so.6" in report["needed"] and {"GLIBC", "CXXABI"} <= set(report["versions"])
    library = project.out / "lib/libdemo.so"
    assert (
        "answer" in project.cudapack("inspect", library, "--require", "sm_90,sm_86", "--require", "compute_80").stdout
    )
    assert "no code that runs on sm_75" in project.cudapack("inspect", library, "--require", "sm_75", status=1).stdout
    assert "only PTX" in project.cudapack("inspect", library, "--require", "sm_100", status=1).stdout


@pytest.mark.full
def test_nvidias_libraries_in_little_memory(project):
    libraries = sorted(
        {path.resolve() for path in TOOLKIT.glob("lib*/libcu[brsf]*.so.*")}, key=lambda path: path.stat().st_size
    )
    for library in (
        next(path for path in libraries if "curand" in path.name),
        next(path for path in libraries if "cublas." in path.name),
    ):
        agrees_with_cuobjdump(project, library)
    limit = (100 << 20,) * 2
    subprocess.run(
        [CUDAPACK, "inspect", libraries[-1]],
        check=True,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit),
    )


@pytest.mark.matrix
def test_device_files(project):
    project.write({"k.cu": KERNEL})
    for kind, arch in (("ptx", "compute_90"), ("cubin", "sm_90a"), ("fatbin", "sm_80")):
        nvcc(project, f"-{kind}", f"-gencode=arch={arch.replace('sm', 'compute')},code={arch}", "k.cu")
        report = project.inspect(f"k.{kind}")
        assert (report["kind"].lower(), list(report["code"]), report["kernels"][0]["name"]) == (
            kind,
            [arch],
            "fill(int*)",
        )
    if CUDA >= (12, 8):
        nvcc(project, "-fatbin", "-arch=sm_80", "--compress-mode=size", "k.cu")
        assert project.inspect("k.fatbin")["least_driver"]["cuda"] == ("12.4" if CUDA[0] == 12 else "13.0")


def test_what_is_wrong_with_hand_made_files(project):
    project.write({"k.cu": KERNEL, "v.c": "int t[9]; int* at(int i) { return t + i; }"})
    nvcc(project, "-dc", "-Xcompiler=-fPIC", "k.cu")
    project.run("gcc", "-fno-pic", "-c", "v.c")
    project.run("gcc", "-shared", "-fPIC", "v.c", "-Wl,-rpath,/opt/cuda/lib64/stubs", "-o", "v.so")
    project.run("gcc", "-fPIC", "-fopenacc", "-c", ROOT / "examples/offload/loops/acc.c")
    for file, words in {
        "k.o": "device link is missing",
        "v.o": "not position independent",
        "v.so": "driver is a stub",
        "acc.o": "no GPU image",
    }.items():
        (problem,) = project.inspect(file, status=1)["problems"]
        assert words in problem


def test_truncated_and_foreign_files(project):
    project.library({"k.cu": KERNEL}).build()
    nvcc(project, "-fatbin", "k.cu")
    for path in (project.out / "lib/libdemo.a", project.out / "lib/libdemo.so", project / "k.fatbin"):
        data = path.read_bytes()
        for size in (20, 100, len(data) // 2, len(data) - 9):
            (project / "cut").write_bytes(data[:size])
            assert "truncated or damaged" in project.cudapack("inspect", "cut", status=1).stderr, (path, size)
    assert "k.cu: error: this is not an archive" in project.cudapack("inspect", "k.cu", status=1).stderr


HUNGRY = """
template <class T, int N> __global__ void __launch_bounds__(768, 2) spill(T* x) {
    T kept[N];
    for (int i = 0; i < N; ++i) kept[i] = x[i * 33];
    __syncthreads();
    for (int i = 0; i < N; ++i) x[i] = kept[i] * kept[N - 1 - i];
}
__device__ __noinline__ float pick(float* x, int n) { volatile float t[20]; for (int i = 0; i < 20; ++i) t[i] = x[i]; return t[n]; }
__global__ void stack(float* x, int n) { __shared__ float s[100]; s[threadIdx.x] = pick(x, n); __syncthreads(); x[0] = s[n]; }
void launch(float* x, double* y) { spill<float, 96><<<1, 1>>>(x); spill<double, 48><<<1, 1>>>(y); stack<<<1, 1>>>(x, 1); }
"""


@pytest.mark.matrix
def test_kernels_resources_are_what_ptxas_says(project):
    archs = ["sm_75", "sm_80", "sm_90"] + ["sm_100", "sm_120"] * (CUDA >= (13, 0))
    log = project.library({"k.cu": HUNGRY}, archs=archs, nvcc_flags=["-Xptxas=-v"]).cudapack("build").stderr
    pattern = r"function '(\w+)' for '(\w+)'\n.*\n *(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads\n.*Used (\d+) registers(?:.* (\d+) bytes smem)?"
    said = {(name, arch): [int(number or 0) for number in rest] for name, arch, *rest in re.findall(pattern, log)}
    report = project.cudapack("inspect", "--kernels", "--message-format=json", project.out / "lib/libdemo.so").stdout
    kernels = json.loads(report)["resources"]
    assert len(kernels) == len(said) == 3 * len(archs) and any(numbers[1] for numbers in said.values())
    for kernel in kernels:
        found = [kernel[key] for key in ("stack", "spill_stores", "spill_loads", "registers", "shared")]
        assert None not in found or CUDA < (13, 0)
        assert all(
            ours in (None, theirs) for ours, theirs in zip(found, said[kernel["symbol"], kernel["arch"]], strict=True)
        ), kernel
    table = project.cudapack("inspect", "--kernels", project.out / "lib/libdemo.a").stdout
    assert re.search(r"^sm_90 +\d+ .* 400  stack\(float\*, int\)$", table, re.M) and "spill<float, 96>" in table
