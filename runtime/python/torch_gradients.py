"""Makes a derivative through a call an error, where it would otherwise be silently wrong."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NoReturn

from .native import TensorUse
from .torch_state import is_in_forward_mode, needs_gradient


def _refuse(name: str) -> NoReturn:
    raise RuntimeError(f"{name} has no gradient; call it inside a torch.autograd.Function")


def _refusing_operator(torch: Any) -> Any:
    """PyTorch's compiler traces a backward pass that may never run, so the error must wait inside an operator."""
    if not hasattr(torch.ops.cudapack_runtime, "refuse_gradient"):
        definition = torch.library.custom_op(
            "cudapack_runtime::refuse_gradient",
            lambda gradient, name: _refuse(name),
            mutates_args=(),
            schema="(Tensor gradient, str name) -> Tensor",
        )
        definition.register_fake(lambda gradient, name: gradient.new_empty(()))
    return torch.ops.cudapack_runtime.refuse_gradient


@functools.cache
def _without_gradient(torch: Any) -> Any:
    refusing_operator = _refusing_operator(torch)

    def forward(context: Any, name: str, written: Any, *sources: Any) -> Any:
        context.function_name = name
        context.forms = [(tensor.device, tensor.dtype, tensor.shape) for tensor in (written, *sources)]
        context.mark_dirty(written)
        return written

    def backward(context: Any, gradient: Any) -> Any:
        never = refusing_operator(gradient, context.function_name)
        return None, *(never.to(device, dtype).expand(shape) for device, dtype, shape in context.forms)

    members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("WithoutGradient", (torch.autograd.Function,), members)


def _refuse_next_gradient(name: str, use: TensorUse) -> None:
    """Autograd cannot record a write to a leaf, so the backward pass that reaches the leaf has to raise."""

    def refuse(gradient: Any) -> NoReturn:
        hook.remove()
        raise RuntimeError(
            f"{name} may have written to {use.name}, a leaf that requires a gradient; "
            "make that pointer const, or use torch.no_grad()"
        )

    hook = (use.tensor if use.tensor._base is None else use.tensor._base).register_hook(refuse)


def _is_parameter(tensor: Any) -> bool:
    base = tensor if tensor._base is None else tensor._base
    return bool(tensor.requires_grad and base.is_leaf)


def mark_writes(torch: Any, name: str, uses: Sequence[TensorUse]) -> None:
    """Tells autograd that each written tensor now depends on all the others, in a way that it cannot follow."""
    sources = [use.tensor for use in uses if needs_gradient(torch, use.tensor)]
    if not sources:
        return
    written = [use for use in uses if use.is_written and (use.tensor.is_floating_point() or use.tensor.is_complex())]
    for use in written:
        if use.is_declared and _is_parameter(use.tensor):
            raise RuntimeError(f"{name} writes to {use.name}, a leaf that requires a gradient; use torch.no_grad()")
    for use in written:
        others = [other for other in sources if other is not use.tensor]
        if not _is_parameter(use.tensor):
            _without_gradient(torch).apply(name, use.tensor, *others)
        elif others:
            # A pointer that is not in `arrays` may lack its `const` by oversight, so the call itself runs.
            _refuse_next_gradient(name, use)


def refuse_forward_mode(torch: Any, name: str) -> None:
    if is_in_forward_mode(torch):
        raise RuntimeError(f"{name} has no forward derivative; call it inside a torch.autograd.Function that has a jvp")
