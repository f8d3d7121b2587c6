"""Calls with the arrays of PyTorch, CuPy and JAX, on a GPU."""

import sys
import textwrap

from harness import Case, needs_cupy, needs_gpu, needs_jax, needs_torch

CALLS = """
import found, kernels, lib, per_thread
CALLS = {
    "stream": lambda x, y: lib.add_one(x, y, 32),
    "no stream": lambda x, y: lib.add_one_without_stream(x, y, 32),
    "struct": lambda x, y: lib.add_one_in_struct(lib.Pair(x, y), 32),
    "per thread": lambda x, y: per_thread.add_one(x, y, 32),
    "per thread, no stream": lambda x, y: per_thread.add_one_without_stream(x, y, 32),
    "module": lambda x, y: kernels.add(x, y, 1, 32, grid=1, block=32),
    "found": lambda x, y: found.cudapack_kernel("add")(x, y, 1.0, 32, grid=1, block=32),
}
"""
SPIN = """
spin = cupy.RawKernel('extern "C" __global__ void spin() { for (long s = clock64(); clock64() - s < 200000;) {} }', "spin")
"""
NONE_WRONG = [
    f"{name} 0" for name in ("stream", "no stream", "struct", "per thread", "per thread, no stream", "module", "found")
]


@needs_gpu
class Frameworks(Case):
    def lines(self, imports, code):
        return self.python("frameworks", f"import {imports}\n{CALLS}{textwrap.dedent(code)}").splitlines()

    @needs_torch
    def test_torch_busy_side_streams(self):
        code = """
            streams = [torch.cuda.Stream(), torch.cuda.Stream(), torch.cuda.default_stream()]
            CALLS["addresses"] = lambda x, y: lib.add_one(x.data_ptr(), y.data_ptr(), 32)
            CALLS["raw"] = lambda x, y: lib.raw.add_one_without_stream(ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(y.data_ptr()), 32)
            for name, call in CALLS.items():
                wrong = []
                for i in range(1500):
                    with torch.cuda.stream(streams[i % 3]):
                        x, y = torch.zeros(2, 32, device="cuda")
                        torch.cuda._sleep(200000)
                        x.fill_(i + 1)
                        call(x, y)
                        wrong.append((y != i + 2).any())
                torch.cuda.synchronize()
                print(name, int(torch.stack(wrong).sum()))"""
        *ours, raw = self.lines("torch", code)
        self.assertEqual(ours, [*NONE_WRONG, "addresses 0"])
        self.assertGreater(int(raw.split()[1]), 500, "the plain symbol shows that the streams were busy")

    @needs_cupy
    def test_cupy_busy_side_streams(self):
        code = """
            streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
            for name, call in CALLS.items():
                wrong = []
                for i in range(1000):
                    with streams[i % 2]:
                        x, y = cupy.zeros((2, 32), "float32")
                        spin((1,), (1,), ())
                        x.fill(i + 1)
                        call(x, y)
                        wrong.append((y != i + 2).any())
                cupy.cuda.Device().synchronize()
                print(name, sum(map(int, wrong)))"""
        self.assertEqual(self.lines("cupy", SPIN + textwrap.dedent(code)), NONE_WRONG)

    @needs_torch
    @needs_cupy
    def test_two_frameworks_and_a_given_stream(self):
        code = """
            first, second, given = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True), torch.cuda.Stream()
            wrong = 0
            for i in range(200):
                with torch.cuda.stream(first), second:
                    x, y = torch.zeros(32, device="cuda"), cupy.zeros(32, "float32")
                    torch.cuda._sleep(200000); x.fill_(i)
                    lib.add_one(x, y, 32)
                    wrong += int((y != i + 1).any())
                    torch.cuda._sleep(200000); x.fill_(1)
                    wrong += int(lib.matmul(x[None], x[:, None], stream=given).item() != 32)
            print(wrong)"""
        self.assertEqual(self.lines("torch, cupy", code), ["0"])

    @needs_torch
    def test_torch_graph_captures_or_raises(self):
        code = """
            x, y = torch.zeros(2, 32, device="cuda")
            other = torch.cuda.Stream()
            CALLS["given"] = lambda x, y: lib.add_one(x, y, 32, other)
            CALLS["addresses, no stream"] = lambda x, y: lib.add_one_without_stream(x.data_ptr(), y.data_ptr(), 32)
            CALLS["made"] = lambda x, y: y.copy_(lib.matmul(x[:, None], x[None, :1]).flatten() / x + lib.twice(1) - 1)
            for name, call in CALLS.items():
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph):
                    y.zero_()
                    said = message(call, x, y)
                x.fill_(4); graph.replay()
                print(name, y[31].item() if said == "no error" else "missing from the CUDA graph" in said)"""
        self.assertEqual(
            self.lines("torch", code),
            ["stream 5.0", "no stream True", "struct 5.0", "per thread 5.0", "per thread, no stream True", "module 5.0"]
            + ["found 5.0", "given 5.0", "addresses, no stream True", "made 5.0"],
        )

    @needs_cupy
    def test_cupy_graph_captures_or_raises(self):
        code = """
            (x, y), stream = cupy.zeros((2, 32), "float32"), cupy.cuda.Stream(non_blocking=True)
            cupy.cuda.Device().synchronize()
            for i, name in enumerate(("stream", "module", "no stream")):
                with stream:
                    stream.begin_capture()
                    said = message(CALLS[name], x, y)
                    graph = stream.end_capture()
                    x.fill(i); graph.launch(stream)
                    print(y[0], said[:5])"""
        self.assertEqual(self.lines("cupy", code), ["1.0 no er", "2.0 no er", "2.0 Error"])

    @needs_torch
    def test_host_memory_never_reaches_a_kernel(self):
        code = """
            host, y = numpy.ones(32, "float32"), torch.zeros(32, device="cuda")
            CALLS["api"] = lambda x, y: lib.add_one_through_api(x, y, 32)
            CALLS["attributes"] = lambda x, y: lib.add_one_with_attributes(x, y, 32)
            CALLS["declared"] = lambda x, y: lib.successors(x, y)
            print({message(call, x, y).split(" is in ")[-1] for call in CALLS.values() for x in (host, torch.ones(32))})
            lib.add_one_from_host(host, y, 32); print(y[0].item())
            pinned = torch.full([32], 7.0).pin_memory()
            print({(y.zero_(), call(pinned, y), y[0].item())[2] for call in CALLS.values()})"""
        self.assertEqual(
            self.lines("numpy, torch", code),
            ["{'host memory, which a kernel cannot read; pass a device array'}", "2.0", "{8.0}"],
        )

    @needs_torch
    def test_thread_without_a_context_gets_none(self):
        code = """
            x, y = torch.ones(2, 32, device="cuda")
            def work():
                context = ctypes.c_void_p()
                for call in (CALLS["stream"], CALLS["module"]):
                    call(y, y)
                    cuda.cuCtxGetCurrent(ctypes.byref(context)); print(context.value)
            thread = threading.Thread(target=work); thread.start(); thread.join()
            print(y[0].item())"""
        self.assertEqual(self.lines("threading, torch", code), ["None", "None", "3.0"])

    @needs_torch
    def test_torch_outputs_parameters_and_compile(self):
        code = """
            a, b = torch.nn.Parameter(torch.rand(3, 4, device="cuda")), torch.rand(4, 5, device="cuda")
            def model(a, b):
                y = torch.empty(15, device="cuda")
                lib.add_one(lib.matmul(a * 2, b), y, 15)
                kernels.add(y, y, 2, 15, grid=1, block=32)
                count, z = lib.successors(kernels.product(a, b, grid=1, block=(32, 1)))
                return y.view(3, 5) + z + count
            expected = 3 * (a @ b) + 19
            with torch.no_grad():
                print([torch.allclose(f(a, b), expected) for f in (model, torch.compile(model, fullgraph=True))])
            print(torch.allclose(torch.ops.frameworks_lib.matmul(a, b), a @ b), lib.matmul(a, b).requires_grad)
            print(message(lib.matmul, torch.ones(40, 1, device="cuda"), torch.ones(1, 40, device="cuda"))[:23])
            x = torch.tensor([0.5, 3], device="cuda")
            print(lib.widen_bfloat(x.bfloat16()).tolist(), lib.widen_e4m3(x.to(torch.float8_e4m3fn)).tolist())
            print(torch.library.opcheck(torch.ops.frameworks_kernels.product, (a.detach(), b, [1], [32], 0))["test_schema"])"""
        self.assertEqual(
            self.lines("torch", code),
            ["[True, True]", "True True", "Error: cudaErrorInvalid", "[0.5, 3.0] [0.5, 3.0]", "SUCCESS"],
        )

    @needs_cupy
    def test_cupy_makes_outputs(self):
        code = """
            a = cupy.arange(6, dtype="float32").reshape(2, 3)
            for c in (lib.matmul(a, a.T.copy()), kernels.product(a, a.T.copy(), grid=1, block=4)):
                print(type(c) is cupy.ndarray, c.tolist())
            print(message(lib.matmul, a, a.T)); print(message(lib.matmul, a, a))"""
        self.assertEqual(
            self.lines("cupy", code),
            ["True [[5.0, 14.0], [14.0, 50.0]]"] * 2
            + ["ValueError: b must be contiguous, in row-major order", "ValueError: b has 2 along axis 0, and k is 3"],
        )

    @needs_jax
    @needs_cupy
    def test_jax(self):
        code = """
            a, b = jnp.arange(12.0).reshape(3, 4), jnp.ones((4, 2))
            def model(a, b):
                count, c = lib.successors(lib.matmul(a * 2, b))
                return c + kernels.product(a, b, grid=1, block=32) + count
            print([bool((f(a, b) == 3 * (a @ b) + 7).all()) for f in (model, jax.jit(model))])
            x = jnp.array([0.5, 3])
            print(lib.widen_bfloat(x.astype(jnp.bfloat16)), jax.jit(lib.widen_e4m3)(x.astype(jnp.float8_e4m3fn)))
            slow = jax.jit(lambda m, i: jax.lax.fori_loop(0, 20, lambda _, m: m @ m, m)[0, :32] * 0 + i)
            eye, y, wrong = jnp.eye(2048), cupy.zeros(32, "float32"), 0
            for i in range(20):
                lib.add_one(slow(eye, i), y, 32)
                wrong += int(y[0] != i + 1)
            print(wrong, message(lib.add_one, y, x, 2)[:28])
            print("cudaErrorInvalid" in message(lambda: lib.matmul(jnp.ones((40, 1)), jnp.ones((1, 40))).block_until_ready()))"""
        self.assertEqual(
            self.lines("cupy, jax, jax.numpy as jnp", code),
            ["[True, True]", "[0.5 3. ] [0.5 3. ]", "0 ValueError: y is a JAX array", "True"],
        )

    @needs_jax
    def test_jax_with_many_numbers(self):
        code = """
            a, b = jnp.arange(12.0).reshape(3, 4), jnp.ones((4, 2))
            print(all(bool((kernels.product(a, b, grid=1, block=32 + n) == a @ b).all()) for n in range(20)))"""
        self.assertEqual(self.lines("jax.numpy as jnp", code), ["True"])

    @needs_torch
    def test_pytorch_example(self):
        self.assertRegex(
            self.output(sys.executable, "pytorch/main.py"), r"^opcheck: SUCCESS\nloss on cuda: \S+ to 0.00$"
        )

    @needs_jax
    def test_jax_example(self):
        self.assertRegex(self.output(sys.executable, "jax/main.py"), r"^on gpu: sum (\S+), as in JAX: \1\n.*True$")
