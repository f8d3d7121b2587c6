"""A call under each of PyTorch's modes and JAX's transformations gives what the framework's own operation does, or raises."""

import json

import pytest
from support import ROOT

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def built(module_project):
    module_project.copy_from("tests/projects/observed").build()
    return module_project


def outcomes(project, script, *arguments):
    """By mode and operation: "equal", "raises", or what differed."""
    project.env |= {"PYTHONPATH": str(project.out / "bindings"), "JAX_PLATFORMS": "cpu"}
    return json.loads(project.output("python-frameworks", "-B", ROOT / "tests/gpu" / script, *arguments))


def wrong(results):
    return {case: said for case, said in results.items() if said not in ("equal", "raises")}


@pytest.mark.parametrize("reading", ["natively", "through-python"])
def test_torch_modes(built, reading):
    results = outcomes(built, "torch_modes.py", "cpu", reading)
    assert wrong(results) == {}
    # Raising is allowed only where cudapack cannot be right.
    assert {said for case, said in results.items() if case.startswith(("eager", "no_grad", "inference"))} == {"equal"}
    for mode in ("jit.trace", "make_fx", "make_fx symbolic", "export", "compile", "dispatch mode"):
        for operation in ("out", "given out", "inout", "in and inout", "undeclared", "view"):
            assert results[f"{mode}: {operation}"] == "equal"
    for mode in ("reverse", "checkpoint", "reentrant checkpoint", "forward", "vmap", "compiled reverse"):
        assert results[f"{mode}: in a Function"] == "equal"
    assert results["reverse: registered"] == results["vmap: out"] == results["compile: struct"] == "equal"


def test_jax_transformations(built):
    results = outcomes(built, "jax_transformations.py", "cpu")
    assert wrong(results) == {}
    assert {said for case, said in results.items() if case.endswith("custom_vjp") and "jvp" not in case} == {"equal"}
    for transformation in ("jit", "vmap", "scan", "cond", "shard_map", "grad of weights in shard_map"):
        assert results[f"{transformation}: out"] == results[f"{transformation}: two inputs"] == "equal"


def test_only_an_observed_call_enters_python(built):
    code = """
        def frames(x):
            calls = []; sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
            demo.triple(x); sys.setprofile(None)
            return len([name for name in calls if name != "is_dynamo_compiling"])
        x, weight = torch.ones(2), torch.ones(2, requires_grad=True)
        with torch.no_grad(): print(frames(x), frames(weight), x._version, weight._version)
        with torch.inference_mode(): made = torch.ones(2); print(frames(made))
        print(frames(made), frames(weight * 1) > 1)
        try: demo.triple(weight)
        except RuntimeError as error: print(error, weight.tolist())
        """
    assert built.python(code, "demo, torch", "python-frameworks").splitlines() == [
        "1 1 1 1",
        "1",
        "1 True",
        "triple writes to y, a leaf that requires a gradient; use torch.no_grad() [3.0, 3.0]",
    ]


def test_strided_tensor_is_never_copied_behind_its_stride(built):
    code = """
        a = torch.arange(20.0).reshape(4, 5)[:, :3]
        def undeclared(a):
            y = torch.zeros(2); demo.first_column(a, y, 2, a.stride(0)); return y
        by_strides = lambda a: demo.column_by_strides(a, torch.tensor(a.stride()))
        for call in (undeclared, lambda a: demo.declared_column(a, a.stride(0)), by_strides, lambda a: demo.column_by_flag(a, True)):
            for run in (call, torch.compile(call, backend="aot_eager", fullgraph=True)):
                try: print(run(a))
                except (ValueError, RuntimeError) as error: print("must be contiguous" in str(error))
        """
    assert built.python(code, "demo, torch", "python-frameworks").split() == ["True"] * 8


def test_each_build_and_each_import_runs_its_own_code(project):
    project.copy_from("tests/projects/observed")
    project.env |= {"PYTHONPATH": project.cudapack("python-path").stdout.strip(), "JAX_PLATFORMS": "cpu"}
    code = """
        first = cudapack.load(".")
        compiled = jax.jit(first.twice); compiled(jnp.ones(1))
        for name in [name for name in sys.modules if name.startswith("_cudapack")]: del sys.modules[name]
        second = cudapack.load(".", options={"two": 7})
        for twice in (first.twice, second.twice):
            print(twice(jnp.ones(1))[0], twice(torch.ones(1, requires_grad=True)).item(), twice(torch.ones(1)).item())
        print(compiled(jnp.ones(1))[0])
        """
    said = project.python(code, "cudapack, jax, jax.numpy as jnp, torch", "python-frameworks")
    assert said.splitlines() == ["2.0 2.0 2.0", "7.0 7.0 7.0", "2.0"]


def test_only_a_backward_pass_raises_for_a_write_that_autograd_cannot_follow(built):
    code = """
        def tripled(x):
            y = x * 2; demo.triple(y); return y
        def through_leaf(x):
            leaf = torch.zeros(2, requires_grad=True); demo.undeclared(x, leaf, 2); return leaf + x
        for run in (tripled, torch.compile(tripled, backend="aot_eager"), through_leaf):
            y = run(torch.ones(2, requires_grad=True))
            try: y.sum().backward()
            except RuntimeError as error: print(y[0].item(), "gradient" in str(error))
        """
    assert built.python(code, "demo, torch", "python-frameworks").splitlines() == ["6.0 True", "6.0 True", "3.0 True"]
