"""A call whose arrays are JAX's. XLA makes it, on its own stream, whether or not it is under `jit`."""

from __future__ import annotations

import functools
import struct
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import native, process
from .memory import capsule_pointer, is_instance, is_jax
from .native import Kind, Side
from .outputs import element_of, numpy_dtype

if TYPE_CHECKING:
    from .function import Function

# `Source` in xla.cpp.
_VALUE, _OPERAND, _RESULT, _REFERENT = (struct.pack("Q", number) for number in range(4))
_MOST_EAGER_PROGRAMS = 8


@functools.cache
def _target(jax: Any, side: Side) -> str:
    """Each has a handler for one platform alone, so that XLA cannot hand a function the wrong kind of memory."""
    # A second import may have loaded another copy of the native half, and XLA takes one handler for a name.
    copy = process.ordinal("xla_handlers", __package__, capsule_pointer(native.xla_on_cpu, None))
    name = f"{__package__}_{copy}_{side.name.lower()}_arrays".lstrip("_")
    if side == Side.HOST:
        jax.ffi.register_ffi_target(name, native.xla_on_cpu, platform="cpu")
    else:
        jax.ffi.register_ffi_target(name, native.xla_on_gpu, platform="CUDA")
    return name


def _exactly(jax: Any, name: str, element: str) -> Any:
    dtype = numpy_dtype(element)
    if jax.dtypes.canonicalize_dtype(dtype).name != element:
        raise TypeError(f"{name} is {element}, which JAX would narrow; set jax_enable_x64")
    return dtype


def _side_of(function: Function, operands: dict[int, Any]) -> Side:
    sides = {function.pointers[index].side for index in function.arrays}
    if len(sides) > 1:
        raise TypeError(f"JAX cannot call {function.name}, which takes both host and device arrays")
    (side,) = sides
    for index, operand in operands.items():
        is_concrete = is_jax(operand) and not is_instance(operand, "jax.core", "Tracer")
        if is_concrete and {device.platform == "cpu" for device in operand.devices()} != {side == Side.HOST}:
            raise TypeError(f"{function.names[index]} must be on {'the CPU' if side == Side.HOST else 'a GPU'}")
    return side


def _varying_axes(jax: Any, array: Any) -> frozenset[Any]:
    """The axes of a `shard_map` along which the array differs from device to device."""
    if not hasattr(jax, "typeof"):
        return frozenset()
    kind = jax.typeof(array)
    if hasattr(kind, "manual_axis_type"):
        return frozenset(kind.manual_axis_type.varying)
    return frozenset(getattr(kind, "vma", ()))


def _varying_along(jax: Any, array: Any, axes: frozenset[Any]) -> Any:
    missing = tuple(sorted(axes - _varying_axes(jax, array), key=str))
    if not missing:
        return array
    return jax.lax.pcast(array, missing, to="varying") if hasattr(jax.lax, "pcast") else jax.lax.pvary(array, missing)


def _describe(function: Function, values: Sequence[Any], operands: dict[int, Any]) -> bytes:
    """Where each argument comes from."""
    description = b""
    for index, parameter in enumerate(function.parameters):
        if index in operands or index in function.outputs:
            description += _OPERAND if index in operands else _RESULT
            continue
        if parameter.accepted.kind == Kind.STREAM and values[index] is not None:
            raise TypeError(f"JAX chooses the stream, so {parameter.name} cannot be given")
        referent = function.pointers[index].constant_referent(values[index]) if index in function.pointers else None
        if referent is None:
            source, content = _VALUE, parameter.packed(values[index])
        else:
            alignment = max(getattr(values[index], "_alignment", 1), 8)
            source, content = _REFERENT, alignment.to_bytes(alignment, "little") + referent
        description += source + struct.pack("Q", len(content)) + content + bytes(-len(content) % 8)
    return description


def _gets_own_program(function: Function, description: bytes, operands: dict[int, Any]) -> bool:
    """JAX compiles and keeps a program for each attribute, which a counter among the arguments would make endless.
    An operand does not have that cost, but on a GPU the call must wait to read it."""
    if any(is_instance(operand, "jax.core", "Tracer") for operand in operands.values()):
        return True
    if len(function.jax_descriptions) < _MOST_EAGER_PROGRAMS:
        function.jax_descriptions.add(description)
    return description in function.jax_descriptions


def call(function: Function, given: Sequence[Any]) -> Any:
    jax: Any = sys.modules["jax"]
    operands = {
        index: given[index]
        for index, pointer in function.pointers.items()
        if element_of(given[index]) and not pointer.refers_to_number(given[index])
    }
    for index, operand in operands.items():
        pointer = function.pointers[index]
        if pointer.is_written:
            raise ValueError(f"the function writes to {pointer.name}, which a call with JAX arrays cannot do")
        if not is_jax(operand) and (type(operand) is not sys.modules["numpy"].ndarray):
            raise TypeError(f"{pointer.name} must be a JAX array, as the others are, not {type(operand).__name__}")
        pointer.logical_shape(element_of(operand), operand.shape)
        _exactly(jax, pointer.name, element_of(operand))
    for index in function.arrays:
        if index not in operands and (given[index] is not None or index not in function.outputs):
            raise TypeError(f"{function.names[index]} must be a JAX array, not {type(given[index]).__name__}")
    values = function.solve(given)

    forms = [
        (function.names[i], *out.form(function.extents_of(i, values), values)) for i, out in function.outputs.items()
    ]
    if function.result.kind != Kind.NOTHING:
        if not function.result.element:
            raise TypeError(f"JAX cannot call {function.name}, whose result is not a number")
        forms.insert(0, ("the result", function.result.element, ()))
    results = [jax.ShapeDtypeStruct(shape, _exactly(jax, name, element)) for name, element, shape in forms]

    description = _describe(function, values, operands)
    target = _target(jax, _side_of(function, operands))
    # JAX would take the outputs to be the same on every device, and so leave out sums from gradients.
    axes = frozenset().union(*(_varying_axes(jax, operand) for operand in operands.values()))
    arguments = [_varying_along(jax, operand, axes) for operand in operands.values()]
    if _gets_own_program(function, description, operands):
        attribute = function.key + struct.pack("Q", 0) + description
    else:
        attribute = function.key + struct.pack("Q", len(description))
        arguments.append(sys.modules["numpy"].frombuffer(description, "uint8"))
    made = jax.ffi.ffi_call(target, results, vmap_method="sequential")(*arguments, call=attribute.hex())
    made = [_varying_along(jax, output, axes) for output in made]
    return made[0] if len(made) == 1 else tuple(made)
