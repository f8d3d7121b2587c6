"""The GPU suite. It runs in a folder that stage.py has made, with nothing but Python's own library.

It runs the other files here too. Cases that need CuPy, PyTorch or JAX are skipped without them. The staged code is for sm_90.
"""

import json
import os
import shutil
import sys
import tempfile
import textwrap
import unittest
import zipfile
from pathlib import Path

from harness import DRIVER, HERE, TOOLKIT, Case, needs_cupy, needs_gpu, needs_new_driver, needs_torch


@needs_gpu
class Libraries(Case):
    def test_example(self):
        self.assertIn("sum: [11.0, 22.0, 33.0]", self.output(sys.executable, "hello/main.py"))

    def test_crate_with_optional_cuda(self):
        self.assertEqual(self.output("./optional"), "built with CUDA, for 32-bit sums\non the GPU: 6.5")

    def test_cmake_example(self):
        self.assertEqual(self.output("./cmake-app"), "blocks: 4\nsquares: 1 4 9")

    def test_sealed_library_calls_an_unsealed_one_and_back_into_rust(self):
        self.assertEqual(self.output("./unsealed"), "heard 31")

    def test_hopper_file_beside_device_linked_ones(self):
        self.assertEqual(self.python("hopper", "import demo; print(demo.portable(), demo.specific())"), "14 900")

    def test_twins_in_one_rust_binary(self):
        for linker in ("bfd", "lld"):
            self.assertEqual(self.output(f"./twins-{linker}"), "calls 1 2 1\nsums 180 270")

    def test_twins_in_one_python_process(self):
        code = """
            a, b = (ctypes.CDLL(f"{n}/cudapack-out/lib/lib{n}.so", ctypes.RTLD_GLOBAL) for n in "ab")
            print(a.a_run(10), b.b_run(10))"""
        self.assertEqual(self.python(".", code), "180 270")

    @unittest.skipUnless((HERE / "gemm").exists(), "the staging toolkit had no cuBLAS")
    def test_cublas_product(self):
        code = """
            a, b, c = ((ctypes.c_float * 4)(*values) for values in ([1, 2, 3, 4], [5, 6, 7, 8], [0] * 4))
            print(ctypes.CDLL("cudapack-out/lib/libgemm.so").product(a, b, c, 2), list(c))"""
        self.assertEqual(self.python("gemm", code), "0 [23.0, 34.0, 31.0, 46.0]")

    @needs_new_driver
    def test_newer_gpu_runs_the_ptx(self):
        for name in ("whole", "linked", "optimised", "virtual_only", "shared_ptx"):
            with self.subTest(name):
                self.assertEqual(self.python("fallbacks", f"import {name}; print({name}.successor(41))"), "42")
        self.assertEqual(self.python("a-for-sm_80", "import a; print(a.a_run(10))"), "180")

    def test_no_kernel_image_names_the_gpu_and_the_architectures(self):
        # The driver ignores machine code when this is set, and sm_90a has no PTX.
        code = "import os; os.environ['CUDA_FORCE_PTX_JIT'] = '1'; import elsewhere; print(message(elsewhere.successor, 1))"
        self.assertRegex(
            self.python("fallbacks", code), r"NoKernelImage.*NVIDIA .* is sm_90, and elsewhere was built for sm_90a"
        )

    def test_diamond_shares_one_counter(self):
        self.assertEqual(self.output(sys.executable, "device-libraries/main.py"), "counter: 3232")

    @unittest.skipUnless(shutil.which("cuobjdump"), "no cuobjdump")
    def test_lto_inlines_across_files(self):
        code = self.output("cuobjdump", "-sass", "-arch", "sm_90", "device-libraries/cudapack-out/lib/libdiamond.so")
        self.assertIn("Function : _Z4walkv", code)
        self.assertRegex(code, r"\b(REDG?|ATOMG)\.")
        self.assertNotIn("CALL", code)

    def test_offloaded_loops_report_the_gpu(self):
        self.assertEqual(
            self.output("./offload", LD_LIBRARY_PATH=f"{HERE / 'gomp'}:{os.environ.get('LD_LIBRARY_PATH', '')}"),
            "OpenACC: [2.0, 4.0, 6.0, 8.0], 4 iterations on the GPU, live: true\n"
            "OpenMP: [6.0, 12.0, 18.0, 24.0], 4 iterations on the GPU, live: true",
        )


