"""The one rule for when a call may go round PyTorch: only while nothing is recording, tracing or transforming.

The native half asks the same of plain tensors, with the keys that are listed here.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from .native import Diverted, TensorUse

# One of these is on while a dispatch mode (make_fx, fake tensors), torch.export, torch.jit.trace or torch.func is at work.
_OBSERVERS = ("Python", "PreDispatch", "Tracer", "FuncTorchDynamicLayerFrontMode")
NO_DUAL_LEVEL = -1


@functools.cache
def observer_keys(torch: Any) -> tuple[Any, ...]:
    keys = torch._C.DispatchKey
    return tuple(getattr(keys, name, None) or torch._C._dispatch_key_parse(name) for name in _OBSERVERS)


def is_traced_or_transformed(torch: Any) -> bool:
    return any(map(torch._C._dispatch_tls_is_dispatch_key_included, observer_keys(torch)))


def is_in_forward_mode(torch: Any) -> bool:
    """It is off inside a `torch.autograd.Function`, which has a derivative of its own."""
    return bool(torch.autograd.forward_ad._current_level != NO_DUAL_LEVEL and torch._C._is_fwd_grad_enabled())


def needs_gradient(torch: Any, tensor: Any) -> bool:
    return bool(tensor.requires_grad and torch.is_grad_enabled())


def is_observed(torch: Any, tensor: Any) -> bool:
    return needs_gradient(torch, tensor) or is_traced_or_transformed(torch) or is_in_forward_mode(torch)


def note_write(torch: Any, tensor: Any) -> None:
    """Autograd then refuses a backward pass that would use what the tensor held before."""
    if not tensor.is_inference():
        torch.autograd.graph.increment_version(tensor)


def admit(use: TensorUse) -> None:
    """For a call that is about to go round PyTorch."""
    torch: Any = sys.modules["torch"]
    if is_observed(torch, use.tensor):
        raise Diverted(f"PyTorch must see what is done with {use.name}")
    if use.is_written:
        note_write(torch, use.tensor)
