"""Memory outlives the kernel that uses it, streams are ordered both ways, and no work escapes a graph's capture."""

import textwrap

from harness import Case, needs_cupy, needs_gpu, needs_torch

FOREIGN = """
import kernels, lib, per_thread
class Interface:
    def __init__(self, array, **changes):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__ | changes
class Dlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__
"""
# Loading a kernel waits for the GPU, and would hide a race.
WITH_TORCH = """
import torch
x, y = torch.ones(32, device="cuda"), torch.zeros(32, device="cuda")
lib.add_one_late(x, y); torch.full([32], 0.0, device="cuda"); y.zero_(); torch.cuda.synchronize()
"""
WITH_CUPY = """
import cupy
x, y = cupy.ones(32, "f"), cupy.zeros(32, "f")
lib.add_one_late(x, y); x.copy(); cupy.full(32, 0, "f"); y.fill(0); cupy.cuda.Device().synchronize()
"""


@needs_gpu
class Lifetimes(Case):
    def lines(self, prelude, code):
        return self.python("frameworks", FOREIGN + prelude + textwrap.dedent(code)).splitlines()

    @needs_torch
    def test_temporary_tensors(self):
        code = """
            for stream in (None, torch.cuda.Stream(), torch.Stream(device="cuda")):
                y.zero_(); lib.add_one_late(x.clone(), y, stream)
                later = torch.full([32], 50.0, device="cuda")
                print(y[0].item())
            for call in (lib.add_one_late, lib.copy_late):
                call(torch.ones(32).pin_memory(), y)
                later = torch.full([32], 50.0).pin_memory()
                print(y[0].item())
            import weakref
            pinned = torch.ones(32).pin_memory(); watched = weakref.ref(pinned)
            lib.add_one(pinned, y, 32); del pinned; torch.cuda.synchronize()
            lib.add_one(later, y, 32); print(watched() is None)"""
        self.assertEqual(self.lines(WITH_TORCH, code), ["2.0", "2.0", "2.0", "2.0", "1.0", "True"])

    @needs_cupy
    def test_arrays_of_other_libraries(self):
        code = """
            for wrap, stream in ((Interface, cupy.cuda.Stream(non_blocking=True)), (Interface, None), (Dlpack, None)):
                with cupy.cuda.Stream(non_blocking=True):
                    x.copy(); y.fill(0)
                    lib.add_one_late(wrap(x.copy()), wrap(y), stream)
                    later = cupy.full(32, 50, "f")
                    print(y.copy()[0])"""
        self.assertEqual(self.lines(WITH_CUPY, code), ["2.0"] * 3)

    @needs_torch
    def test_every_call_is_captured_or_refused(self):
        code = """
            pinned = torch.full([32], 7.0).pin_memory()
            unordered = Dlpack(y); unordered.__dlpack__ = lambda **options: y.__dlpack__(stream=-1)
            calls = {
                "no stream named": lambda: lib.add_one(Interface(x, stream=None), Interface(y, stream=None), 32),
                "legacy stream named": lambda: lib.add_one(Interface(x, stream=1), Interface(y, stream=1), 32),
                "dlpack": lambda: lib.add_one(x, unordered, 32),
                "memset": lambda: lib.clear(y.data_ptr(), 128),
                "memset per thread": lambda: per_thread.clear(y.data_ptr(), 128),
                "pinned": lambda: lib.add_one(pinned, y, 32),
                "pinned, no stream": lambda: lib.add_one_without_stream(pinned, y.data_ptr(), 32),
                "host alone": lambda: y.add_(lib.twice(1) + per_thread.twice(1)),
            }
            for name, call in calls.items():
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph):
                    x.fill_(5); y.fill_(3)
                    said = message(call)
                torch.cuda.synchronize(); y.zero_(); graph.replay()
                print(name, y[0].item() if said == "no error" else "CUDA graph" in said or said)
            lib.clear(y.data_ptr(), 128); print(y[0].item())"""
        self.assertEqual(
            self.lines(WITH_TORCH, code),
            ["no stream named 6.0", "legacy stream named True", "dlpack True", "memset True", "memset per thread True"]
            + ["pinned 8.0", "pinned, no stream True", "host alone 7.0", "0.0"],
        )

    @needs_torch
    def test_green_context_has_the_same_variables(self):
        code = """
            green = torch.cuda.GreenContext.create(16, 0)
            green.set_context(); kernels.set_bias(5, grid=1, block=1); torch.cuda.synchronize()
            address = kernels.cudapack_variable("bias"); green.pop_context()
            kernels.get_bias(y, grid=1, block=1); print(y[0].item(), address == kernels.cudapack_variable("bias"))
            kernels.set_bias(7, grid=1, block=1); torch.cuda.synchronize()
            green.set_context(); kernels.get_bias(y, grid=1, block=1); print(y[0].item()); green.pop_context()"""
        self.assertEqual(self.lines(WITH_TORCH, code), ["5.0 True", "7.0"])
