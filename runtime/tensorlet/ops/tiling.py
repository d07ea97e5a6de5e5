# SPDX-License-Identifier: Apache-2.0
"""Ops that repeat, rotate or pad a tensor, and grids."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.convert import (
    as_indices,
    as_pair,
    as_tensor,
    as_tensors,
    static_int,
    static_ints,
)
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INDICES, Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import positive_axis, replace_dim, show, size_of, with_rank
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike, TensorLike
from tensorlet.core.xla import lax, portable
from tensorlet.ops.arithmetic import maximum
from tensorlet.ops.axes import expand_dims
from tensorlet.ops.basic import cast, dims_of, reshape, shape_of, size
from tensorlet.ops.broadcasting import broadcast_to, unbroadcast
from tensorlet.ops.creation import ones_like, range_, zero_of
from tensorlet.ops.gathering import picking_gradient
from tensorlet.ops.logic import equal, select
from tensorlet.ops.slicing import slice_

_PICKING: dict[str, Any] = {"types": {"I": INDICES}, "gradient": picking_gradient, "checked": True}


def _tile_shape(x: Spec, multiples: Spec) -> Spec:
    with_rank(multiples.shape, 1, "multiples")
    counts = multiples.as_shape()
    if counts is None:
        return Spec(x.dtype, x.shape and (None,) * len(x.shape))
    dims = with_rank(x.shape, len(counts), f"a tensor tiled by {show(counts)}")
    return Spec(x.dtype, tuple(map(size_of, zip(dims, counts))))


@define("Tile", ["input", "multiples: I"], _tile_shape, **_PICKING)
@portable
def TILE(xp: Any, x: Array, multiples: Array) -> Any:
    return xp.tile(x, multiples.tolist())


def tile(input: TensorLike, multiples: IndexLike, name: str | None = None) -> Tensor:
    """Repeats a whole tensor along each dimension.

    Args:
        input: Any tensor.
        multiples: How often, for each dimension.

    >>> tf.tile([1, 2], [2]).numpy().tolist()
    [1, 2, 1, 2]
    """
    return dispatch(TILE, (as_tensor(input), as_indices(multiples)), name=name)


def _repeat_shape(x: Spec, repeats: Spec, axis: int) -> Spec:
    counts: Any = repeats.as_shape()
    if x.shape is None:
        return Spec(x.dtype, None)
    length = x.shape[positive_axis(axis, len(x.shape))]
    total = None
    if counts is not None and len(counts) == 1:
        total = size_of((length, counts[0]))
    elif counts is not None:
        shapes.merge_dim(length, len(counts), "the axis and repeats")
        total = None if None in counts else sum(counts)
    return Spec(x.dtype, replace_dim(x.shape, axis, total))


@define("Repeat", ["input", "repeats: I"], _repeat_shape, attrs={"axis": "int"}, **_PICKING)
@portable
def REPEAT(xp: Any, x: Array, repeats: Array, axis: int) -> Any:
    return xp.repeat(x, repeats, axis)


def repeat(
    input: TensorLike, repeats: IndexLike, axis: IndexLike | None = None, name: str | None = None
) -> Tensor:
    """Each slice along `axis`, or each element, repeated in place."""
    x = as_tensor(input)
    if axis is None or x._dims == ():
        x, axis = reshape(x, (-1,)), 0
    return dispatch(REPEAT, (x, as_indices(repeats)), {"axis": static_int(axis)}, name)


def _roll_shape(x: Spec, shift: Spec, axis: tuple[int, ...]) -> Spec:
    shapes.merge_dim(size_of(shift.shape), len(axis), "The sizes of shift and axis")
    for each in axis if x.shape is not None else ():
        positive_axis(each, len(x.shape or ()))
    return Spec(x.dtype, x.shape)


@define("Roll", ["input", "shift: I"], _roll_shape, attrs={"axis": "list(int)"}, **_PICKING)
@portable
def ROLL(xp: Any, x: Array, shift: Array, axis: tuple[int, ...]) -> Any:
    return xp.roll(x, shift.ravel(), axis)


def roll(input: TensorLike, shift: IndexLike, axis: IndexLike, name: str | None = None) -> Tensor:
    """`input` shifted along axes, with what falls off one end coming back at the other."""
    return dispatch(ROLL, (as_tensor(input), as_indices(shift)), {"axis": static_ints(axis)}, name)


def _pad_shape(x: Spec, paddings: Spec, *constant: Spec, mode: str = "CONSTANT") -> Spec:
    for value in constant:
        value.scalar("constant_values")
    rank, columns = with_rank(paddings.shape, 2, "paddings")
    shapes.merge_dim(columns, 2, "The width of paddings and 2")
    if rank is None:
        return Spec(x.dtype, x.shape and (None,) * len(x.shape))
    amounts = paddings.integers() or (None,) * (2 * rank)
    dims: list[shapes.Dim] = []
    for dim, before, after in zip(with_rank(x.shape, rank), amounts[::2], amounts[1::2]):
        if dim is None or before is None or after is None:
            dims.append(None)
            continue
        mirror_limit = dim - 1 if mode == "REFLECT" else dim
        if min(before, after) < 0 or (not constant and max(before, after) > max(mirror_limit, 0)):
            raise ValueError(f"cannot pad a dimension of {dim} by {before}, {after} in {mode} mode")
        dims.append(before + dim + after)
    return Spec(x.dtype, tuple(dims))


@define(
    "PadV2",
    ["input: T", "paddings: I", "constant_values: T"],
    _pad_shape,
    types={"I": INDICES},
    checked=True,
    fresh=True,
    lowering=lambda x, paddings, value: lax.pad(x, value, [(*p, 0) for p in paddings.tolist()]),
)
def PAD(x: Array, paddings: Array, constant: Array) -> Array:
    result = np.full((paddings.sum(axis=1) + x.shape).astype(int), constant, x.dtype)
    result[tuple(slice(start, start + dim) for start, dim in zip(paddings[:, 0], x.shape))] = x
    return result


@PAD.set_gradient
def _pad_gradient(step: Step, grad: Tensor) -> Gradients:
    x, paddings, constant = step.inputs
    inside = slice_(grad, paddings[:, 0], shape_of(x))
    if not step.needs[2]:
        return inside, None, None
    is_border = equal(pad(ones_like(x), paddings), 0)
    return inside, None, unbroadcast(select(is_border, grad, 0), constant)


@define("MirrorPad", ["input", "paddings: I"], _pad_shape, attrs={"mode": "string"}, **_PICKING)
@portable
def MIRROR_PAD(xp: Any, x: Array, paddings: Array, mode: str) -> Any:
    return xp.pad(x, paddings, mode.lower()) if x.ndim else x


def pad(
    tensor: TensorLike,
    paddings: IndexLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Adds a border to a tensor.

    Args:
        tensor: Any tensor.
        paddings: For each dimension, how many elements go before and after it.
        mode: `"CONSTANT"`, or a mirror image without (`"REFLECT"`) or with (`"SYMMETRIC"`) the edge
            itself.
        constant_values: What a constant border is made of.

    >>> tf.pad([1, 2], [[1, 2]]).numpy().tolist()
    [0, 1, 2, 0, 0]
    """
    x, amounts, mode = as_tensor(tensor), as_indices(paddings), mode.upper()
    if mode in ("REFLECT", "SYMMETRIC"):
        return dispatch(MIRROR_PAD, (x, amounts), {"mode": mode}, name)
    if mode != "CONSTANT":
        raise ValueError(f"The mode must be CONSTANT, REFLECT or SYMMETRIC, not {mode!r}")
    is_default = type(constant_values) is int and constant_values == 0
    constant = zero_of(x.dtype) if is_default else as_tensor(constant_values, x.dtype)
    return dispatch(PAD, (x, amounts, constant), name=name)


