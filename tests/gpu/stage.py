"""Builds all that the GPU suite needs into one folder, to be run on a machine with a driver, a toolkit and Python.

Usage: stage.py CUDAPACK FOLDER. Every project is built twice, in two places, and the second build is what is staged:
so the suite also shows that artifacts from the cache work.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
IGNORED = shutil.ignore_patterns("cudapack-out", "target", "build", "__pycache__")


def run(*command: str | Path, cwd: Path, **variables: str) -> str:
    result = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command} failed in {cwd}:\n{result.stdout}{result.stderr}")
    return result.stdout


class Stage:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder = folder
        self.scratch = scratch

    def copy(self, source: str, place: str) -> Path:
        return Path(shutil.copytree(ROOT / source, self.scratch / place / Path(source).name, ignore=IGNORED))

    def build(self, first: Path, name: str, *options: str) -> Path:
        """Returns the second checkout."""
        second = Path(shutil.copytree(first, self.scratch / "second" / name, ignore=IGNORED))
        run("cudapack", "build", *options, cwd=first)
        events = map(
            json.loads, run("cudapack", "build", "--message-format", "json", *options, cwd=second).splitlines()
        )
        compiled = [e for e in events if e.get("verb") in ("cicc", "ptxas", "nvlink") and e["from"] == "ran"]
        if compiled:
            sys.exit(f"{name} did not come out of the cache: {compiled}")
        shutil.copytree(second, self.folder / name, ignore=shutil.ignore_patterns(".cudapack", "*.a"))
        return second

    def project(self, source: str, *options: str) -> Path:
        return self.build(self.copy(source, "first"), Path(source).name, *options)

    def rust(self, source: str, binary: str, name: str, flags: str = "") -> None:
        project = self.copy(source, name)
        run("cargo", "build", "--release", "--offline", cwd=project, RUSTFLAGS=f"-Cstrip=symbols {flags}")
        shutil.copy(project / "target/release" / binary, self.folder / name)

    def cmake(self) -> None:
        project = self.copy("examples/cmake", "first")
        package = run("cudapack", "cmake-path", cwd=project).strip()
        run("cmake", "-B", "build", f"-Dcudapack_DIR={package}", "-DCMAKE_CUDA_ARCHITECTURES=90", cwd=project)
        run("cmake", "--build", "build", cwd=project)
        shutil.copy(project / "build/app", self.folder / "cmake-app")

    def wheel_released_with_cuda_12(self) -> None:
        project = self.copy("tests/projects/arrays", "cuda-12")
        toolkits = Path(os.environ.get("CUDAPACK_TOOLS", ROOT / "build/tools"), "matrix")
        nvcc = run("cudapack", "toolkit", "install", "12.4", cwd=project, CUDAPACK_HOME=str(toolkits)).strip()
        with (project / "cudapack.toml").open("a") as manifest:
            manifest.write('\n[release]\npackages = ["wheel"]\n')
        run("cudapack", "release", cwd=project, CUDAPACK_NVCC=nvcc)
        shutil.copytree(project / "cudapack-out/release", self.folder / "released-with-cuda-12")

    def python_packages(self, cudapack: Path) -> None:
        """An extension is for one Python and one PyTorch, so these are built on the other machine."""
        for example in ("mixed", "nanobind", "torch-extension"):
            shutil.copytree(ROOT / "examples" / example, self.folder / "packages" / example, ignore=IGNORED)
        shutil.copy(cudapack, self.folder / "packages")
        run(
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-compile",
            "--target",
            "packages/site",
            "hatchling",
            "nanobind",
            cwd=self.folder,
        )

    def foreign_images(self, nvcc: str) -> None:
        example = self.folder / "late-link"
        (example / "second.cu").write_text(
            'extern __device__ int used;\nextern "C" __global__ void reset() { used = 1; }\n'
        )
        for source, output, *flags in (
            ("foreign.cu", "foreign.ptx", "-ptx", "-rdc=true"),
            ("foreign.cu", "foreign.cubin", "-cubin", "-rdc=true"),
            ("foreign.cu", "foreign.fatbin", "-fatbin", "-rdc=true"),
            ("second.cu", "second.cubin", "-cubin", "-rdc=true"),
            ("second.cu", "whole.ptx", "-ptx"),
            ("second.cu", "whole.cubin", "-cubin"),
        ):
            run(nvcc, "-ccbin", "g++", "-arch=sm_90", *flags, source, "-o", output, cwd=example)
        project = self.copy("examples/late-link", "with-ptx")
        shutil.copy(example / "foreign.ptx", project)
        manifest = project / "cudapack.toml"
        manifest.write_text(manifest.read_text().replace('"]\nlate-link = true', '", "foreign.ptx"]'))
        self.build(project, "with-ptx", "--arch", "sm_90")


def main() -> None:
    cudapack, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
    folder.mkdir(parents=True)
    os.environ["PATH"] = f"{cudapack.parent}:{os.environ['PATH']}"
    version, nvcc = run("cudapack", "toolkit", "list", cwd=folder).split()[:2]
    (folder / "toolkit-version").write_text(version)
    with tempfile.TemporaryDirectory() as scratch:
        stage = Stage(folder, Path(scratch))
        for example in ("hello", "late-link", "device-libraries", "kernels-by-name", "pytorch", "jax"):
            stage.project(f"examples/{example}", "--arch", "sm_80,sm_90")
        for name in ("twins/a", "twins/b"):
            stage.project(f"tests/projects/{name}", "--arch", "sm_90")
        stage.project("tests/projects/fallbacks")
        stage.project("tests/projects/faithful")
        stage.project("tests/projects/frameworks")
        stage.project("tests/projects/hopper")
        stage.project("tests/projects/observed", "--set", "side=")
        stage.build(stage.copy("tests/projects/twins/a", "older"), "a-for-sm_80", "--arch", "sm_80")
        if "libcublas" in " ".join(path.name for path in Path(nvcc).parents[1].glob("lib*/libcublas.so*")):
            stage.project("tests/projects/gemm")
        shutil.copy(run("cudapack", "package", "wheel", cwd=stage.project("tests/projects/arrays")).strip(), folder)
        stage.wheel_released_with_cuda_12()
        stage.cmake()
        stage.foreign_images(nvcc)
        stage.python_packages(cudapack)
        stage.rust("tests/projects/twins", "twins", "twins-lld", "-Clink-arg=-fuse-ld=lld")
        stage.rust("tests/projects/twins", "twins", "twins-bfd", "-Clink-arg=-fuse-ld=bfd")
        stage.rust("tests/projects/unsealed", "unsealed", "unsealed")
        stage.rust("examples/optional", "total", "optional")
        stage.rust("examples/offload", "offload", "offload")
    # The other machine may lack GCC's offloading plugin, which must match its libgomp.
    (folder / "gomp").mkdir()
    for library in ("libgomp.so.1", "libgomp-plugin-nvptx.so.1"):
        shutil.copy(run("g++", f"-print-file-name={library}", cwd=folder).strip(), folder / "gomp")
    for script in Path(__file__).parent.glob("*.py"):
        shutil.copy(script, folder)
    print(f"staged for CUDA {version}; on a machine with a GPU, run: python3 {folder / 'test_gpu.py'}")


if __name__ == "__main__":
    main()
