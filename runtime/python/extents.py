"""The manifest's `arrays`: which pointers are arrays, and how long. PyTorch's compiler traces this code."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple


class Extent(NamedTuple):
    """A constant times some parameters, by their positions."""

    constant: int
    factors: tuple[int, ...] = ()


class Shaped(NamedTuple):
    access: str  # "in", "out" or "inout"
    is_on_host: bool
    extents: tuple[Extent, ...]


class Check(NamedTuple):
    """`Extent` in signature.hpp."""

    array: int
    axis: int
    solves: int
    extent: Extent


WHOLE = -1
NOTHING = -1


def product(numbers: Sequence[Any]) -> Any:
    result: Any = 1
    for number in numbers:
        result = result * number
    return result


def value_of(extent: Extent, values: Sequence[Any], left_out: int = NOTHING) -> Any:
    return extent.constant * product([values[factor] for factor in extent.factors if factor != left_out])


def plan_checks(arrays: dict[int, Shaped], derived: Sequence[tuple[int, int, int]]) -> tuple[Check, ...]:
    """`derived` has each parameter that can be read, with the array and the axis to read it from, in order."""
    checks = {
        (array, axis): Check(array, axis if len(shaped.extents) > 1 else WHOLE, NOTHING, extent)
        for array, shaped in arrays.items()
        for axis, extent in enumerate(shaped.extents or [Extent(1)])
    }
    first = [checks.pop((array, axis))._replace(solves=parameter) for parameter, array, axis in derived]
    return (*first, *checks.values())


def _spelt(extent: Extent, names: Sequence[str]) -> str:
    constant = [str(extent.constant)] if extent.constant != 1 or not extent.factors else []
    return " * ".join(constant + [names[factor] for factor in extent.factors])


def solve(
    checks: Sequence[Check], names: Sequence[str], shapes: dict[int, tuple[Any, ...]], given: Sequence[Any]
) -> list[Any]:
    """The values, with the extents that were not given. Raises where an array's shape does not fit."""
    values = list(given)
    # A product of NumPy's or PyTorch's narrow integers would wrap around.
    for check in checks:
        for factor in check.extent.factors:
            if hasattr(values[factor], "dtype"):
                values[factor] = operator.index(values[factor])
    for check in checks:
        extent, name, shape = check.extent, names[check.array], shapes.get(check.array)
        rank = len([other for other in checks if other.array == check.array])
        if shape is not None and check.axis != WHOLE and len(shape) != rank:
            raise ValueError(f"{name} must have {rank} dimensions, not {len(shape)}")
        found = None if shape is None else product(shape) if check.axis == WHOLE else shape[check.axis]
        if check.solves != NOTHING and values[check.solves] is None:
            others = value_of(extent, values, check.solves)
            if others == 0:
                raise ValueError(f"{names[check.solves]} must be given, since {name} is empty whatever it is")
            values[check.solves] = found // others
        for factor in extent.factors:
            if values[factor] < 0:
                raise ValueError(f"{names[factor]} is {values[factor]}, and an extent cannot be negative")
        if found is not None and found != value_of(extent, values):
            where = "elements" if check.axis == WHOLE else f"along axis {check.axis}"
            wanted = f"{_spelt(extent, names)} is {value_of(extent, values)}" if extent.factors else ""
            raise ValueError(f"{name} has {found} {where}, and {wanted or f'must have {extent.constant}'}")
    return values
