# SPDX-License-Identifier: Apache-2.0
"""Ops that write or add slices at indices."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.convert import as_indices, as_pair, as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INDICES, NUMBERS, Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import show
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike, ShapeLike, TensorLike
from tensorlet.core.xla import has_failed, jnp
from tensorlet.ops.arithmetic import add, divide_no_nan, maximum, subtract
from tensorlet.ops.axes import expand_dims
from tensorlet.ops.basic import cast, rank, shape, shape_of
from tensorlet.ops.creation import fill, ones_like
from tensorlet.ops.gathering import combine_at, gather_nd, gather_nd_shape, nd_key, positions_in
from tensorlet.ops.joining import concat
from tensorlet.ops.logic import equal, select
from tensorlet.ops.precision import accumulates_in_single, widened
from tensorlet.ops.reductions import reduce_max


def scatter_shape(target: Spec, indices: Spec, updates: Spec) -> Spec:
    expected = gather_nd_shape(target, indices).shape
    if not shapes.compatible(expected, updates.shape):
        raise ValueError(f"updates must have shape {show(expected)}, not {show(updates.shape)}")
    return Spec(target.dtype, target.shape)


def _scatter_nd_shape(indices: Spec, updates: Spec, shape: Spec) -> Spec:
    return scatter_shape(Spec(updates.dtype, shape.as_shape()), indices, updates)


@define(
    "ScatterNd",
    ["indices: I", "updates: T", "shape: J"],
    _scatter_nd_shape,
    types={"I": INDICES, "J": INDICES, "T": NUMBERS | {dtypes.bool_}},
    gradient=lambda step, grad: (None, gather_nd(grad, step.inputs[0]), None),
    checked=True,
    fresh=True,
)
@accumulates_in_single
def SCATTER_ND(indices: Array, updates: Array, shape: Array) -> Array:
    result = np.zeros(shape.tolist(), updates.dtype)
    combine_at(np.add, result, indices, updates)
    return result


@SCATTER_ND.set_lowering
def _scatter_nd_lowering(indices: Any, updates: Any, shape: Array) -> Any:
    how = "max" if updates.dtype == bool else "add"
    return xla_scatter(how, jnp.zeros(shape.tolist(), updates.dtype), indices, updates)


def xla_scatter(how: str, target: Any, indices: Any, updates: Any) -> Any:
    """For lowerings: `target` after a method of jax's `at`, unless a check has failed."""
    first, *rest = nd_key(jnp, indices, target.shape)
    # An update with a 1 on the new first axis is out of range, so XLA drops it.
    dropped = first | has_failed()
    if how == "set" and first.size > 1:  # XLA would let any update of a place win, not the last.
        places = jnp.ravel_multi_index(
            (first, *rest), (1, *target.shape[: len(rest)]), mode="clip"
        ).ravel()
        order = jnp.argsort(places, stable=True)
        is_overwritten = jnp.append(jnp.diff(places[order]) == 0, False)
        dropped |= jnp.empty_like(is_overwritten).at[order].set(is_overwritten).reshape(first.shape)
    where = jnp.asarray(target)[np.newaxis].at[(dropped, *rest)]
    return getattr(where, how)(updates, mode="drop")[0]


def scatter_nd(
    indices: IndexLike, updates: NumericLike, shape: ShapeLike, *, name: str | None = None
) -> Tensor:
    """Zeros of this shape, with `updates` added at `indices`."""
    inputs = (as_indices(indices), as_tensor(updates), as_indices(shape))
    return dispatch(SCATTER_ND, inputs, name=name)


@define(
    "TensorScatterUpdate",
    ["tensor: T", "indices: I", "updates: T"],
    scatter_shape,
    types={"I": INDICES},
    checked=True,
    fresh=True,
    lowering=lambda *arrays: xla_scatter("set", *arrays),
)
def SCATTER_UPDATE(target: Array, indices: Array, updates: Array) -> Array:
    result = np.array(target)
    write_at(result, indices, updates)
    return result


def write_at(target: Array, indices: Array, updates: Array) -> None:
    """For kernels: replaces the slices of `target` at vectors of indices."""
    target[np.newaxis][nd_key(np, indices, target.shape)] = updates[()]


@SCATTER_UPDATE.set_gradient
def _scatter_update_gradient(step: Step, grad: Tensor) -> Gradients:
    target, indices, updates = step.inputs
    # Of several updates to one place, only the one that stays has a gradient.
    own = positions_in(updates)
    writer = tensor_scatter_nd_update(fill(shape_of(target), np.int64(-1)), indices, own)
    stayed = equal(gather_nd(writer, indices), own)
    return select(writer < 0, grad, 0), None, select(stayed, gather_nd(grad, indices), 0)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: IndexLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """`tensor` with `updates` in place of the slices at `indices`."""
    target, values = as_pair(tensor, updates)
    return dispatch(SCATTER_UPDATE, (target, as_indices(indices), values), name=name)


def tensor_scatter_nd_add(
    tensor: TensorLike, indices: IndexLike, updates: TensorLike, *, name: str | None = None
) -> Tensor:
    """`tensor` with `updates` added to the slices at `indices`."""
    target, values = as_pair(tensor, updates)
    return add(target, scatter_nd(indices, values, shape_of(target)), name)


def tensor_scatter_nd_sub(
    tensor: TensorLike, indices: IndexLike, updates: TensorLike, *, name: str | None = None
) -> Tensor:
    """`tensor` with `updates` subtracted from the slices at `indices`."""
    target, values = as_pair(tensor, updates)
    return subtract(target, scatter_nd(indices, values, shape_of(target)), name)


def unsorted_segment_sum(
    data: NumericLike, segment_ids: IndexLike, num_segments: IndexLike, name: str | None = None
) -> Tensor:
    """The sum of the slices of `data` that share an id. Negative ids are left out."""
    x, ids = as_tensor(data), as_indices(segment_ids)
    count = cast(num_segments, dtypes.int32)
    # The slices to leave out are summed in an extra first row.
    rows = expand_dims(select(ids < 0, 0, ids + 1), -1)
    sums = scatter_nd(rows, x, concat([[count + 1], shape(x)[rank(ids) :]], 0), name=name)
    return sums[1:]


def segment_sum(data: NumericLike, segment_ids: IndexLike, name: str | None = None) -> Tensor:
    """`unsorted_segment_sum` with as many segments as the largest id needs."""
    ids = as_indices(segment_ids)
    return unsorted_segment_sum(data, ids, maximum(reduce_max(ids), -1) + 1, name)


def unsorted_segment_mean(
    data: NumericLike, segment_ids: IndexLike, num_segments: IndexLike, name: str | None = None
) -> Tensor:
    """The mean of the slices of `data` that share an id; 0 for an id that has none."""
    x = as_tensor(data)
    wide = widened(x)
    sums = unsorted_segment_sum(wide, segment_ids, num_segments)
    counts = unsorted_segment_sum(ones_like(wide), segment_ids, num_segments)
    return cast(divide_no_nan(sums, counts, name), x.dtype)
