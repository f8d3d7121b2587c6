"""Compares calls into tests/projects/observed with the same operations in PyTorch, under each of its modes.

Usage: torch_modes.py DEVICE natively|through-python. It prints JSON: for each case "equal", "raises", or the values.
"""

import json
import logging
import sys
import warnings

import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

DEVICE, READING = sys.argv[1:]
if READING == "through-python":
    del torch.Tensor.__dlpack_c_exchange_api__

import demo  # noqa: E402

warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)
torch.library.register_autograd("demo::twice_registered", lambda context, gradient: 2 * gradient)


class Twice(torch.autograd.Function):
    forward = staticmethod(lambda x: demo.twice(x))
    setup_context = staticmethod(lambda context, inputs, output: None)
    backward = staticmethod(lambda context, gradient: Twice.apply(gradient.contiguous()))
    jvp = staticmethod(lambda context, tangent: Twice.apply(tangent))
    generate_vmap_rule = True


class TwiceForCompiler(torch.autograd.Function):
    """The compiler does not trace a Function that has a jvp."""

    forward = staticmethod(lambda context, x: demo.twice(x))
    backward = staticmethod(lambda context, gradient: demo.twice(gradient.contiguous()))


def writing(write):
    """The write goes into a tensor with a history of its own."""

    def operation(x):
        y = x.sin()
        write(x, y)
        return y + x

    return operation


def into_fresh(write):
    def operation(x):
        y = torch.zeros_like(x)
        write(x, y)
        return y + x

    return operation


def after_saving(write):
    """The product's backward pass needs what the write replaces."""

    def operation(x):
        saved = x.detach().cos()
        y = x * saved
        write(x.detach(), saved)
        return y

    return operation


WRITES = {
    "given out": (lambda x, y: demo.twice(x, y), lambda x, y: y.copy_(2 * x)),
    "inout": (lambda x, y: demo.triple(y), lambda x, y: y.mul_(3)),
    "in and inout": (lambda x, y: demo.axpy(x, y), lambda x, y: y.add_(2 * x)),
    "undeclared": (lambda x, y: demo.undeclared(x, y, 4), lambda x, y: y.add_(2 * x)),
    "view": (lambda x, y: demo.triple(y[1:3]), lambda x, y: y[1:3].mul_(3)),
    "vectors": (lambda x, y: demo.triple_pairs(y), lambda x, y: y.mul_(3)),
    "inside a struct": (lambda x, y: demo.in_struct(demo.Arrays(x, y), 4), lambda x, y: y.add_(2 * x)),
    "given stream": (lambda x, y: demo.axpy(x, y, s=0), lambda x, y: y.add_(2 * x)),
}
OPERATIONS = {
    "out": (lambda x: demo.twice(x) + x, lambda x: 3 * x),
    "two inputs": (lambda x: demo.product(x, x.sin()) + x, lambda x: x * x.sin() + x),
    "registered": (lambda x: demo.twice_registered(x) * x, lambda x: 2 * x * x),
    "struct": (lambda x: demo.scaled(x, demo.Factor(5)) + x, lambda x: 6 * x),
    "inout and out": (lambda x: demo.triple_and_copy(x.sin()) + x, lambda x: 6 * x.sin() + x),
    "in a Function": (
        lambda x: (TwiceForCompiler if torch.compiler.is_compiling() else Twice).apply(x) * x,
        lambda x: 2 * x * x,
    ),
}
for name, writes in WRITES.items():
    OPERATIONS[name] = tuple(map(writing, writes))
    OPERATIONS[f"{name}, into zeros"] = tuple(map(into_fresh, writes))
    OPERATIONS[f"{name}, after saving"] = tuple(map(after_saving, writes))


def gradient(f, x):
    x = x.clone().requires_grad_()
    f(x).sum().backward()
    return x.grad


def tangent(f, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(x, torch.ones_like(x)))).tangent


def within(context):
    def run(f, x):
        with context():
            return f(x.clone())

    return run


def exported(f):
    module = type("Exported", (torch.nn.Module,), {"forward": lambda self, x: f(x)})()
    return torch.export.export(module, (sample(),)).module()


def compiled(f):
    torch.compiler.reset()
    return torch.compile(f, backend="aot_eager" if DEVICE == "cpu" else "inductor")


def traced(f):
    return torch.jit.trace(f, sample(), check_trace=False)


class Passing(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        return operator(*arguments, **(keywords or {}))


MODES = {
    "eager": lambda f, x: f(x),
    "no_grad": lambda f, x: within(torch.no_grad)(f, x.clone().requires_grad_()),
    "inference": within(torch.inference_mode),
    "dispatch mode": within(Passing),
    "reverse": gradient,
    "func.grad": lambda f, x: torch.func.grad(lambda x: f(x).sum())(x),
    "nested func.grad": lambda f, x: torch.func.grad(lambda a: torch.func.grad(lambda b: (f(a) * b).sum())(x).sum())(x),
    "forward": tangent,
    "forward without grad": lambda f, x: within(torch.no_grad)(lambda x: tangent(f, x), x),
    "func.jvp": lambda f, x: torch.func.jvp(f, (x,), (torch.ones_like(x),))[1],
    "checkpoint": lambda f, x: gradient(lambda x: checkpoint(f, x, use_reentrant=False), x),
    "reentrant checkpoint": lambda f, x: gradient(lambda x: checkpoint(f, x, use_reentrant=True), x),
    "vmap": lambda f, x: torch.vmap(f)(torch.stack([x, x + 1])),
    "reverse of vmap": lambda f, x: gradient(torch.vmap(f), torch.stack([x, x + 1])),
    "functionalize": lambda f, x: torch.func.functionalize(f)(x),
    "jit.trace": lambda f, x: traced(f)(x),
    "reverse of jit.trace": lambda f, x: gradient(traced(f), x),
    "make_fx": lambda f, x: make_fx(f)(sample())(x),
    "make_fx symbolic": lambda f, x: make_fx(f, tracing_mode="symbolic")(sample())(x),
    "forward of make_fx": lambda f, x: tangent(make_fx(f)(sample()), x),
    "export": lambda f, x: exported(f)(x),
    "reverse of export": lambda f, x: gradient(exported(f), x),
    "compile": lambda f, x: compiled(f)(x),
    "compiled reverse": lambda f, x: gradient(compiled(f), x),
}
# These take up to seconds each, and the variants of a write add nothing to them that the others do not show.
SLOW = ("export", "reverse of export", "compile", "compiled reverse", "make_fx symbolic")


def sample():
    return torch.rand(4, device=DEVICE) + 1


def outcome(mode, ours, theirs):
    x = sample()
    try:
        got = mode(ours, x)
    except (RuntimeError, TypeError, ValueError, AssertionError):
        return "raises"
    # The transformations themselves are taken on trust, so the truth comes from the plainest mode that gives it.
    try:
        true = {"compile": MODES["eager"], "compiled reverse": gradient}.get(mode_name, mode)(theirs, x)
    except RuntimeError:
        if not operation_name.endswith("after saving"):
            return f"{got}, where PyTorch raises"
        true = mode(lambda x: x * x.detach().cos(), x)
    return "equal" if got is not None and torch.allclose(got, true) else f"{got}, and PyTorch gives {true}"


torch.manual_seed(21)
results = {}
for mode_name, mode in MODES.items():
    for operation_name, pair in OPERATIONS.items():
        if mode_name not in SLOW or "," not in operation_name:
            results[f"{mode_name}: {operation_name}"] = outcome(mode, *pair)
print(json.dumps(results))
