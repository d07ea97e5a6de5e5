# SPDX-License-Identifier: Apache-2.0
"""Ops that make boolean masks from indices, and indices from masks."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.convert import as_indices, as_tensor, static_int
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INTEGERS, Array
from tensorlet.core.registry import define
from tensorlet.core.shapes import positive_axis
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, IndexLike, NumericLike, TensorLike
from tensorlet.core.xla import portable
from tensorlet.ops.basic import cast, dims_of, reshape, shape, size
from tensorlet.ops.creation import one_of, zero_of
from tensorlet.ops.gathering import gather
from tensorlet.ops.joining import concat
from tensorlet.ops.logic import select
from tensorlet.ops.slicing import subscript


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
    types={"I": INTEGERS},
    checked=True,
)
@portable
def ONE_HOT(xp: Any, indices: Array, depth: Array, axis: int) -> Any:
    return xp.moveaxis(indices[..., None] == xp.arange(int(depth)), -1, axis)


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
