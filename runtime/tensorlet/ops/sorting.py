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
from tensorlet.ops.axes import same_shape_along
from tensorlet.ops.basic import cast
from tensorlet.ops.documenting import ARG_EXTREME, document
from tensorlet.ops.gathering import gather, picking_gradient

_ORDERED = {"T": REALS | {dtypes.bool_}}


class ArgExtreme(Protocol):
    def __call__(
        self,
        input: NumericLike,
        axis: IndexLike | None = None,
        output_type: DTypeLike = dtypes.int64,
        name: str | None = None,
    ) -> Tensor: ...


def _arg_extreme(name: str, find: Any) -> ArgExtreme:
    def shape_fn(x: Spec, axis: int, output_type: DType) -> Spec:
        dims = None if x.shape is None else replace_dim(x.shape, axis)
        if x.dim(axis) == 0:
            raise ValueError(f"axis {axis} is empty")
        return Spec(output_type, dims)

    def kernel(x: Array, axis: int, output_type: DType) -> Any:
        return find(x, positive_axis(axis, x.ndim)).astype(output_type._numpy)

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


argmax = _arg_extreme("ArgMax", np.argmax)
argmin = _arg_extreme("ArgMin", np.argmin)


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


@define(
    "TakeAlongAxis",
    ["values", "indices: int32"],
    lambda x, indices, axis: Spec(x.dtype, indices.shape),
    attrs={"axis": "int"},
    gradient=picking_gradient,
)
def TAKE_ALONG_AXIS(x: Array, indices: Array, axis: int) -> Array:
    return np.take_along_axis(x, indices, axis)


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
    return ARG_SORT.unchecked_kernel(x, -1, descending=True)[..., : int(k)]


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
def SEARCH_SORTED(sequence: Array, values: Array, side: Any) -> Array:
    result = np.empty(values.shape, np.int64)
    for row in np.ndindex(values.shape[:-1]):
        result[row] = np.searchsorted(sequence[row], values[row], side)
    return result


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