@needs_gpu
class Faithful(Case):
    def lines(self, name, *lines):
        return self.python("faithful", "\n".join([f"import {name} as lib", *lines])).splitlines()

    def test_failed_launch_before_a_thrust_copy_and_on_a_worker(self):
        for call in ("before_a_copy", "on_a_worker"):
            failed, after = self.lines("failures", f"print(message(lib.{call}, 4096)); print(lib.{call}(32))")
            self.assertRegex(failed, "^Error: cudaErrorInvalid(Configuration|Value)")
            self.assertEqual(after, "32")

    def test_launch_that_the_function_deals_with_is_no_failure(self):
        self.assertEqual(self.lines("careful", "print(lib.most_threads(4096))"), ["1024"])

    COUNT = "lib.count_one(); lib.count_one(); print(lib.twice_the_count())"

    def test_automatic_lto_keeps_one_state_a_managed_variable_and_nested_launches(self):
        for name, lto in (("automatic", True), ("without_lto", False)):
            self.assertEqual(json.loads((HERE / f"faithful/cudapack-out/{name}.json").read_text())["lto"], lto)
            self.assertEqual(self.lines(name, self.COUNT), ["4"])

    @needs_new_driver
    def test_automatic_lto_runs_on_a_newer_gpu(self):
        self.assertEqual(self.lines("older", self.COUNT), ["4"])

    def test_per_thread_stream_is_that_of_cxx_files_and_of_the_helpers(self):
        code = "lib.start(); lib.cudapack_synchronize(); print(lib.default_stream_id() == lib.own_stream_id(), cuda.cuStreamQuery(ctypes.c_void_p(2)))"
        self.assertEqual(self.lines("per_thread", code), ["True 0"])

    @needs_cupy
    def test_launcher_counts_static_shared_memory(self):
        code = "import cupy; x = cupy.zeros(1, 'int32'); lib.fill(x, lib.Fill(last=8191), grid=1, block=1, shared_bytes=32768); print(x)"
        self.assertEqual(self.lines("tiles", code), ["[7]"])


@needs_gpu
class Modules(Case):
    FILES = ("filters.sm_90.cubin", "filters.fatbin", *(["filters.ptx"] if DRIVER and DRIVER >= TOOLKIT else []))

    def test_driver_loads_by_name(self):
        code = """
            context, module, kernel, memory = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64()
            cuda.cuInit(0); cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0); cuda.cuCtxSetCurrent(context)
            assert cuda.cuModuleLoad(ctypes.byref(module), b"cudapack-out/modules/%s") == 0
            cuda.cuMemAlloc_v2(ctypes.byref(memory), 12)
            def run(name, values, *arguments):
                assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, name) == 0
                cuda.cuMemcpyHtoD_v2(memory, values, 12)
                launch(kernel.value, 3, memory, *arguments, ctypes.c_int(3))
                cuda.cuMemcpyDtoH_v2(values, memory, 12)
                return list(values)
            bias = ctypes.c_uint64()
            assert cuda.cuModuleGetGlobal_v2(ctypes.byref(bias), None, module, b"bias") == 0
            cuda.cuMemcpyHtoD_v2(bias, ctypes.byref(ctypes.c_float(0.5)), 4)
            print(run(b"addTwo", (ctypes.c_int * 3)(1, 2, 3), memory), run(b"scale_f32", (ctypes.c_float * 3)(1, 2, 3), ctypes.c_float(2)))"""
        for file in self.FILES:
            self.assertEqual(self.python("kernels-by-name", code % file), "[3, 4, 5] [2.5, 4.5, 6.5]")

    @needs_cupy
    def test_cupy_loads_by_name(self):
        code = f"""
            import cupy
            for file in {self.FILES}:
                module = cupy.RawModule(path="cudapack-out/modules/" + file)
                i, f = cupy.arange(3, dtype="int32"), cupy.arange(3, dtype="float32")
                module.get_function("addTwo")((1,), (3,), (i, i, cupy.int32(3)))
                module.get_function("scale_f32")((1,), (3,), (f, cupy.float32(2), cupy.int32(3)))
                print(i.tolist(), f.tolist())"""
        self.assertEqual(
            self.python("kernels-by-name", code).splitlines(), ["[2, 3, 4] [0.0, 2.0, 4.0]"] * len(self.FILES)
        )

    @needs_cupy
    @needs_new_driver
    def test_ptx_constant_in_rust_loads(self):
        code = """
            import cupy, subprocess, tempfile
            with tempfile.NamedTemporaryFile(suffix=".ptx") as file:
                subprocess.run(["./unsealed", "ptx"], stdout=file, check=True)
                values = cupy.arange(3, dtype="int32")
                cupy.RawModule(path=file.name).get_function("twice")((1,), (3,), (values,))
            print(values.tolist())"""
        self.assertEqual(self.python(".", code), "[0, 2, 4]")

    @needs_cupy
    def test_example(self):
        self.assertEqual(
            self.output(sys.executable, "kernels-by-name/main.py"),
            "addTwo: [2, 3, 4, 5]\nscale_f32: [2.5, 2.5, 2.5, 2.5]",
        )


