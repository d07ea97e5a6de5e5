# SPDX-License-Identifier: Apache-2.0
"""Max and average pooling. Padding never counts toward a window's maximum or mean."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import FLOATS, REALS, Array
from tensorlet.core.registry import Gradients, OpDef, Step, define
from tensorlet.core.shapes import with_rank
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.ops.axes import expand_dims, squeeze
from tensorlet.ops.basic import cast, shape_of
from tensorlet.ops.creation import ones
from tensorlet.ops.gathering import sum_at_positions
from tensorlet.ops.precision import accumulates_in_single, widened
from tensorlet.ops.reductions import reduce_sum
from tensorlet.ops.slicing import dim_of
from tensorlet.ops.windows import (
    Pair,
    Sweep,
    as_image_format,
    as_image_sizes,
    extract_patches,
    fold_patches,
    in_format,
    is_channels_first,
    make_sweep,
    spatial_pair,
)

_POOL: dict[str, Any] = {"attrs": {"ksize": "list(int)", "sweep": "any"}, "checked": True}


def _pool_shape(image: Spec, ksize: Pair, sweep: Sweep) -> Spec:
    dims = with_rank(image.shape, 4)
    if not isinstance(sweep.padding, str) and any(
        max(pads) >= size for pads, size in zip(sweep.padding, ksize)
    ):
        raise ValueError(f"padding {sweep.padding} must be smaller than the window {ksize}")
    return Spec(image.dtype, (dims[0], *sweep.output(dims, ksize), dims[3]))


def _combined(combine: np.ufunc, patches: Array) -> Array:
    # One pass for each place in the window is far quicker than reducing strided axes.
    places = (patches[:, :, :, y, x] for y, x in np.ndindex(patches.shape[3:5]))
    result = next(places).copy()
    for place in places:
        combine(result, place, out=result)
    return result


@define("MaxPool", ["input: T"], _pool_shape, types={"T": REALS}, **_POOL)
def MAX_POOL(image: Array, ksize: Pair, sweep: Sweep) -> Array:
    # Repeating the edge adds nothing that is not in the window already.
    return _combined(np.maximum, sweep.patches(image, ksize, "edge"))


@define(
    "MaxPoolPositions",
    ["input"],
    lambda image, **attrs: Spec(dtypes.int64, _pool_shape(image, **attrs).shape),
    differentiable=False,
    **_POOL,
)
def MAX_POOL_POSITIONS(image: Array, ksize: Pair, sweep: Sweep) -> Array:
    """Where in the flattened image the first maximum of each window is."""
    values = sweep.patches(image, ksize, "edge")
    positions = np.arange(image.size, dtype=np.int64).reshape(image.shape)
    largest = _combined(np.maximum, values)[:, :, :, None, None]
    is_largest = (values == largest) | (values != values)
    candidates = np.where(is_largest, sweep.patches(positions, ksize, "edge"), image.size)
    return _combined(np.minimum, candidates)


@MAX_POOL.set_gradient
def _max_pool_gradient(step: Step, grad: Tensor) -> Gradients:
    positions = dispatch(MAX_POOL_POSITIONS, step.inputs, step.attrs)
    return (sum_at_positions(grad, positions, step.inputs[0]),)


@define("AvgPool", ["value: T"], _pool_shape, types={"T": FLOATS}, **_POOL)
@accumulates_in_single
def AVG_POOL(image: Array, ksize: Pair, sweep: Sweep) -> Any:
    present = np.ones((1, *image.shape[1:3], 1), image.dtype)
    total, count = (_combined(np.add, sweep.patches(each, ksize)) for each in (image, present))
    return total / count


@AVG_POOL.set_gradient
def _avg_pool_gradient(step: Step, grad: Tensor) -> Gradients:
    (image,), ksize, sweep = step.inputs, step.attrs["ksize"], step.attrs["sweep"]
    wide = widened(grad)
    present = ones([1, dim_of(image, 1), dim_of(image, 2), 1], wide.dtype)
    share = cast(wide / reduce_sum(extract_patches(present, ksize, sweep), (3, 4)), image.dtype)
    patches = share[:, :, :, None, None] * ones((*ksize, 1), image.dtype)
    return (fold_patches(patches, shape_of(image), sweep),)


def _pool(
    op: OpDef,
    input: Any,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None,
    name: str | None,
) -> Tensor:
    x = as_tensor(input)
    if x.ndim == 3 and data_format not in ("NHWC", "NCHW"):
        axis, layout = as_image_format(data_format)
        sizes, moves = as_image_sizes(ksize, axis), as_image_sizes(strides, axis)
        return squeeze(_pool(op, expand_dims(x, axis), sizes, moves, padding, layout, name), axis)
    channels_first = is_channels_first(data_format)
    attrs = {
        "ksize": spatial_pair(ksize, "ksize", channels_first),
        "sweep": make_sweep(strides, padding, 1, channels_first),
    }
    return in_format(channels_first, x, lambda image: dispatch(op, (image,), attrs, name))


def max_pool(
    input: NumericLike,
    ksize: IndexLike,
    strides: IndexLike,
    padding: str | IndexLike,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Takes the maximum of each window. Of equal values, the first gets the gradient.

    Args:
        input: Images or sequences, with a batch axis and a channel axis.
        ksize: The size of a window: one number, or one for each spatial axis or for each axis.
        strides: How far the window moves in a step.
        padding: `"VALID"` or `"SAME"`. Padding never counts toward the maximum.
        data_format: `"NHWC"`, `"NCHW"`, `"NWC"` or `"NCW"`. By default the channels come last.

    >>> tf.nn.max_pool([[[1], [5], [3], [2]]], 2, 2, "VALID").numpy().tolist()
    [[[5], [3]]]
    """
    return _pool(MAX_POOL, input, ksize, strides, padding, data_format, name)


def avg_pool(
    input: NumericLike,
    ksize: IndexLike,
    strides: IndexLike,
    padding: str | IndexLike,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The mean of each window of an image or a sequence."""
    return _pool(AVG_POOL, input, ksize, strides, padding, data_format, name)
