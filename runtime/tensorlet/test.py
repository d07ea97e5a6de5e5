# SPDX-License-Identifier: Apache-2.0
"""`tf.test`: checks a gradient against finite differences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

import numpy as np

from tensorlet.autodiff.tape import GradientTape
from tensorlet.core.dtypes import FLOATS, Array
from tensorlet.core.tensor import Tensor
from tensorlet.ops.basic import convert_to_tensor, identity
from tensorlet.ops.creation import constant

__all__ = ["compute_gradient"]


def compute_gradient(
    f: Callable[..., Any], x: Sequence[Any], delta: float | None = None
) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """The Jacobians of `f(*x)` by the tape and by central differences.

    Each is a tuple with a matrix for each argument: a row for each element of the result, and a
    column for each element of the argument.
    """
    if not isinstance(x, (list, tuple)):
        raise ValueError(f"x must be a list or tuple of f's arguments, not {type(x).__name__}")
    arguments = [identity(value) for value in x]  # Distinct, even if a tensor is given twice.
    with GradientTape() as tape:
        tape.watch(arguments)
        y = convert_to_tensor(f(*arguments))
    for tensor in (*arguments, y):
        if tensor.dtype not in FLOATS:
            raise ValueError(f"compute_gradient needs real floats, not {tensor.dtype.name}")
    rows = y._fetch().size
    jacobians = tape.jacobian(y, arguments, unconnected_gradients="zero")
    theoretical = tuple(
        jacobian._fetch().reshape(rows, argument._fetch().size).copy()
        for jacobian, argument in zip(jacobians, arguments)
    )
    step = 1 / 1024 if delta is None else delta
    numerical = tuple(_differences(f, arguments, i, rows, step) for i in range(len(arguments)))
    return theoretical, numerical


def _differences(
    f: Callable[..., Any], arguments: list[Tensor], which: int, rows: int, delta: float
) -> Array:
    centre = arguments[which]._fetch()

    def moved(index: int, by: float) -> Array:
        point = centre.copy()
        point.flat[index] += by
        result = f(*arguments[:which], constant(point), *arguments[which + 1 :])
        return np.ravel(result)

    jacobian = np.empty((rows, centre.size), centre.dtype)
    for index in range(centre.size):
        above, below = moved(index, delta), moved(index, -delta)
        with np.errstate(all="ignore"):
            jacobian[:, index] = (above - below) / (2 * delta)
    return jacobian