@needs_gpu
class LateLink(Case):
    USE = "arena.init(64, 100); launch(arena.cudapack_kernel('fill'), 4); print(arena.total())"

    def arena(self, *lines, project="late-link"):
        return self.python(project, "\n".join(["import arena", *lines]))

    @needs_new_driver
    def test_nvrtc_kernel_shares_the_state(self):
        nvrtc = next(Path(shutil.which("nvcc")).resolve().parents[1].glob("lib*/libnvrtc.so*"), "libnvrtc.so")
        self.assertEqual(self.output(sys.executable, "late-link/main.py", nvrtc), "total: 406")

    @needs_new_driver
    def test_each_format(self):
        for file in ("foreign.cubin", "foreign.fatbin", "foreign.ptx"):
            self.assertEqual(self.arena(f"arena.cudapack_link(image('{file}'))", self.USE), "406")

    def test_works_with_no_link(self):
        self.assertEqual(self.arena("arena.init(64, 100); print(arena.total())"), "0")

    @needs_new_driver
    def test_several_images_and_a_second_link(self):
        after = "launch(arena.cudapack_kernel('reset'), 1); print(100 <= arena.total() <= 103)"
        together = "arena.cudapack_link(image('foreign.cubin'), image('second.cubin'))"
        in_turn = "arena.cudapack_link(image('foreign.cubin')); arena.cudapack_link(image('second.cubin'))"
        for link in (together, in_turn):
            self.assertEqual(self.arena(link, self.USE, after), "406\nTrue")

    @needs_new_driver
    def test_link_after_use_is_refused_and_changes_nothing(self):
        late = "print(message(arena.cudapack_link, image('second.cubin'))); print(arena.total())"
        self.assertRegex(
            self.arena("arena.cudapack_link(image('foreign.cubin'))", self.USE, late), r"^406\n.*already in use.*\n406$"
        )
        self.assertIn("already in use", self.arena("arena.init(1, 1)", late))

    @needs_new_driver
    def test_link_error_has_the_log_and_changes_nothing(self):
        broken = ".version 7.0\\n.target sm_80\\n.address_size 64\\n.extern .func missing();\\n.visible .entry k() { call missing; ret; }"
        printed = self.arena(
            f"print(message(arena.cudapack_link, '{broken}'))", "arena.cudapack_link(image('foreign.cubin'))", self.USE
        )
        self.assertRegex(printed, r"(?s)Undefined reference to 'missing'.*\n406$")

    def test_old_driver_is_named(self):
        expected = "no error" if DRIVER >= TOOLKIT else "the driver's linker is older than CUDA"
        self.assertIn(expected, self.arena("print(message(arena.cudapack_link, image('foreign.cubin')))"))

    @needs_new_driver
    def test_image_with_its_own_copy_is_refused(self):
        for file in ("whole.cubin", "whole.ptx"):
            self.assertRegex(
                self.arena(f"print(message(arena.cudapack_link, image('{file}')))"), "own copy of `used`|-rdc=true"
            )

    def test_unknown_kernel(self):
        self.assertIn("no kernel `nothing`", self.arena("print(message(arena.cudapack_kernel, 'nothing'))"))

    @needs_new_driver
    def test_link_racing_with_use_either_wins_or_fails(self):
        code = """
            import arena, threading, time
            results = []
            linker = threading.Thread(target=lambda: results.append(message(arena.cudapack_link, image('foreign.cubin'))))
            user = threading.Thread(target=arena.init, args=(64, 100))
            for thread in (linker, user)[::%d]:
                thread.start()
            linker.join(); user.join()
            if results == ["no error"]:
                launch(arena.cudapack_kernel('fill'), 4)
            print(results[0][:40], arena.total())"""
        for order in (1, -1):
            self.assertRegex(self.python("late-link", code % order), r"^no error 406$|already in.* 0$")

    def test_ptx_among_sources(self):
        self.assertEqual(self.arena(self.USE, project="with-ptx"), "406")


