"""One function or kernel: describes it to the native half, and does what that hands back."""

from __future__ import annotations

import ctypes
import functools
import hashlib
from collections.abc import Sequence
from typing import Any, Callable, NoReturn

from . import driver, extents, jax_calls, native, process, torch_ops, torch_state
from .memory import is_jax
from .native import Cause
from .outputs import Output, element_of
from .parameters import DimensionsParameter, Integer, Parameter, StreamParameter
from .pointers import PointerTo, in_host_memory
from .results import Result

_LAUNCH_PARAMETERS = 4


def _convert_watched(parameter: Parameter, value: Any) -> native.Passed:
    passed = parameter.convert(value)
    for use in passed.tensors:
        torch_state.admit(use)
    return passed


class Target:
    """What the functions of a library or a module have in common."""

    def __init__(self, name: str, interface: str, error: type[Exception], default_stream: int) -> None:
        self.name, self.interface, self.error, self.default_stream = name, interface, error, default_stream
        self.operator_namespace = name
        self.uses_gpu = True
        self.has_callbacks = False
        # Two builds may have the same interface, and XLA must call each one's own code.
        self.ordinal = process.ordinal("targets", (name, interface), object())

    def load_kernel(self, name: str) -> int:
        """Its CUfunction in the current context."""
        raise NotImplementedError

    def kernel(self, name: str, *parameters: Parameter, derived: Sequence[tuple[int, int, int]] = ()) -> Function:
        shape = (DimensionsParameter("grid"), DimensionsParameter("block"))
        shared_bytes = Integer("shared_bytes", ctypes.c_int32)
        shared_bytes.low, shared_bytes.accepted = 0, shared_bytes.accepted._replace(low=0)
        return Function(
            self, name, 0, (*parameters, *shape, shared_bytes, StreamParameter("stream")), Result(), derived
        )


