# SPDX-License-Identifier: Apache-2.0
"""Binds a call to a function's parameters, so that each spelling of it gives one key."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_ANYTHING = inspect.signature(lambda *args, **kwargs: None)

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Parameters:
    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            self._signature = inspect.signature(function, follow_wrapped=False)
        except ValueError:  # Some built-in functions have none.
            self._signature = _ANYTHING
        declared = self._signature.parameters.values()
        self.positional = [each.name for each in declared if each.kind in _POSITIONAL]
        self._only_positional = len(self.positional) == len(declared)
        self._rest = next((x.name for x in declared if x.kind is x.VAR_POSITIONAL), "args")

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        """Returns the arguments with defaults filled in, and by position where possible."""
        if self._only_positional and not kwargs and len(args) == len(self.positional):
            return args, kwargs
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.args, bound.kwargs

    def named(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the arguments of a bound call, each under a name."""
        extra = [f"{self._rest}_{index}" for index in range(len(args) - len(self.positional))]
        return {**dict(zip([*self.positional, *extra], args)), **kwargs}
