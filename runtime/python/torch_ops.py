"""A function as a PyTorch operator. A call that nothing observes goes round it, as the dispatcher is slow."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import process
from .memory import is_torch
from .native import Kind, TensorUse
from .torch_gradients import mark_writes, refuse_forward_mode
from .torch_state import NO_DUAL_LEVEL, is_traced_or_transformed, note_write

if TYPE_CHECKING:
    from .function import Function


class Operator:
    """It takes all but the outputs, the extents that can be read, and streams. A number that the function returns is
    its first result, as a tensor on the host."""

    def __init__(self, torch: Any, function: Function, taken: tuple[int, ...], namespace: str) -> None:
        self.torch, self.function, self.taken = torch, function, taken
        self.has_result = bool(function.result.element)
        self.result_count = len(function.outputs) + self.has_result
        self.left_out = tuple(i for i, one in enumerate(function.parameters) if one.accepted.kind == Kind.STREAM)
        self.lists = tuple(i for i in taken if function.parameters[i].accepted.kind == Kind.DIMENSIONS)
        written = [i for i in taken if i in function.pointers and function.pointers[i].is_written]
        self.layout_hints = [i for i in taken if _may_describe_layout(function, i)]
        arguments = [
            f"{function.parameters[i].schema.replace('Tensor', f'Tensor(a{i}!)' if i in written else 'Tensor')} "
            f"{function.names[i]}"
            for i in taken
        ]
        results = "Tensor" if self.result_count == 1 else f"({', '.join(['Tensor'] * self.result_count)})"
        definition = torch.library.custom_op(
            f"{namespace}::{function.name}",
            self._run,
            mutates_args=[function.names[i] for i in written],
            schema=f"({', '.join(arguments)}) -> {results}",
        )
        definition.register_fake(self._pretend)
        self.overload = getattr(getattr(torch.ops, namespace), function.name).default
        # PyTorch lets a gradient pass through an operator that writes to an argument, as if it had not written.
        if written:
            for key in ("AutogradCPU", "AutogradCUDA"):
                definition._lib.impl(function.name, self._record, key)

    def move_aside(self, namespace: str) -> None:
        """Another build takes the name, and this one's bindings must go on calling their own code."""
        self.function.operator = Operator(self.torch, self.function, self.taken, namespace)

    def _spread(self, arguments: Sequence[Any]) -> list[Any]:
        values = [None] * len(self.function.parameters)
        for index, argument in zip(self.taken, arguments):
            values[index] = argument
        return values

    def _record(self, *arguments: Any) -> Any:
        function, torch = self.function, self.torch
        uses = _tensor_arguments(function, self._spread(arguments))
        mark_writes(torch, function.name, uses)
        with torch._C._AutoDispatchBelowAutograd():
            results = self.overload(*arguments)
        _mark_outputs(torch, function, uses, results)
        return results

    def _strided(self, values: Sequence[Any]) -> dict[int, Any]:
        """The tensors that must be copied. A compiler chooses the layouts of its own, and autograd those of gradients."""
        strided = {
            i: values[i] for i in self.function.pointers if is_torch(values[i]) and not values[i].is_contiguous()
        }
        for index in strided:
            # A copy is right only if no other argument can describe the tensor's layout.
            if index not in self.function.arrays or any(hint != index for hint in self.layout_hints):
                raise ValueError(f"{self.function.names[index]} must be contiguous, in row-major order")
        return strided

    def _run(self, *arguments: Any) -> Any:
        refuse_forward_mode(self.torch, self.function.name)
        values = self._spread(arguments)
        copies = self._strided(values)
        for index, tensor in copies.items():
            values[index] = tensor.contiguous()
        results = self.function.call_unwatched(*values)
        for index, tensor in copies.items():
            if self.function.pointers[index].is_written:
                tensor.copy_(values[index])
        if not self.has_result:
            return results
        number, *outputs = results if self.result_count > 1 else [results]
        first = self.torch.tensor(number, dtype=getattr(self.torch, self.function.result.element), device="cpu")
        return (first, *outputs) if outputs else first

    def _pretend(self, *arguments: Any) -> Any:
        function, values = self.function, self._spread(arguments)
        self._strided(values)
        solved = function.solve(values)
        results = [
            output.make(function.extents_of(index, solved), values) for index, output in function.outputs.items()
        ]
        if self.has_result:
            device = "meta" if any(is_torch(value) and value.is_meta for value in values) else "cpu"
            results.insert(0, self.torch.empty((), dtype=getattr(self.torch, function.result.element), device=device))
        return _one_or_all(results)

    def fits(self, values: Sequence[Any]) -> bool:
        """Addresses, other frameworks' arrays and streams cannot pass through it."""
        function = self.function
        if any(values[index] is not None for index in self.left_out):
            return False
        for index, pointer in function.pointers.items():
            value = values[index]
            if pointer.is_text:
                if not (value is None or isinstance(value, str) or (isinstance(value, bytes) and value.isascii())):
                    return False
            elif not (value is None or isinstance(value, self.torch.Tensor)):
                return False
        # It reads extents from the arrays, and an empty one may not show them.
        has_extent = any(values[index] is not None for index in function.derived)
        return not (has_extent and any(values[i] is not None and values[i].numel() == 0 for i in function.arrays))

    def __call__(self, values: Sequence[Any]) -> Any:
        """With the values and the results of the plain call. PyTorch's compiler traces this."""
        function = self.function
        if any(values[index] is not None for index in (*function.derived, *function.outputs)):
            function.solve(values)
        arguments = [
            [values[index]] if index in self.lists and not isinstance(values[index], (tuple, list)) else values[index]
            for index in self.taken
        ]
        returned = self.overload(*arguments)
        made = list(returned) if self.result_count > 1 else [returned] if self.result_count else []
        results = [made.pop(0).item()] if self.has_result else []
        for index, output in zip(function.outputs, made):
            given = values[index]
            results.append(output if given is None else given.copy_(output.reshape(given.shape)))
        return _one_or_all(results)


