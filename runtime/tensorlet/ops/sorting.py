# SPDX-License-Identifier: Apache-2.0
"""Ordering and searching. Sorts are stable, and NaN counts as the largest value."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.convert import as_pair, as_tensor, static_int
from tensorlet.core.dispatch import dispatch, dispatch_many
from tensorlet.core.dtypes import REALS, Array, DType, as_dtype
from tensorlet.core.registry import define
from tensorlet.core.shapes import check_min_rank, positive_axis, replace_dim, with_rank
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, IndexLike, NumericLike, TensorLike
from tensorlet.core.xla import jnp, lax, portable, refuse
from tensorlet.ops.axes import same_shape_along
from tensorlet.ops.basic import cast
from tensorlet.ops.documenting import ARG_EXTREME, document
from tensorlet.ops.gathering import gather, picking_gradient

_ORDERED = {"T": REALS | {dtypes.bool_}}
_WORTH_SELECTING = 1024  # Fewer elements are sooner sorted.


class ArgExtreme(Protocol):
    def __call__(
        self,
        input: NumericLike,
        axis: IndexLike | None = None,
        output_type: DTypeLike = dtypes.int64,
        name: str | None = None,
    ) -> Tensor: ...


def _arg_extreme(name: str) -> ArgExtreme:
    def shape_fn(x: Spec, axis: int, output_type: DType) -> Spec:
        dims = None if x.shape is None else replace_dim(x.shape, axis)
        if x.dim(axis) == 0:
            raise ValueError(f"axis {axis} is empty")
        return Spec(output_type, dims)

    @portable
    def kernel(xp: Any, x: Array, axis: int, output_type: DType) -> Any:
        return getattr(xp, name.lower())(x, positive_axis(axis, x.ndim)).astype(output_type._numpy)

    attrs = {"axis": "int", "output_type": "type"}
    op = define(name, ["input: T"], shape_fn, attrs=attrs, types=_ORDERED, differentiable=False)(
        kernel
    )

    def apply(
        input: NumericLike,
        axis: IndexLike | None = None,
        output_type: DTypeLike = dtypes.int64,
        name: str | None = None,
    ) -> Tensor:
        """The index of the first extreme value along `axis`, by default 0."""
        attrs = {
            "axis": 0 if axis is None else static_int(axis),
            "output_type": as_dtype(output_type),
        }
        return dispatch(op, (as_tensor(input),), attrs, name)

    return apply


argmax = _arg_extreme("ArgMax")
argmin = _arg_extreme("ArgMin")


@define(
    "ArgSort",
    ["values: T"],
    lambda x, axis, descending: Spec(dtypes.int32, same_shape_along(x, axis=axis).shape),
    attrs={"axis": "int", "descending": "bool"},
    types=_ORDERED,
    differentiable=False,
    checked=True,
)
def ARG_SORT(x: Array, axis: int, descending: bool) -> Any:
    if not descending:
        return np.argsort(x, axis, kind="stable").astype(np.int32)
    # Sorting the mirror image keeps ties in order, and unlike negation cannot overflow.
    mirrored = np.argsort(np.flip(x, axis), axis, kind="stable")
    return (x.shape[axis] - 1 - np.flip(mirrored, axis)).astype(np.int32)


@ARG_SORT.set_lowering
def _arg_sort_lowering(x: Any, axis: int, descending: bool) -> Any:
    return jnp.argsort(x, axis, stable=True, descending=descending)


@define(
    "TakeAlongAxis",
    ["values", "indices: int32"],
    lambda x, indices, axis: Spec(x.dtype, indices.shape),
    attrs={"axis": "int"},
    gradient=picking_gradient,
)
def TAKE_ALONG_AXIS(x: Array, indices: Array, axis: int) -> Array:
    return np.take_along_axis(x, indices, axis)


@TAKE_ALONG_AXIS.set_lowering
def _take_along_axis_lowering(x: Any, indices: Any, axis: int) -> Any:
    length = x.shape[axis]
    refuse((indices < -length) | (indices >= length), "index {} is out of bounds", indices)
    return jnp.take_along_axis(x, indices, axis)


def argsort(
    values: NumericLike,
    axis: IndexLike = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The indices that put `values` in order along an axis."""
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"direction must be ASCENDING or DESCENDING, not {direction!r}")
    attrs = {"axis": static_int(axis), "descending": direction == "DESCENDING"}
    return dispatch(ARG_SORT, (as_tensor(values),), attrs, name)


