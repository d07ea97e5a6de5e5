# SPDX-License-Identifier: Apache-2.0
"""Ops that pick elements by index, and the one gradient that all picking ops share."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.convert import as_indices, as_tensor, static_int
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INDICES, INTEGERS, Array
from tensorlet.core.registry import Gradients, OpDef, Step, define
from tensorlet.core.shapes import check_min_rank, positive_axis, show
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, IndexLike, NumericLike, TensorLike
from tensorlet.ops.basic import cast, dims_of, reshape, shape, shape_input, size
from tensorlet.ops.creation import one_of, zero_of
from tensorlet.ops.joining import concat
from tensorlet.ops.logic import select
from tensorlet.ops.precision import accumulates_in_single
from tensorlet.ops.slicing import subscript

_BY_INDEX: dict[str, Any] = {"types": {"I": INTEGERS}, "checked": True}


@define(
    "Positions",
    ["shape: I"],
    lambda shape: Spec(dtypes.int64, shape.as_shape()),
    types={"I": INDICES},
    differentiable=False,
)
def POSITIONS(shape: Array) -> Array:
    dims = shape.tolist()
    return np.arange(math.prod(dims), dtype=np.int64).reshape(dims)


def positions_in(x: Tensor) -> Tensor:
    """For each element, its index in the flattened tensor."""
    return dispatch(POSITIONS, (shape_input(x),))


@define(
    "SumAtPositions",
    ["updates", "positions: int64", "shape: I"],
    lambda updates, positions, shape: Spec(updates.dtype, shape.as_shape()),
    types={"I": INDICES},
    fresh=True,
)
@accumulates_in_single
def SUM_AT_POSITIONS(updates: Array, positions: Array, shape: Array) -> Array:
    result = np.zeros(shape.tolist(), updates.dtype)
    np.add.at(result.reshape(-1), positions.ravel(), updates.ravel())
    return result


@SUM_AT_POSITIONS.set_gradient
def _sum_at_positions_gradient(step: Step, grad: Tensor) -> Gradients:
    return gather(reshape(grad, (-1,)), step.inputs[1]), None, None


def sum_at_positions(updates: Tensor, positions: Tensor, like: Tensor) -> Tensor:
    return dispatch(SUM_AT_POSITIONS, (updates, positions, shape_input(like)))


def picking_gradient(step: Step, grad: Tensor) -> Gradients:
    """The gradient of any op whose result is made of elements of its first input.

    Running the op on the elements' positions tells where each came from.
    """
    x, *others = step.inputs
    assert isinstance(step.op, OpDef)
    origins = dispatch(step.op, (positions_in(x), *others), step.attrs)
    return [sum_at_positions(grad, origins, x)] + [None] * len(others)


def check_bounds(indices: Array, limits: Any) -> None:
    """Refuses an index outside `[0, limit)`. numpy would count a negative one from the end."""
    bad = (indices < 0) | (indices >= limits)
    if bad.any():
        where = np.argwhere(bad)[0].tolist()
        limit = np.broadcast_to(limits, bad.shape)[tuple(where)]
        raise ValueError(f"indices{where or ''} = {indices[tuple(where)]} is not in [0, {limit})")


def _gather_shape(params: Spec, indices: Spec, axis: int, batch_dims: int) -> Spec:
    if params.shape is None or indices.shape is None:
        return Spec(params.dtype, None)
    axis = positive_axis(axis, len(params.shape))
    batch = batch_dims + len(indices.shape) if batch_dims < 0 else batch_dims
    if not 0 <= batch <= min(axis, len(indices.shape)):
        raise ValueError(f"batch_dims {batch_dims} exceeds axis {axis} or the rank of indices")
    shared: Any = shapes.merge(params.shape[:batch], indices.shape[:batch])
    picked = shapes.replace_dim(params.shape, axis, *indices.shape[batch:])
    return Spec(params.dtype, (*shared, *picked[batch:]))


@define(
    "GatherV2",
    ["params", "indices: I"],
    _gather_shape,
    attrs={"axis": ("int", 0), "batch_dims": ("int", 0)},
    gradient=picking_gradient,
    **_BY_INDEX,
)
def GATHER(params: Array, indices: Array, axis: int, batch_dims: int) -> Any:
    axis %= params.ndim
    check_bounds(indices, params.shape[axis])
    if not batch_dims:
        return params.take(indices.astype(np.intp), axis)
    batch = batch_dims + indices.ndim if batch_dims < 0 else batch_dims
    picked = indices.ndim - batch
    key = (*_batch_indices(indices.shape, batch), indices)
    result = np.moveaxis(params, axis, batch)[key]
    return np.moveaxis(result, range(batch, batch + picked), range(axis, axis + picked))


def _batch_indices(shape: tuple[int, ...], batch: int) -> tuple[Array, ...]:
    return np.indices(shape, sparse=True)[:batch]


def gather(
    params: TensorLike,
    indices: IndexLike,
    validate_indices: None = None,
    axis: IndexLike | None = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """Picks slices by index. An index that is negative or too large is an error.

    Args:
        params: The tensor to pick from.
        indices: Integers in any shape, which takes the place of `axis` in the result.
        validate_indices: Not needed, since indices are always checked.
        axis: The axis to pick along. The default is `batch_dims`.
        batch_dims: How many leading dimensions `params` and `indices` share, each row having
            indices of its own.

    >>> tf.gather([10, 20, 30], [2, 0]).numpy().tolist()
    [30, 10]
    >>> tf.gather([[10, 20], [30, 40]], [1, 0], batch_dims=1).numpy().tolist()
    [20, 30]
    """
    x, picks = as_tensor(params), as_indices(indices)
    attrs = {"axis": batch_dims if axis is None else static_int(axis), "batch_dims": batch_dims}
    return dispatch(GATHER, (x, picks), attrs, name)


def _gather_nd_shape(params: Spec, indices: Spec, batch_dims: int = 0) -> Spec:
    check_min_rank(indices.shape, batch_dims + 1, "indices")
    depth = indices.dim(-1)
    if params.shape is None or indices.shape is None or depth is None:
        return Spec(params.dtype, None)
    check_min_rank(params.shape, batch_dims + depth, f"params, with indices {show(indices.shape)},")
    shapes.merge(params.shape[:batch_dims], indices.shape[:batch_dims])
    return Spec(params.dtype, (*indices.shape[:-1], *params.shape[batch_dims + depth :]))


def nd_key(indices: Array, dims: tuple[int, ...]) -> tuple[Array, ...]:
    """The numpy subscript for index vectors into `dims`, with a new first axis of size 1.

    That axis gives vectors of length 0 an index to carry their shape.
    """
    check_bounds(indices, np.array(dims[: indices.shape[-1]], np.int64))
    return (np.zeros(indices.shape[:-1], np.intp), *np.moveaxis(indices, -1, 0))


@define(
    "GatherNd",
    ["params", "indices: I"],
    _gather_nd_shape,
    attrs={"batch_dims": ("int", 0)},
    gradient=picking_gradient,
    **_BY_INDEX,
)
def GATHER_ND(params: Array, indices: Array, batch_dims: int) -> Any:
    first, *rest = nd_key(indices, params.shape[batch_dims:])
    key = (first, *_batch_indices(first.shape, batch_dims), *rest)
    return params[np.newaxis][key]


def gather_nd(
    params: TensorLike, indices: IndexLike, batch_dims: int = 0, name: str | None = None
) -> Tensor:
    """The slices of `params` named by the vectors along the last axis of `indices`."""
    inputs = (as_tensor(params), as_indices(indices))
    return dispatch(GATHER_ND, inputs, {"batch_dims": static_int(batch_dims)}, name)


@define(
    "Where",
    ["condition: T"],
    lambda x: Spec(dtypes.int64, (None, None if x.shape is None else len(x.shape))),
    types={"T": dtypes.NUMBERS | {dtypes.bool_}},
    differentiable=False,
)
def WHERE(condition: Array) -> Array:
    return np.argwhere(condition).astype(np.int64)


def where(
    condition: NumericLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Chooses between two tensors, element by element; or, alone, finds where a condition holds.

    Args:
        condition: Booleans. All three arguments are broadcast together.
        x: The values where it holds.
        y: The values elsewhere.

    >>> tf.where([True, False], [1, 2], -1).numpy().tolist()
    [1, -1]
    >>> tf.where([False, True, True]).numpy().tolist()
    [[1], [2]]
    """
    if x is None and y is None:
        return dispatch(WHERE, (as_tensor(condition),), name=name)
    if x is None or y is None:
        raise ValueError("x and y must both be given, or both be None")
    return select(condition, x, y, name)


