# SPDX-License-Identifier: Apache-2.0
"""What an op's definition needs to say how XLA computes it. jax is imported on first use.

An op's *lowering* is its kernel written in jax. It takes the same arguments. Those whose values are
known while compiling, such as shapes, arrive as numpy arrays. float16 arrives as float32, and the
results are converted to the dtypes that the shape function gives.
"""

from __future__ import annotations

import functools
import importlib
from contextvars import ContextVar
from typing import Any, Callable, NoReturn, Protocol

import numpy as np

Lowering = Callable[..., Any]
Describe = Callable[[int], Exception]
"""Makes the error for a check that has failed, from the offending value."""


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # Introspection, as by doctest, must not import jax.
            raise AttributeError(attribute)
        value = vars(self)[attribute] = getattr(importlib.import_module(self._name), attribute)
        return value


jax: Any = _LazyModule("jax")
jnp: Any = _LazyModule("jax.numpy")
lax: Any = _LazyModule("jax.lax")
special: Any = _LazyModule("jax.scipy.special")


def portable(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function(xp, *arrays)` both a kernel, where `xp` is numpy, and its own lowering."""
    kernel: Any = functools.partial(function, np)
    kernel.__module__, kernel.lowering = function.__module__, functools.partial(function, jnp)
    return kernel  # type: ignore[no-any-return]


def lowering_of(kernel: Callable[..., Any]) -> Lowering | None:
    """Returns the lowering that follows from a kernel, if that is a ufunc or is portable."""
    if isinstance(kernel, np.ufunc):
        return lambda *arrays: getattr(jnp, kernel.__name__)(*arrays)
    return getattr(kernel, "lowering", None)


class Unsupported(Exception):
    """XLA cannot take a function or an op, so numpy must run it."""

    def __init__(self, reason: str, place: str = "") -> None:
        super().__init__(reason)
        self.place = place

    def __str__(self) -> str:
        return f"{self.args[0]} ({self.place})" if self.place else str(self.args[0])


def on_host(*_inputs: Any, **_attrs: Any) -> NoReturn:
    """The lowering of an op that only numpy can do. Its result becomes an argument of the call."""
    raise Unsupported("only numpy has this op")


class Checks(Protocol):
    """Compiled code cannot raise, so it notes the first check that fails, for its caller."""

    def add(self, bad: Any, describe: Describe, values: Any) -> None: ...

    @property
    def failed(self) -> Any: ...


CHECKS: ContextVar[Checks] = ContextVar("checks")


def refuse(bad: Any, describe: Describe | str, values: Any = 0) -> None:
    """In a lowering, takes the place of a kernel's `if bad.any(): raise`.

    `describe` is given the integer in `values` at the first bad place. Text stands for a
    `ValueError`, with that integer in its `{}`.
    """
    text = describe if isinstance(describe, str) else ""
    make = describe if callable(describe) else lambda value: ValueError(text.format(value))
    CHECKS.get().add(bad, make, values)


def has_failed() -> Any:
    """Whether a check has failed so far. From then on, no variable may change."""
    return CHECKS.get().failed
