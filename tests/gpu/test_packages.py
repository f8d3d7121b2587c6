"""The examples that are built where they run, with this machine's toolkit and Python."""

import subprocess
import sys
import zipfile

from harness import HERE, Case, needs_gpu, needs_torch

PACKAGES = HERE / "packages"


@needs_gpu
class Packages(Case):
    def cudapack(self, example, *arguments):
        variables = {"PYTHONPATH": str(PACKAGES / "site"), "CUDAPACK_PYTHON": sys.executable}
        return self.output(PACKAGES / "cudapack", *arguments, "--arch=native", cwd=PACKAGES / example, **variables)

    def installed(self, example, code=None):
        site = PACKAGES / f"{example}-site"
        with zipfile.ZipFile(self.cudapack(example, "package", "wheel")) as wheel:
            wheel.extractall(site)
        return self.output(sys.executable, "-c", code or (PACKAGES / example / "main.py").read_text(), cwd=site)

    def test_mixed_package(self):
        self.assertEqual(self.installed("mixed", "import smooth; print(smooth.smooth([0, 2, 4]))"), "[1.0, 2.0, 3.0]")

    def test_nanobind_extension(self):
        self.assertEqual(self.installed("nanobind"), "count: 4")

    @needs_torch
    def test_pytorch_extension(self):
        self.assertEqual(self.installed("torch-extension"), "squares: [1.0, 2.0, 5.0, 10.0]")

    @needs_torch
    def test_load_runs_the_edited_kernel(self):
        code = """if True:
            import cudapack, pathlib, torch
            x, file = torch.zeros(2, device="cuda"), pathlib.Path("edited.cu")
            for n in (1, 20):
                file.write_text("__global__ void add(float* x) { x[threadIdx.x] += %d; }" % n)
                cudapack.load(file).add(x, grid=1, block=2)
                file.write_text(file.read_text() + "void run(float* x, cudaStream_t s) { add<<<1, 1, 0, s>>>(x); }")
                cudapack.load(file).run(x)
            cudapack.load(source=file.read_text(), profile="dev").run(x)
            print(x.tolist())"""
        path = self.output(PACKAGES / "cudapack", "python-path")
        self.assertEqual(self.output(sys.executable, "-c", code, cwd=PACKAGES, PYTHONPATH=path), "[62.0, 21.0]")

    def project(self, name, files):
        (PACKAGES / name).mkdir(exist_ok=True)
        for file, text in files.items():
            (PACKAGES / name / file).write_text(text)
        return PACKAGES / name

    def test_linked_archive_with_its_own_device_link_launches_from_a_kernel(self):
        step = """
            __global__ void child(int* x) { *x = 42; }
            __global__ void parent(int* x) { child<<<1, 1>>>(x); }
            int step() { int* x; cudaMallocManaged(&x, 4); parent<<<1, 1>>>(x); cudaDeviceSynchronize(); return *x; }"""
        manifest = '[package]\nname = "p"\n[library.p]\nsources = ["a.cpp"]\nlinks = ["step"]\nlink-dirs = ["."]'
        caller = "int step();\nint answer() { return step(); }"
        folder = self.project("linked", {"cudapack.toml": manifest, "step.cu": step, "a.cpp": caller})
        nvcc = [self.output(PACKAGES / "cudapack", "toolkit", "list").split()[1], "-arch=native", "-Xcompiler=-fPIC"]
        self.output(*nvcc, "-dc", "step.cu", cwd=folder)
        self.output(*nvcc, "-dlink", "step.o", "-lcudadevrt", "-o", "link.o", cwd=folder)
        self.output("ar", "rcs", "libstep.a", "step.o", "link.o", cwd=folder)
        self.cudapack("linked", "build")
        self.assertEqual(self.python("packages/linked", "import p; print(p.answer())"), "42")

    def test_device_link_under_the_host_compilers_lto(self):
        user = """
            __device__ int value();
            __global__ void fill(int* x) { *x = value(); }
            int answer() { int* x; cudaMallocManaged(&x, 4); fill<<<1, 1>>>(x); cudaDeviceSynchronize(); return *x; }"""
        manifest = '[package]\nname = "p"\n[library.p]\nsources = ["*.cu"]\nnvcc-flags = ["-Xcompiler=-flto"]'
        self.project("lto", {"cudapack.toml": manifest, "a.cu": user, "b.cu": "__device__ int value() { return 42; }"})
        self.cudapack("lto", "build")
        self.assertEqual(self.python("packages/lto", "import p; print(p.answer())"), "42")

    def test_sanitizer_fails_a_test_that_passes_without_it(self):
        self.assertTrue(self.cudapack("mixed", "test").endswith("1 passed"))
        source = """
            __global__ void k(int* x) { x[1] = 1; }
            int main() { int* x; cudaMalloc(&x, 4); k<<<1, 1>>>(x); cudaDeviceSynchronize(); }"""
        manifest = '[package]\nname = "p"\n[test.overrun]\nsources = ["t.cu"]'
        folder = self.project("overrun", {"cudapack.toml": manifest, "t.cu": source})
        self.assertTrue(self.cudapack("overrun", "test").endswith("1 passed"))
        command = [PACKAGES / "cudapack", "test", "--arch=native", "--sanitize"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if "Device not supported" in result.stdout:
            self.skipTest("compute-sanitizer does not work on this machine")
        self.assertEqual(result.returncode, 1)
        self.assertIn("Invalid __global__ write", result.stdout)
        self.assertTrue(self.cudapack("mixed", "test", "--sanitize").endswith("1 passed"))
