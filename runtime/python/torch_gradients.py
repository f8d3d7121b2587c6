"""Makes a derivative through a call an error, where it would otherwise be silently wrong."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from .native import TensorUse
from .torch_state import is_in_forward_mode, needs_gradient


@functools.cache
def _without_gradient(torch: Any) -> Any:
    def forward(context: Any, name: str, written: Any, *sources: Any) -> Any:
        context.function_name = name
        context.mark_dirty(written)
        return written

    def backward(context: Any, gradient: Any) -> Any:
        raise RuntimeError(f"{context.function_name} has no gradient; call it inside a torch.autograd.Function")

    members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("WithoutGradient", (torch.autograd.Function,), members)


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
    # A leaf has no history to lose, and a pointer that is not in `arrays` may lack its `const` by oversight.
    for use in written:
        if not _is_parameter(use.tensor):
            _without_gradient(torch).apply(name, use.tensor, *(other for other in sources if other is not use.tensor))


def refuse_forward_mode(torch: Any, name: str) -> None:
    if is_in_forward_mode(torch):
        raise RuntimeError(f"{name} has no forward derivative; call it inside a torch.autograd.Function that has a jvp")
