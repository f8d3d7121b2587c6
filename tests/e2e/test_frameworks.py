"""The real PyTorch and JAX, with host arrays."""

import re
import textwrap

import pytest
from support import FAILURE, Project

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def run(module_project):
    module_project.copy_from("tests/projects/shaped").build()
    return lambda imports, code: module_project.python(
        FAILURE + textwrap.dedent(code), imports, "python-frameworks"
    ).splitlines()


# Without DLPack's exchange API, it stands for the versions before 2.10.
OLDER = "torch; del torch.Tensor.__dlpack_c_exchange_api__; import demo"


@pytest.mark.parametrize("imports", ["demo, torch", "torch, demo", OLDER])
def test_torch_tensors(run, imports):
    code = """
        a = torch.arange(6.0).reshape(2, 3); b = a.T.contiguous(); z = torch.tensor([1 + 2j])
        print(demo.matmul(a, b), demo.swapped(z), demo.narrow(a[0]))
        print(demo.widen_bfloat(a[1].bfloat16()), demo.widen_e4m3(a[1].to(torch.float8_e4m3fn)))
        weight = torch.nn.Parameter(torch.ones(2)); demo.scale(weight, 3, 2); print(demo.first(weight), demo.first(a[1]))
        failure(demo.real_part, z.conj()); failure(demo.first, z.conj().imag); failure(demo.first, a.T)
        failure(demo.first, a.to_sparse()); failure(demo.first, a.to("meta")); failure(demo.widen_bfloat, a.half())
        failure(demo.first, torch.masked.masked_tensor(a, a > 1))
        calls = []; sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
        demo.scale(a, 1, 6); sys.setprofile(None); print(calls)
        """
    *said, calls = run(imports, code)
    assert said == [
        "tensor([[ 5., 14.],",
        "        [14., 50.]]) tensor([2.+1.j]) tensor([0., 1., 2.], dtype=torch.bfloat16)",
        "tensor([3., 4., 5.]) tensor([3., 4., 5.])",
        "3.0 3.0",
        "ValueError: z is a conjugate view, whose memory holds other values; pass z.resolve_conj()",
        "ValueError: x is a negative view, whose memory holds other values; pass x.resolve_neg()",
        "ValueError: x must be contiguous, in row-major order",
        "TypeError: x must be a dense tensor",
        "TypeError: x is a tensor with no memory of its own on the host or on a CUDA GPU",
        "TypeError: x must hold bfloat16, not float16",
        "TypeError: x has a mask, which C cannot see; pass x.to_tensor(0)",
    ]
    frames = calls.replace(", 'is_dynamo_compiling'", "")
    assert (
        frames.startswith("['scale', 'read'") and "convert" not in frames if imports == OLDER else frames == "['scale']"
    )


def test_torch_operators(run):
    code = """
        a, b = torch.rand(2, 3), torch.rand(3, 4)
        def model(a, b):
            c = demo.matmul(a * 2, b)
            demo.scale(c, 0.5, c.numel())
            demo.saxpy(1, demo.matmul(a, b, torch.empty_like(c), k=3), c)
            count, low, _ = demo.extremes(c)
            return c - low + count
        def reference(a, b): return 2 * (a @ b) - 2 * (a @ b).min() + 4 * len(a)
        compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
        print([torch.allclose(f(x, b), reference(x, b)) for f in (model, compiled) for x in (a, torch.rand(5, 3), torch.rand(7, 3))])
        for name, arguments in {"matmul": (a, b), "saxpy": (2.0, a, a + 1), "extremes": (a,), "scale": (a + 1, 2.0, 6)}.items():
            operator = getattr(torch.ops.demo, name)
            print(operator.default._schema, *set(torch.library.opcheck(operator, arguments).values()))
        print(torch.ops.demo_kernels.copy.default._schema, demo.matmul(a.to("meta"), b.to("meta")).shape)
        print(torch.allclose(torch.ops.demo.matmul(b.T, b), b.T @ b), torch.vmap(demo.matmul)(a[None], b[None]).shape)
        failure(demo.extremes, a.to("meta"))
        with_struct = lambda x: demo.affine(x, demo.Line(2), None)
        print(torch.allclose(torch.compile(with_struct, backend="eager")(a), 2 * a))

        a.requires_grad_()
        for call in (lambda: demo.matmul(a, b), lambda: with_struct(a)):
            try: call().sum().backward()
            except RuntimeError as error: print("no autograd formula" in str(error) or str(error))
        torch.library.register_autograd(
            "demo::matmul", lambda ctx, dc: (demo.matmul(dc.contiguous(), ctx.b.T.contiguous()), None),
            setup_context=lambda ctx, inputs, output: setattr(ctx, "b", inputs[1]))
        demo.matmul(a, b).sum().backward()
        with torch.no_grad(): print(torch.allclose(a.grad, b.sum(1).expand(2, 3)), demo.matmul(a, b).requires_grad)
        """
    assert run("demo, kernels, torch", code) == [
        str([True] * 6),
        "demo::matmul(Tensor a, Tensor b) -> Tensor SUCCESS",
        "demo::saxpy(float a, Tensor x, Tensor(a3!) y) -> () SUCCESS",
        "demo::extremes(Tensor x) -> (Tensor, Tensor, Tensor) SUCCESS",
        "demo::scale(Tensor(a0!)? x, float factor, SymInt n) -> () SUCCESS",
        "demo_kernels::copy(Tensor x, SymInt[] grid, SymInt[] block, SymInt shared_bytes) -> Tensor torch.Size([2, 4])",
        "True torch.Size([1, 2, 4])",
        "RuntimeError: Tensor.item() cannot be called on meta tensors",
        "True",
        "True",
        "affine has no gradient; call it inside a torch.autograd.Function",
        "True False",
    ]