def meshgrid(*args: TensorLike, indexing: str = "xy", name: str = "meshgrid") -> list[Tensor]:
    """Each vector broadcast over the grid that they span. `xy` swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors = as_tensors(args)
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    grid = [size(vectors[axis]) for axis in axes]
    return [
        broadcast_to(reshape(vector, [-1] + [1] * (len(axes) - axis - 1)), grid, name)
        for vector, axis in zip(vectors, axes)
    ]


def linspace(
    start: NumericLike, stop: NumericLike, num: IndexLike, name: str | None = None, axis: int = 0
) -> Tensor:
    """Returns evenly spaced values, which include both ends exactly.

    Args:
        start: The first value, or a tensor of them.
        stop: The last value.
        num: How many values there are.
        name: The name of the node in a graph.
        axis: Where the new axis goes, if the ends are no scalars.

    >>> tf.linspace(0.0, 1.0, 3).numpy().tolist()
    [0.0, 0.5, 1.0]
    """
    first, last = as_pair(start, stop)
    if first.dtype.is_integer:
        first, last = cast(first, dtypes.float64), cast(last, dtypes.float64)
    span = last - first
    rank = len(dims_of(span, "linspace")) + 1
    first, last = (expand_dims(broadcast_to(end, shape_of(span)), axis) for end in (first, last))
    index = reshape(range_(num), replace_dim((1,) * rank, axis, -1))
    intervals = cast(maximum(as_tensor(num) - 1, 1), index.dtype)
    values = first + expand_dims(span, axis) / cast(intervals, span.dtype) * cast(index, span.dtype)
    return select(equal(index, 0), first, select(equal(index, intervals), last, values), name)