def boolean_mask(
    tensor: TensorLike, mask: NumericLike, axis: IndexLike | None = None, name: str = "boolean_mask"
) -> Tensor:
    """Returns the slices where a mask holds.

    Args:
        tensor: The tensor to pick from.
        mask: Booleans. The dimensions that it covers become one.
        axis: The first of those dimensions. The default is 0.

    >>> tf.boolean_mask([1, 2, 3], [True, False, True]).numpy().tolist()
    [1, 3]
    """
    x, keep = as_tensor(tensor), as_tensor(mask)
    if not keep._dims:
        raise ValueError(f"The mask must have a known rank of 1 or more, not shape {keep.shape}")
    start = 0 if axis is None else static_int(axis)
    if start < 0:
        start += len(dims_of(x, "boolean_mask along a negative axis"))
    stop = start + len(keep._dims)
    x.shape[start:stop].assert_is_compatible_with(keep.shape)
    if len(keep._dims) > 1:
        dims = shape(x)
        x = reshape(x, concat([dims[:start], [size(keep)], dims[stop:]], 0))
    return gather(x, subscript(where(reshape(keep, (-1,))), (..., 0)), axis=start, name=name)


def _one_hot_shape(indices: Spec, depth: Spec, axis: int) -> Spec:
    classes = depth.scalar("depth")
    if classes is not None and classes < 0:
        raise ValueError(f"depth must be >= 0, not {classes}")
    if indices.shape is None:
        return Spec(dtypes.bool_, None)
    axis = positive_axis(axis, len(indices.shape) + 1)
    return Spec(dtypes.bool_, (*indices.shape[:axis], classes, *indices.shape[axis:]))