def test_jax(run):
    code = """
        a = jnp.arange(6.0).reshape(2, 3); b = np.ones((3, 1), "f4")
        def model(a):
            count, low, _ = demo.extremes(demo.affine(a, demo.Line(2, 1), a[1]))
            return demo.matmul(a, b).ravel() + low + count
        print(model(a), jax.jit(model)(a), jax.vmap(model)(a[None]), isinstance(demo.matmul(a, b), jax.Array))
        print(demo.widen_bfloat(a[1].astype(jnp.bfloat16)), jax.jit(demo.widen_e4m3)(a[1].astype(jnp.float8_e4m3fn)), demo.narrow(a).dtype)
        print(demo.widen_bfloat(np.ones(1, ml_dtypes.bfloat16)), demo.widen_e4m3(np.ones(1, ml_dtypes.float8_e4m3fn)), demo.narrow(b).dtype)
        print(demo.first(jax.jit(lambda m: (m @ m @ m)[0])(jnp.ones((500, 500)))))
        failure(demo.scale, a, 2, 6); failure(demo.saxpy, 1, a, a); failure(demo.matmul, a, b, a); failure(jax.jit(demo.first), a)
        failure(jax.jit(demo.matmul), a, a); failure(demo.matmul, a, np.ones((3, 1))); failure(demo.on_device, a)
        try: demo.extremes(a[:0])[0].block_until_ready()
        except Exception as error: print("nothing is extreme" in str(error))
        """
    assert run("demo, jax, jax.numpy as jnp, ml_dtypes, numpy as np", code) == [
        "[13. 22.] [13. 22.] [[13. 22.]] True",
        "[3. 4. 5.] [3. 4. 5.] bfloat16",
        "[1.] [1.] bfloat16",
        "250000.0",
        "ValueError: x is a JAX array, which nothing may write to; declare it `out` in `arrays`",
        "ValueError: y is a JAX array, which nothing may write to; declare it `out` in `arrays`",
        "ValueError: the function writes to c, which a call with JAX arrays cannot do",
        "TypeError: x is being traced by JAX, which needs the function's outputs in the manifest's `arrays`",
        "ValueError: b has 2 along axis 0, and k is 3",
        "TypeError: b must hold float32, not float64",
        "TypeError: x must be on a GPU",
        "True",
    ]


def test_a_million_calls_leak_nothing(run):
    code = """
        array, tensor, buffer = numpy.ones((2, 2), "f4"), torch.ones(2, 2), memoryview(numpy.ones(4, "f4"))
        line, factor, empty = demo.Line(), 1.0 + 0, numpy.ones(0, "f4")
        def fails(*call):
            try: call[0](*call[1:])
            except (TypeError, ValueError, demo.Error): return
            raise AssertionError(call)
        def calls(count):
            for _ in range(count * 10):
                demo.scale(array, factor, 4); demo.scale(tensor, factor, 4); demo.first(array); demo.matmul(array, array, array)
            for _ in range(count):
                demo.matmul(array, array); demo.extremes(tensor); demo.affine(buffer, line, None)
                fails(demo.first, line); fails(demo.matmul, array, buffer); fails(demo.extremes, empty)
        def state():
            gc.collect()
            sys._clear_type_cache()  # it keeps a varying number of attributes' names alive
            references = [sys.getrefcount(x) for x in (array, tensor, buffer, line, factor, empty, None, True, False)]
            return references, sys.getallocatedblocks(), int(open("/proc/self/statm").read().split()[1])
        array[:] = 0; calls(2000); before = state(); calls(25000); after = state()
        print(before[0] == after[0], abs(after[1] - before[1]) < 100, after[2] - before[2] < 50)
        """
    assert run("demo, gc, numpy, torch", code) == ["True True True"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("pytorch", r"opcheck: SUCCESS\nloss on cpu: \S+ to 0.00"), ("jax", r"on cpu: sum (\S+), as in JAX: \1\n.*True")],
)
def test_example(project, name, expected):
    project.copy_from("examples")
    example = Project(project / name, project.env | {"TORCHINDUCTOR_CACHE_DIR": str(project / "inductor")})
    example.build("--arch", "sm_80")
    assert re.fullmatch(expected, example.output("python-frameworks", "main.py"))
