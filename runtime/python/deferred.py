"""Describes each function at its first call, so that importing a large library does not pay for all of them."""

from __future__ import annotations

import functools
from typing import Any, Callable

from . import torch_ops
from .function import Function
from .imports import when_imported


class Deferred:
    """Stands for `_function_SYMBOL` in the bindings' globals, and its `call` for `_call_SYMBOL`, until it is used."""

    def __init__(
        self, scope: dict[str, Any], symbol: str, describe: Callable[[], Function], takes_arrays: bool
    ) -> None:
        self._scope, self._symbol, self._describe = scope, symbol, describe
        self.takes_arrays = takes_arrays

    def function(self) -> Function:
        # Of two threads that describe it at once, both take the first's result.
        function: Function = vars(self).get("_function") or vars(self).setdefault("_function", self._describe())
        if self._scope[f"_function_{self._symbol}"] is self:
            self._scope[f"_function_{self._symbol}"] = function
            self._scope[f"_call_{self._symbol}"] = function.call
        return function

    def call(self, *values: Any) -> Any:
        return self.function().call(*values)

    def traced(self, *values: Any) -> Any:
        return self.function().traced(*values)


class Functions:
    """All that one run of a file of bindings defines."""

    def __init__(self, scope: dict[str, Any]) -> None:
        self._scope = scope
        self._all: list[Deferred] = []
        # A reload is about to replace the types and the library that the earlier descriptions name.
        if earlier := scope.get("_functions"):
            earlier.describe_all()

    def add(self, symbol: str, describe: Callable[[], Function], *, takes_arrays: bool = False) -> Deferred:
        self._all.append(Deferred(self._scope, symbol, describe, takes_arrays))
        return self._all[-1]

    def describe_all(self) -> None:
        for deferred in self._all:
            deferred.function()

    def offer_to_torch(self) -> None:
        """Makes them `torch.ops.NAME.FUNCTION`, now or whenever PyTorch is imported."""
        when_imported("torch", self._register)

    def _register(self, torch: Any) -> None:
        self.describe_all()  # PyTorch's compiler must not trace a description
        for deferred in self._all:
            if deferred.takes_arrays:
                # One that PyTorch refuses must not keep it from the others.
                when_imported("torch", functools.partial(torch_ops.register, function=deferred.function()))
