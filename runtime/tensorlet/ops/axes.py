# SPDX-License-Identifier: Apache-2.0
"""Ops that add, drop, permute or flip axes."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorlet.core.convert import as_tensor, static_int, static_ints
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import (
    check_min_rank,
    positive_axes,
    positive_axis,
    show,
    with_rank,
)
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike, TensorLike
from tensorlet.core.xla import portable
from tensorlet.ops.basic import reshape_gradient
from tensorlet.ops.magnitude import conj

Axes = tuple[int, ...]


def _expand_dims_shape(x: Spec, axis: int) -> Spec:
    if x.shape is None:
        return Spec(x.dtype, None)
    axis = positive_axis(axis, len(x.shape) + 1)
    return Spec(x.dtype, (*x.shape[:axis], 1, *x.shape[axis:]))


@define(
    "ExpandDims", ["input"], _expand_dims_shape, attrs={"axis": "int"}, gradient=reshape_gradient
)
@portable
def EXPAND_DIMS(xp: Any, x: Any, axis: int) -> Any:
    x = xp.asarray(x)
    if axis == -1:
        return x[..., None]
    return x[(slice(None),) * positive_axis(axis, x.ndim + 1) + (None,)]


def expand_dims(input: TensorLike, axis: IndexLike, name: str | None = None) -> Tensor:
    """Returns a tensor with one more dimension, of size 1.

    Args:
        input: Any tensor.
        axis: Where the new dimension goes. -1 puts it last.

    >>> tf.expand_dims(tf.zeros([2, 3]), 1).shape
    TensorShape([2, 1, 3])
    """
    return dispatch(EXPAND_DIMS, (as_tensor(input),), {"axis": static_int(axis)}, name)


def _squeeze_shape(x: Spec, axis: Axes) -> Spec:
    if x.shape is None or (not axis and None in x.shape):
        return Spec(x.dtype, None)
    dropped = positive_axes(axis, len(x.shape)) or [i for i, dim in enumerate(x.shape) if dim == 1]
    if any(x.shape[i] not in (1, None) for i in dropped):
        raise ValueError(f"cannot squeeze axes {list(axis)} of {show(x.shape)}: not of size 1")
    return Spec(x.dtype, tuple(dim for i, dim in enumerate(x.shape) if i not in dropped))


@define(
    "Squeeze", ["input"], _squeeze_shape, attrs={"axis": "list(int)"}, gradient=reshape_gradient
)
@portable
def SQUEEZE(xp: Any, x: Array, axis: Axes) -> Any:
    return xp.asarray(x).squeeze(axis or None)


def squeeze(input: TensorLike, axis: IndexLike | None = None, name: str | None = None) -> Tensor:
    """Returns a tensor without dimensions of size 1.

    Args:
        input: Any tensor.
        axis: The dimension or dimensions to drop. The default is all of size 1.

    >>> tf.squeeze(tf.zeros([1, 3, 1]), -1).shape
    TensorShape([1, 3])
    """
    attrs = {"axis": () if axis is None else static_ints(axis)}
    return dispatch(SQUEEZE, (as_tensor(input),), attrs, name)


def _transpose_shape(x: Spec, perm: Axes | None) -> Spec:
    if perm is None:
        return Spec(x.dtype, x.shape and x.shape[::-1])
    dims = with_rank(x.shape, len(perm), f"a tensor transposed by {list(perm)}")
    return Spec(x.dtype, tuple(dims[axis] for axis in positive_axes(perm, len(perm))))


@define("Transpose", ["x"], _transpose_shape, attrs={"perm": "list(int)?"})
@portable
def TRANSPOSE(xp: Any, x: Array, perm: Axes | None) -> Any:
    return xp.asarray(x).transpose(perm)


@TRANSPOSE.set_gradient
def _transpose_gradient(step: Step, grad: Tensor) -> Gradients:
    perm = step.attrs["perm"]
    return (transpose(grad, perm and np.argsort(positive_axes(perm, len(perm))).tolist()),)


def transpose(
    a: TensorLike, perm: IndexLike | None = None, conjugate: bool = False, name: str = "transpose"
) -> Tensor:
    """Returns a tensor with its dimensions in another order.

    Args:
        a: Any tensor.
        perm: For each dimension of the result, the one of `a` that it is. The default reverses
            them.
        conjugate: Whether to conjugate complex elements too.

    >>> tf.transpose([[1, 2, 3]]).numpy().tolist()
    [[1], [2], [3]]
    """
    x = as_tensor(a)
    attrs = {"perm": None if perm is None else static_ints(perm)}
    return dispatch(TRANSPOSE, (conj(x) if conjugate else x,), attrs, name)


def _matrix_transpose_shape(x: Spec) -> Spec:
    check_min_rank(x.shape, 2)
    return Spec(x.dtype, x.shape and (*x.shape[:-2], x.shape[-1], x.shape[-2]))


@define(
    "MatrixTranspose",
    ["x"],
    _matrix_transpose_shape,
    gradient=lambda step, grad: (matrix_transpose(grad),),
)
@portable
def MATRIX_TRANSPOSE(xp: Any, x: Array) -> Array:
    return x.swapaxes(-1, -2)


def matrix_transpose(
    a: TensorLike, name: str = "matrix_transpose", conjugate: bool = False
) -> Tensor:
    """`a` with its last two dimensions swapped."""
    x = as_tensor(a)
    x = conj(x) if conjugate else x
    check_min_rank(x._dims, 2)
    return dispatch(MATRIX_TRANSPOSE, (x,), name=name)


def adjoint(matrix: NumericLike, name: str | None = None) -> Tensor:
    """The conjugate transpose of each matrix."""
    return matrix_transpose(matrix, name or "adjoint", conjugate=True)


def same_shape_along(x: Spec, *_others: Spec, axis: int | Axes, **_attrs: Any) -> Spec:
    """The shape function of an op that works along axes and keeps the shape."""
    if x.shape is not None:
        positive_axes(axis if isinstance(axis, tuple) else (axis,), len(x.shape))
    return Spec(x.dtype, x.shape)


@define(
    "ReverseV2",
    ["tensor"],
    same_shape_along,
    attrs={"axis": "list(int)"},
    gradient=lambda step, grad: (reverse(grad, step.attrs["axis"]),),
)
@portable
def REVERSE(xp: Any, x: Array, axis: Axes) -> Any:
    return xp.flip(x, axis)


def reverse(tensor: TensorLike, axis: IndexLike, name: str | None = None) -> Tensor:
    """`tensor` with the order along these axes reversed."""
    return dispatch(REVERSE, (as_tensor(tensor),), {"axis": static_ints(axis)}, name)