def sort(
    values: NumericLike, axis: IndexLike = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    """`values` in order along an axis."""
    x = as_tensor(values)
    order = argsort(x, axis, direction)
    return dispatch(TAKE_ALONG_AXIS, (x, order), {"axis": static_int(axis)}, name)


class TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor


def _top_k_shape(x: Spec, k: Spec) -> Spec:
    check_min_rank(x.shape, 1)
    count, length = k.scalar("k"), x.dim(-1)
    if count is not None and (count < 0 or (length is not None and count > length)):
        raise ValueError(f"cannot take the top {count} of {length} values")
    return Spec(dtypes.int32, x.shape and replace_dim(x.shape, -1, count))


@define(
    "TopKV2",
    ["input: T", "k: int32"],
    _top_k_shape,
    types=_ORDERED,
    differentiable=False,
    checked=True,
)
def TOP_K(x: Array, k: Array) -> Any:
    count = int(k)
    if x.size < _WORTH_SELECTING or not 0 < 2 * count < x.shape[-1]:
        return ARG_SORT.unchecked_kernel(x, -1, descending=True)[..., :count]
    places = np.flatnonzero(_among_largest(x, count)).reshape(*x.shape[:-1], count)
    order = ARG_SORT.unchecked_kernel(x.take(places), -1, descending=True)
    return (np.take_along_axis(places, order, -1) % x.shape[-1]).astype(np.int32)


def _among_largest(x: Array, count: int) -> Any:
    """Marks the `count` largest of each row, without sorting it. Of equal values, the first win."""
    threshold = np.partition(x, -count)[..., -count, None]
    chosen = ~(x < threshold)
    if np.count_nonzero(chosen) > count * threshold.size:
        is_nan, stops_at_nan = x != x, threshold != threshold
        above = (x > threshold) | (is_nan & ~stops_at_nan)
        tied = (x == threshold) | (is_nan & stops_at_nan)
        room = count - np.count_nonzero(above, -1, keepdims=True)
        chosen = above | (tied & (np.cumsum(tied, -1, np.int32) <= room))
    return chosen


@TOP_K.set_lowering
def _top_k_lowering(x: Any, k: Array) -> Any:
    if x.dtype.kind == "f":  # XLA orders by the sign of a zero or a NaN too.
        x = jnp.where(x == 0, 0, jnp.where(x != x, np.nan, x))
    return lax.top_k(x.astype(np.int8) if x.dtype.kind == "b" else x, int(k))[1]


def top_k(
    input: NumericLike,
    k: IndexLike = 1,
    sorted: bool = True,
    index_type: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> TopKV2:
    """Returns the largest values along the last axis, largest first, and their indices.

    Args:
        input: Real numbers.
        k: How many to take.
        sorted: Not needed, since they are always sorted.
        index_type: The dtype of the indices.

    >>> [each.numpy().tolist() for each in tf.math.top_k([5, 9, 7], 2)]
    [[9, 7], [1, 2]]
    """
    x = as_tensor(input)
    indices = dispatch(TOP_K, (x, cast(k, dtypes.int32)), name=name)
    return TopKV2(dispatch(TAKE_ALONG_AXIS, (x, indices), {"axis": -1}), cast(indices, index_type))


class Unique(NamedTuple):
    y: Tensor
    idx: Tensor


@define(
    "Unique",
    ["x"],
    lambda x: (Spec(dtypes.int64, (None,)), Spec(dtypes.int64, with_rank(x.shape, 1))),
    outputs=["first", "idx"],
    differentiable=False,
    checked=True,
)
def UNIQUE(x: Array) -> tuple[Array, Array]:
    _, first, inverse = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
    return np.sort(first).astype(np.int64), first.argsort().argsort()[inverse].astype(np.int64)


def unique(x: TensorLike, out_idx: DTypeLike = dtypes.int32, name: str | None = None) -> Unique:
    """The distinct elements of a vector as they first appear, and which one each element is."""
    vector = as_tensor(x)
    first, index = dispatch_many(UNIQUE, (vector,), name=name)
    return Unique(gather(vector, first), cast(index, out_idx))


def _search_shape(sequence: Spec, values: Spec, side: str) -> Spec:
    check_min_rank(sequence.shape, 1, "sorted_sequence")
    check_min_rank(values.shape, 1, "values")
    shapes.merge(sequence.shape and sequence.shape[:-1], values.shape and values.shape[:-1])
    return Spec(dtypes.int64, values.shape)


@define(
    "SearchSorted",
    ["sorted_sequence: T", "values: T"],
    _search_shape,
    attrs={"side": "string"},
    types=_ORDERED,
    differentiable=False,
    checked=True,
)
@portable
def SEARCH_SORTED(xp: Any, sequence: Array, values: Array, side: Any) -> Any:
    """numpy searches one row at a time, so this is a binary search of all rows at once."""
    if xp is np and sequence.ndim == 1:
        return np.searchsorted(sequence, values, side).astype(np.int64)
    length = sequence.shape[-1]
    before = xp.zeros(values.shape, np.int64)
    for bit in reversed(range(length.bit_length())):
        count = before + (1 << bit)
        last = xp.take_along_axis(sequence, xp.minimum(count, length) - 1, -1)
        fits = _is_less(last, values) if side == "left" else ~_is_less(values, last)
        before = xp.where(fits & (count <= length), count, before)
    return before


def _is_less(x: Array, y: Array) -> Any:
    return (x < y) | ((y != y) & (x == x))


def searchsorted(
    sorted_sequence: NumericLike,
    values: NumericLike,
    side: str = "left",
    out_type: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Where each value would go in its row of `sorted_sequence`."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    found = dispatch(SEARCH_SORTED, as_pair(sorted_sequence, values), {"side": side}, name)
    return cast(found, out_type)


document(
    argmax,
    "argmax",
    "Returns the index of the first largest value.",
    ARG_EXTREME,
    ("[[1, 9], [7, 2]], 1", "[1, 0]"),
)
document(
    argmin,
    "argmin",
    "Returns the index of the first smallest value.",
    ARG_EXTREME,
    ("[4, 1, 1]", "1"),
)