def _may_describe_layout(function: Function, index: int) -> bool:
    """As a stride may, or an array of them, or a flag for column-major order."""
    schema = function.parameters[index].schema
    if schema == "SymInt":
        extents = {one for shaped in function.arrays.values() for extent in shaped.extents for one in extent.factors}
        return index not in extents and index < function.own_parameter_count
    if schema == "Tensor":
        return "int" in function.pointers[index].element and index not in function.outputs
    return schema not in ("float", "SymInt[]")


def _tensor_arguments(function: Function, values: Sequence[Any]) -> list[TensorUse]:
    return [pointer.use_of(values[index]) for index, pointer in function.pointers.items() if is_torch(values[index])]


def _mark_outputs(torch: Any, function: Function, uses: Sequence[TensorUse], results: Any) -> None:
    """Of the tensors that the call has made."""
    given = [use._replace(is_written=False) for use in uses]
    made = [
        TensorUse(result, "its result", is_written=True, is_declared=True)
        for result in (results if isinstance(results, tuple) else [results])
        if is_torch(result) and not any(result is use.tensor for use in uses)
    ]
    mark_writes(torch, function.name, [*given, *made])


def _one_or_all(results: Sequence[Any]) -> Any:
    return tuple(results) if len(results) > 1 else results[0] if results else None


def register(torch: Any, function: Function) -> None:
    """Unless a schema cannot say what it takes or returns, or PyTorch is older than 2.4."""
    left_out = (*function.derived, *function.outputs)
    taken = tuple(
        i for i, one in enumerate(function.parameters) if i not in left_out and one.accepted.kind != Kind.STREAM
    )
    schemas = [function.parameters[i].schema for i in (*taken, *function.outputs)]
    has_tensor = any(function.parameters[i].schema.startswith("Tensor") for i in taken)
    has_plain_result = function.result.kind == Kind.NOTHING or function.result.element
    # One that writes no array may be called for another effect, and a compiler would drop it.
    has_effect = any(pointer.is_written for pointer in function.pointers.values())
    if all(schemas) and has_tensor and has_plain_result and has_effect and hasattr(torch.library, "custom_op"):
        namespace = function.target.operator_namespace
        operators = process.shared("operators")
        earlier = operators.get((namespace, function.name))
        if earlier is not None and earlier.function is function:
            return
        function.operator = operators[namespace, function.name] = Operator(torch, function, taken, namespace)
        if earlier is not None:
            earlier.move_aside(f"{namespace}_replaced_{process.ordinal('replaced', namespace, earlier)}")


def call_traced(function: Function, values: Sequence[Any]) -> Any:
    torch: Any = sys.modules["torch"]
    # A compiled graph would drop the tangents without a word, and the plain call refuses them.
    has_tangents = torch.autograd.forward_ad._current_level != NO_DUAL_LEVEL
    if function.operator is not None and function.operator.fits(values) and not has_tangents:
        return function.operator(values)
    return torch.compiler.disable(function.call)(*values)  # the graph breaks here


def call_diverted(function: Function, values: Sequence[Any]) -> Any:
    """PyTorch must see this call, or a tensor has no memory of its own."""
    # An operator's integers have a sign, so half of the 64-bit seeds are too large for it.
    is_too_large = any(isinstance(value, numbers.Integral) and int(value) >= 1 << 63 for value in values)
    if function.operator is not None and function.operator.fits(values) and not is_too_large:
        results = function.operator(values)
        first, *others = results if isinstance(results, tuple) else [results]
        return _one_or_all([function.result.named(first), *others]) if isinstance(first, int) else results
    torch: Any = sys.modules.get("torch")
    if torch is not None and is_traced_or_transformed(torch):
        raise RuntimeError(
            f"PyTorch is tracing or transforming, and cannot see a call of {function.name}: it sees only one that "
            "writes to a tensor, takes nothing but tensors and numbers, and is given no stream"
        )
    uses = [use for passed in function.convert_given(values).values() for use in passed.tensors]
    if function.outputs or any(use.is_written for use in uses):
        refuse_forward_mode(torch, function.name)
    mark_writes(torch, function.name, uses)
    for use in uses:
        if use.is_written:
            note_write(torch, use.tensor)
    results = function.call_unwatched(*values)
    _mark_outputs(torch, function, uses, results)
    return results