@needs_gpu
class Wheel(Case):
    FOLDER = HERE

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        zipfile.ZipFile(next(self.FOLDER.glob("arrays-*.whl"))).extractall(folder.name)
        self.site = folder.name

    def installed(self, code):
        return self.python("hello", "import arrays\n" + textwrap.dedent(code), self.site).splitlines()

    @needs_torch
    def test_torch_in_place_on_the_callers_stream(self):
        code = """
            import torch
            x, stream = torch.ones(3, device="cuda"), torch.cuda.Stream()
            h, b = torch.ones(2, device="cuda", dtype=torch.half), torch.ones(2, device="cuda", dtype=torch.bfloat16)
            arrays.scale_half(h, 1.5, 2); arrays.scale_bfloat(b, 2, 2); torch.cuda.synchronize()
            arrays.scale(x, 3, 3, stream)
            print(stream.query(), torch.cuda.default_stream().query())
            stream.synchronize()
            print(x.tolist(), h.tolist(), b.tolist())
            print(message(arrays.scale, x.double(), 1, 3)); print(message(arrays.scale, torch.ones(3, 2, device="cuda").T, 1, 3))"""
        self.assertEqual(
            self.installed(code),
            [
                "False False",
                "[3.0, 3.0, 3.0] [1.5, 1.5] [2.0, 2.0]",
                "TypeError: x must hold float32, not float64",
                "ValueError: x must be contiguous, in row-major order",
            ],
        )

    @needs_cupy
    def test_cupy_in_place_on_the_callers_stream(self):
        code = """
            import cupy
            x, stream = cupy.ones(3, dtype="float32"), cupy.cuda.Stream(non_blocking=True)
            arrays.scale(x, 3, 3, stream)
            print(stream.done, cupy.cuda.Stream.null.done)
            arrays.cudapack_synchronize(stream)
            print(x.tolist())"""
        self.assertEqual(self.installed(code), ["False False", "[3.0, 3.0, 3.0]"])

    @needs_cupy
    def test_linked_module_takes_a_struct(self):
        code = """
            import array, cupy
            from arrays import shapes
            x, affine = cupy.ones(2, dtype="float32"), shapes.Affine(1, shapes.float4(0, 0, 0, 20), 3)
            shapes.apply(x, affine, grid=1, block=2)
            print(x.tolist(), shapes.cudapack_variable("extra")[1])
            print(message(shapes.apply, array.array("f", [1]), affine, grid=1, block=1)[:33])"""
        self.assertEqual(self.installed(code), ["[1023.0, 1023.0] 4", "TypeError: x is in host memory, w"])

    def test_failed_launch_and_exception_arrive_once(self):
        code = "print(message(arrays.scale, None, 1, 5000)); print(message(arrays.checked_half, 3)); print(arrays.checked_half(4))"
        failed, thrown, after = self.installed(code)
        self.assertRegex(failed, "^Error: cudaErrorInvalid(Configuration|Value)")
        self.assertEqual((thrown, after), ("Error: n is odd", "2"))


class WheelReleasedWithCuda12(Wheel):
    """The frameworks here may be built for a later CUDA, whose runtime is then in the same process."""

    FOLDER = HERE / "released-with-cuda-12"

    def test_runtime_inside_is_cuda_12(self):
        self.assertEqual(self.installed("print(arrays.runtime_version())"), ["12040"])


if __name__ == "__main__":
    unittest.main(module=None, argv=[sys.argv[0], "discover", "-v", "-s", str(HERE), *sys.argv[1:]])