@define(
    "OneHot",
    ["indices: I", "depth: int32"],
    _one_hot_shape,
    attrs={"axis": ("int", -1)},
    differentiable=False,
    **_BY_INDEX,
)
def ONE_HOT(indices: Array, depth: Array, axis: int) -> Array:
    return np.moveaxis(np.equal.outer(indices, np.arange(int(depth))), -1, axis)


def one_hot(
    indices: IndexLike,
    depth: IndexLike,
    on_value: TensorLike | None = None,
    off_value: TensorLike | None = None,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Replaces each index by a vector that marks it. An index out of range marks nothing.

    Args:
        indices: Integers.
        depth: The length of the vectors.
        on_value: The mark. The default is 1.
        off_value: The other elements. The default is 0.
        axis: Where the new axis goes. The default is last.
        dtype: The default is that of the two values, or float32.

    >>> tf.one_hot([1, 0], 3).numpy().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]
    """
    inputs = (as_indices(indices), cast(as_indices(depth), dtypes.int32))
    hot = dispatch(ONE_HOT, inputs, {"axis": -1 if axis is None else axis})
    wanted = None if dtype is None else dtypes.as_dtype(dtype)
    given = {as_tensor(value, wanted).dtype for value in (on_value, off_value) if value is not None}
    if len(given | {wanted} - {None}) > 1:
        raise TypeError("on_value, off_value and dtype must agree in dtype")
    result = wanted or next(iter(given), dtypes.float32)
    on = one_of(result) if on_value is None else as_tensor(on_value, result)
    return select(hot, on, zero_of(result) if off_value is None else off_value, name)
