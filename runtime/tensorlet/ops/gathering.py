# SPDX-License-Identifier: Apache-2.0
"""Ops that pick elements by index, and the one gradient that all picking ops share."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.context import thread
from tensorlet.core.convert import as_indices, as_tensor, static_int
from tensorlet.core.deferred import DeferredTensor
from tensorlet.core.dispatch import dispatch, is_recorded
from tensorlet.core.dtypes import INDICES, INTEGERS, Array
from tensorlet.core.registry import Gradients, OpDef, Step, define
from tensorlet.core.shapes import check_min_rank, positive_axis, show
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Slices, Tensor
from tensorlet.core.types import IndexLike, TensorLike
from tensorlet.core.xla import jnp, portable, refuse
from tensorlet.ops.basic import cast, reshape, shape_input
from tensorlet.ops.joining import concat
from tensorlet.ops.precision import accumulates_in_single

_BY_INDEX: dict[str, Any] = {"types": {"I": INTEGERS}, "checked": True}


@define(
    "Positions",
    ["shape: I"],
    lambda shape: Spec(dtypes.int64, shape.as_shape()),
    types={"I": INDICES},
    differentiable=False,
)
@portable
def POSITIONS(xp: Any, shape: Array) -> Any:
    dims = shape.tolist()
    return xp.arange(math.prod(dims), dtype=np.int64).reshape(dims)


def positions_in(x: Tensor) -> Tensor:
    """For each element, its index in the flattened tensor."""
    return dispatch(POSITIONS, (shape_input(x),))


@define(
    "SumAtPositions",
    ["updates: T", "positions: int64", "shape: I"],
    lambda updates, positions, shape: Spec(updates.dtype, shape.as_shape()),
    types={"T": dtypes.NUMBERS, "I": INDICES},
    fresh=True,
)
@accumulates_in_single
def SUM_AT_POSITIONS(updates: Array, positions: Array, shape: Array) -> Array:
    result = np.zeros(shape.tolist(), updates.dtype)
    np.add.at(result.reshape(-1), positions.ravel(), updates.ravel())
    return result


@SUM_AT_POSITIONS.set_lowering
def _sum_at_positions_lowering(updates: Any, positions: Any, shape: Array) -> Any:
    flat = jnp.zeros(math.prod(shape.tolist()), updates.dtype)
    check_bounds(jnp, positions, flat.size)
    return flat.at[positions].add(updates).reshape(shape.tolist())


@SUM_AT_POSITIONS.set_gradient
def _sum_at_positions_gradient(step: Step, grad: Tensor) -> Gradients:
    return gather(reshape(grad, (-1,)), step.inputs[1]), None, None


def picking_gradient(step: Step, grad: Tensor) -> Gradients:
    """The gradient of any op whose result is made of elements of its first input.

    Running the op on the elements' positions tells where each came from.
    """
    x, *others = step.inputs
    assert isinstance(step.op, OpDef)
    origins = dispatch(step.op, (positions_in(x), *others), step.attrs)
    return [dispatch(SUM_AT_POSITIONS, (grad, origins, shape_input(x)))] + [None] * len(others)


def check_bounds(xp: Any, indices: Array, limits: Any) -> None:
    """Refuses an index outside `[0, limit)`. numpy would wrap a negative one, and XLA any."""
    if xp is not np:
        wide = indices.astype(np.int64)
        ranges = " and ".join(f"[0, {limit})" for limit in np.ravel(limits))
        refuse((wide < 0) | (wide >= limits), f"the index {{}} is not in {ranges}", wide)
    elif (bad := (indices < 0) | (indices >= limits)).any():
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
    **_BY_INDEX,
)
@portable
def GATHER(xp: Any, params: Array, indices: Array, axis: int, batch_dims: int) -> Any:
    axis %= params.ndim
    check_bounds(xp, indices, params.shape[axis])
    if not batch_dims:
        return xp.asarray(params).take(indices.astype(np.intp), axis, mode="clip")
    batch = batch_dims + indices.ndim if batch_dims < 0 else batch_dims
    picked = indices.ndim - batch
    key = (*_batch_indices(indices.shape, batch), indices)
    result = xp.moveaxis(params, axis, batch)[key]
    return xp.moveaxis(result, range(batch, batch + picked), range(axis, axis + picked))


@GATHER.set_gradient
def _gather_gradient(step: Step, grad: Tensor) -> Gradients:
    params, indices = step.inputs
    if step.attrs["axis"] or step.attrs["batch_dims"]:
        return picking_gradient(step, grad)
    return sum_of_slices(Slices(cast(indices, dtypes.int64), grad), params), None


@define(
    "SumAtRows",
    ["updates: T", "rows: int64", "shape: I"],
    lambda updates, rows, shape: Spec(updates.dtype, shape.as_shape()),
    types={"T": dtypes.NUMBERS, "I": INDICES},
    gradient=lambda step, grad: (gather(grad, step.inputs[1]), None, None),
    fresh=True,
)
@accumulates_in_single
def SUM_AT_ROWS(updates: Array, rows: Array, shape: Array) -> Array:
    result = np.zeros(shape.tolist(), updates.dtype)
    combine_at(np.add, result, rows[..., None], updates)
    return result


@SUM_AT_ROWS.set_lowering
def _sum_at_rows_lowering(updates: Any, rows: Any, shape: Array) -> Any:
    check_bounds(jnp, rows, shape[0])
    return jnp.zeros(shape.tolist(), updates.dtype).at[rows].add(updates)


def sum_of_slices(slices: Slices, like: Tensor) -> Tensor:
    """Returns a tensor shaped as `like` that is zero but for `slices`, and that remembers them.

    An optimizer needs only the slices. A graph then drops the node that makes the whole tensor,
    and eagerly it is made only when something asks for it.
    """
    inputs = (slices.values, slices.rows, shape_input(like))
    context, dims = thread.context, like._dims
    is_local = all(isinstance(x, EagerTensor) for x in (*slices, like))
    if is_local and not (context.graph or context.device or is_recorded(slices.values)):
        result: Tensor = DeferredTensor(Spec(like.dtype, dims), SUM_AT_ROWS, inputs)
    else:
        result = dispatch(SUM_AT_ROWS, inputs)
    result._slices = slices
    return result


def add_slices(x: Tensor, y: Tensor) -> Tensor:
    """Adds two results of `sum_of_slices`, keeping them as slices while those are the smaller."""
    parts, dims = (x._slices, y._slices), x._dims or (None,)
    counts: list[Any] = [shapes.size_of(part.rows._dims) for part in parts]
    is_watched = any(is_recorded(z) and not is_recorded(z._slices.values) for z in (x, y))
    if is_watched or None in (*dims, *counts) or sum(counts) > (dims[0] or 0):
        return x + y
    rows = concat([reshape(part.rows, (n,)) for part, n in zip(parts, counts)], 0)
    values = concat([reshape(part.values, (n, *dims[1:])) for part, n in zip(parts, counts)], 0)
    return sum_of_slices(Slices(rows, values), x)


def combine_at(combine: np.ufunc, target: Array, indices: Array, updates: Array) -> None:
    """For kernels: combines `updates` into a contiguous `target`, at vectors of indices."""
    depth = indices.shape[-1]
    check_bounds(np, indices, np.array(target.shape[:depth], np.int64))
    strides = np.array([math.prod(target.shape[axis + 1 :]) for axis in range(depth)], np.int64)
    # `ufunc.at` is quick only on vectors.
    positions = (indices @ strides)[..., None] + np.arange(math.prod(target.shape[depth:]))
    combine.at(target.reshape(-1), positions.ravel(), updates.ravel())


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


def gather_nd_shape(params: Spec, indices: Spec, batch_dims: int = 0) -> Spec:
    check_min_rank(indices.shape, batch_dims + 1, "indices")
    depth = indices.dim(-1)
    if params.shape is None or indices.shape is None or depth is None:
        return Spec(params.dtype, None)
    check_min_rank(params.shape, batch_dims + depth, f"params, with indices {show(indices.shape)},")
    shapes.merge(params.shape[:batch_dims], indices.shape[:batch_dims])
    return Spec(params.dtype, (*indices.shape[:-1], *params.shape[batch_dims + depth :]))


def nd_key(xp: Any, indices: Array, dims: tuple[int, ...]) -> tuple[Array, ...]:
    """The numpy subscript for index vectors into `dims`, with a new first axis of size 1.

    That axis gives vectors of length 0 an index to carry their shape.
    """
    depth = indices.shape[-1]
    check_bounds(xp, indices, np.array(dims[:depth], np.int64))
    return (np.zeros(indices.shape[:-1], np.intp), *[indices[..., i] for i in range(depth)])


@define(
    "GatherNd",
    ["params", "indices: I"],
    gather_nd_shape,
    attrs={"batch_dims": ("int", 0)},
    gradient=picking_gradient,
    **_BY_INDEX,
)
@portable
def GATHER_ND(xp: Any, params: Array, indices: Array, batch_dims: int) -> Any:
    first, *rest = nd_key(xp, indices, params.shape[batch_dims:])
    key = (first, *_batch_indices(first.shape, batch_dims), *rest)
    return xp.asarray(params)[np.newaxis][key]


def gather_nd(
    params: TensorLike, indices: IndexLike, batch_dims: int = 0, name: str | None = None
) -> Tensor:
    """The slices of `params` named by the vectors along the last axis of `indices`."""
    inputs = (as_tensor(params), as_indices(indices))
    return dispatch(GATHER_ND, inputs, {"batch_dims": static_int(batch_dims)}, name)