class Function:
    def __init__(
        self,
        target: Target,
        name: str,
        address: int,
        parameters: Sequence[Parameter],
        result: Result,
        derived: Sequence[tuple[int, int, int]],
    ) -> None:
        """`address` is zero for a kernel; `derived` is as `plan_checks` takes it."""
        self.target, self.name, self.parameters, self.result = target, name, tuple(parameters), result
        self.address = address
        self.own_parameter_count = len(parameters) if address else len(parameters) - _LAUNCH_PARAMETERS
        self.names = tuple(parameter.name for parameter in parameters)
        self.pointers = {i: pointer for i, pointer in enumerate(parameters) if isinstance(pointer, PointerTo)}
        self.arrays = {i: pointer.shaped for i, pointer in self.pointers.items() if pointer.shaped}
        self.outputs = {i: Output(pointer, parameters) for i, pointer in self.pointers.items() if pointer.is_output}
        self.derived = tuple(parameter for parameter, _, _ in derived)
        self.checks = extents.plan_checks(self.arrays, derived)
        identity = f"{target.name} {target.interface} {target.ordinal} {name}".encode()
        self.key = hashlib.blake2b(identity, digest_size=8).digest()
        for pointer in self.pointers.values():
            pointer.goes_through_jax = bool(self.outputs)
        self.jax_descriptions: set[bytes] = set()  # of the calls outside `jit` that have a program of their own
        self.operator: torch_ops.Operator | None = None
        self.call = self._declare(is_watched=True)

    @functools.cached_property
    def call_unwatched(self) -> Callable[..., Any]:
        """For a call that PyTorch has been told of."""
        return self._declare(is_watched=False)

    def _declare(self, *, is_watched: bool) -> Callable[..., Any]:
        target = self.target
        converters = [
            functools.partial(_convert_watched, one) if is_watched else one.convert for one in self.parameters
        ]
        call: Callable[..., Any] = native.declare(
            self,
            int.from_bytes(self.key, "little"),
            self.address,
            tuple((converters[i], *one.accepted, i in self.derived) for i, one in enumerate(self.parameters)),
            tuple((*check[:3], check.extent.constant, *check.extent.factors) for check in self.checks),
            self.result.describe(),
            target.default_stream or native.LEGACY_STREAM,
            target.uses_gpu or any(isinstance(parameter, StreamParameter) for parameter in self.parameters),
            is_watched,
            native.Diverted if is_watched else (),  # an empty tuple matches no exception
            target if target.has_callbacks else None,
        )
        return call

    def solve(self, values: Sequence[Any]) -> list[Any]:
        """For a framework's arrays, which need not have memory."""
        shapes = {
            index: self.pointers[index].logical_shape(element_of(values[index]), tuple(values[index].shape))
            for index in self.arrays
            if values[index] is not None
        }
        return extents.solve(self.checks, self.names, shapes, values)

    def extents_of(self, index: int, solved: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(extents.value_of(extent, solved) for extent in self.arrays[index].extents)

    def traced(self, *values: Any) -> Any:
        """The call, as PyTorch's compiler sees it."""
        return torch_ops.call_traced(self, values)

    # The native half calls the rest.

    def _make(self, index: int, shape: tuple[int, ...], values: Sequence[Any]) -> Any:
        return self.outputs[index].make(shape, values)

    def _divert(self, values: Sequence[Any]) -> Any:
        if self.outputs and any(is_jax(values[index]) for index in self.pointers):
            return jax_calls.call(self, values)
        return torch_ops.call_diverted(self, values)

    def convert_given(self, values: Sequence[Any]) -> dict[int, native.Passed]:
        left_out = [i for i in (*self.derived, *self.outputs) if values[i] is None]
        try:
            return {i: one.convert(values[i]) for i, one in enumerate(self.parameters) if i not in left_out}
        except native.Diverted as error:
            raise TypeError(str(error)) from None

    def _explain(self, values: Sequence[Any]) -> NoReturn:
        passed = self.convert_given(values)
        gpus = {place.device: self.names[i] for i, one in passed.items() for place in one.places if place.device >= 0}
        if len(gpus) > 1:
            where = ", and ".join(f"{name} is on GPU {device}" for device, name in gpus.items())
            raise ValueError(f"{where}; a call's arrays must be on one")
        shapes = {i: one.shape for i, one in passed.items() if one.shape is not None}
        solved = extents.solve(self.checks, self.names, shapes, values)
        for index in self.derived:
            self.parameters[index].convert(solved[index])
        raise OverflowError(f"an extent of {self.name} is too large for any array")

    def _load(self) -> tuple[int, str]:
        try:
            return self.target.load_kernel(self.name), ""
        except RuntimeError as error:
            return 0, str(error)

    def _hold(self, event: int, arrays: tuple[object, ...]) -> None:
        driver.hold_until(event, arrays)

    def _raise(self, error: BaseException) -> NoReturn:
        raise error

    def _describe_exception(self, error: BaseException) -> tuple[bytes]:
        return (f"a callback of {self.name} raised {error!r}".encode(errors="replace"),)

    def _fail(self, cause: int, detail: int, message: bytes) -> NoReturn:
        if cause == Cause.HOST_MEMORY:
            raise TypeError(in_host_memory(self.names[detail]))
        if cause == Cause.CAPTURE:
            raise self.target.error(
                f"{self.name} would run on the default stream, and so be missing from the CUDA graph that is being "
                "captured; give it a cudaStream_t parameter, and launch on that"
            )
        if cause == Cause.WAITS_IN_CAPTURE:
            raise self.target.error(
                f"{self.name} cannot be captured in a CUDA graph, since it must wait for an array that does not show "
                "its stream; pass the arrays of PyTorch or CuPy"
            )
        if cause == Cause.MESSAGE:
            raise self.target.error(message.decode(errors="replace"))
        raise self.target.error(driver.describe(detail) if cause == Cause.DRIVER else driver.MISSING)
