# SPDX-License-Identifier: Apache-2.0
"""Broadcasting, and the sums that undo it in a gradient."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tensorlet.core import shapes
from tensorlet.core.convert import as_indices, as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INDICES, Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import show
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import ShapeLike, TensorLike
from tensorlet.core.xla import jnp
from tensorlet.ops.basic import known_shape, shape, shape_of

_MANY, _LONG_SUM, _SHORT_ROW = 2**13, 2**18, 2**10


def _broadcast_to_shape(x: Spec, shape: Spec) -> Spec:
    dims = shape.as_shape()
    if not shapes.compatible(shapes.broadcast(x.shape, dims), dims):
        raise ValueError(f"cannot broadcast {show(x.shape)} to {show(dims)}")
    return Spec(x.dtype, dims)


@define(
    "BroadcastTo",
    ["input", "shape: I"],
    _broadcast_to_shape,
    types={"I": INDICES},
    lowering=lambda x, shape: jnp.broadcast_to(x, shape.tolist()),
)
def BROADCAST_TO(x: Array, shape: Array) -> Array:
    result = np.empty(shape.tolist(), x.dtype)
    if x.ndim > result.ndim:
        raise ValueError("the input has too many dimensions")
    result[...] = x
    return result


@BROADCAST_TO.set_gradient
def _broadcast_to_gradient(step: Step, grad: Tensor) -> Gradients:
    return unbroadcast(grad, step.inputs[0]), None


def broadcast_to(input: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """`input` repeated along its missing dimensions and those of size 1."""
    return dispatch(BROADCAST_TO, (as_tensor(input), as_indices(shape)), name=name)


def sum_array(x: Array, axis: Any, keepdims: Any = False) -> Any:
    """For kernels. Down columns numpy adds one by one, so a narrow running total would stall."""
    if x.size > _MANY and x.dtype.char in "fd" and _has_short_rows(x, axis):
        total = x.reshape(-1, x.shape[-1]).dot(_ones(x.shape[-1], x.dtype))
        return total.reshape(x.shape[:-1] + (1,) * keepdims)
    if (x.size > _LONG_SUM or x.itemsize == 2) and x.dtype.kind == "f":
        return np.add.reduce(x, axis, np.float64, keepdims=keepdims).astype(x.dtype)
    return np.add.reduce(x, axis, x.dtype, keepdims=keepdims)


def _has_short_rows(x: Array, axis: Any) -> bool:
    """Whether BLAS can do a sum as well as numpy, which starts afresh for each row."""
    return axis in ((-1,), (x.ndim - 1,)) and x.shape[-1] <= _SHORT_ROW and x.flags.c_contiguous


def _sum_to_shape_shape(x: Spec, shape: Spec) -> Spec:
    return Spec(x.dtype, shape.as_shape())


@define("SumToShape", ["input", "shape: I"], _sum_to_shape_shape, types={"I": INDICES})
def SUM_TO_SHAPE(x: Array, shape: Array) -> Any:
    dims = tuple(shape.tolist())
    if dims == x.shape:
        return x
    if x.ndim == 2 and dims == x.shape[1:]:
        return sum_of_rows(x)
    total = sum_array(x, _stretched_axes(x.ndim, dims))
    return total if total.shape == dims else total.reshape(dims)


@SUM_TO_SHAPE.set_lowering
def _sum_to_shape_lowering(x: Any, shape: Array) -> Any:
    dims = tuple(shape.tolist())
    return jnp.sum(x, _stretched_axes(x.ndim, dims)).reshape(dims)


def sum_of_rows(matrix: Array) -> Any:
    """For kernels. BLAS takes a third of the time of a reduction."""
    if 0 < matrix.size <= _LONG_SUM and matrix.dtype.char in "fd":
        return _ones(len(matrix), matrix.dtype).dot(matrix)
    return sum_array(matrix, 0)


_ones = functools.lru_cache(maxsize=16)(np.ones)


@functools.lru_cache(maxsize=256)
def _stretched_axes(rank: int, dims: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(axis for axis, dim in enumerate((1,) * (rank - len(dims)) + dims) if dim == 1)


@SUM_TO_SHAPE.set_gradient
def _sum_to_shape_gradient(step: Step, grad: Tensor) -> Gradients:
    return broadcast_to(grad, shape_of(step.inputs[0])), None


def unbroadcast(grad: Tensor, like: Tensor) -> Tensor:
    """Sums a gradient over the dimensions along which `like` was broadcast."""
    dims = like._dims
    if dims is None or None in dims:
        return dispatch(SUM_TO_SHAPE, (grad, shape(like)))
    return grad if dims == grad._dims else dispatch(SUM_TO_SHAPE, (grad, known_shape(dims)))
