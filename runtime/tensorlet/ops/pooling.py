# SPDX-License-Identifier: Apache-2.0
"""Max and average pooling. Padding never counts toward a window's maximum or mean."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import FLOATS, REALS, Array
from tensorlet.core.registry import Gradient, Gradients, OpDef, Step, define
from tensorlet.core.shapes import merge, with_rank
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.core.xla import jnp, lax
from tensorlet.ops.axes import expand_dims, squeeze
from tensorlet.ops.basic import cast, shape_of
from tensorlet.ops.creation import ones
from tensorlet.ops.logic import kept_where
from tensorlet.ops.precision import accumulates_in_single, widened
from tensorlet.ops.reductions import lowest, reduce_sum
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


def _combined(combine: np.ufunc, image: Array, ksize: Pair, sweep: Sweep, start: Any) -> Array:
    # One pass for each place in the window is far quicker than reducing strided axes.
    dims: Any = _pool_shape(Spec.of(image), ksize, sweep).shape
    result = np.full(dims, start, image.dtype)
    for windows, pixels in sweep.places(image.shape, ksize):
        combine(result[windows], image[pixels], out=result[windows])
    return result


def _reduce_windows(combine: Any, image: Any, ksize: Pair, sweep: Sweep, start: Any) -> Any:
    """`_combined`, for lowerings."""
    window, strides = (1, *ksize, 1), (1, *sweep.strides, 1)
    pads = sweep.all_pads(image.shape, ksize)
    return lax.reduce_window(image, image.dtype.type(start), combine, window, strides, pads)


@define("MaxPool", ["input: T"], _pool_shape, types={"T": REALS}, fresh=True, **_POOL)
def MAX_POOL(image: Array, ksize: Pair, sweep: Sweep) -> Array:
    return _combined(np.maximum, image, ksize, sweep, lowest(image.dtype))


@MAX_POOL.set_lowering
def _max_pool_lowering(image: Any, ksize: Pair, sweep: Sweep) -> Any:
    return _reduce_windows(lax.max, image, ksize, sweep, lowest(image.dtype))


@MAX_POOL.set_gradient
def _max_pool_gradient(step: Step, grad: Tensor) -> Gradients:
    return (dispatch(MAX_POOL_GRAD, (*step.inputs, *step.outputs, grad), step.attrs),)


def _routed_shape(image: Spec, largest: Spec, grad: Spec, **attrs: Any) -> Spec:
    merge(_pool_shape(image, **attrs).shape, merge(largest.shape, grad.shape))
    return Spec(image.dtype, image.shape)


def _picked_shape(image: Spec, largest: Spec, values: Spec, **attrs: Any) -> Spec:
    merge(image.shape, values.shape)
    return Spec(image.dtype, merge(_pool_shape(image, **attrs).shape, largest.shape))


_ROUTING: dict[str, Any] = {"types": {"T": FLOATS}, "fresh": True, **_POOL}


def _first_maxima(
    image: Array, largest: Array, ksize: Pair, sweep: Sweep
) -> Iterator[tuple[Any, Any, Array]]:
    """`Sweep.places`, each with a mask of the windows whose first maximum is at that place."""
    is_open, has_nan = np.ones(largest.shape, bool), np.isnan(largest).any()
    for windows, pixels in sweep.places(image.shape, ksize):
        values = image[pixels].copy()  # numpy copies short runs sooner than it compares them.
        is_first = values == largest[windows]
        if has_nan:
            is_first |= np.isnan(values)
        is_first &= is_open[windows]
        is_open[windows] ^= is_first
        yield windows, pixels, is_first


def _xla_first_maxima(image: Any, largest: Any, ksize: Pair, sweep: Sweep) -> Any:
    """For lowerings: a mask of each window's first maximum, as patches with a single inner axis."""
    inside = sweep.xla_patches(jnp.ones((1, *image.shape[1:3], 1), bool), ksize)
    patches = sweep.xla_patches(image, ksize)
    is_open, marks = True, []
    for y, x in np.ndindex(ksize):
        place = patches[:, :, :, y, x]
        marks.append(((place == largest) | jnp.isnan(place)) & inside[:, :, :, y, x] & is_open)
        is_open &= ~marks[-1]
    return jnp.stack(marks, 3)


@define("MaxPoolGrad", ["input: T", "output: T", "grad: T"], _routed_shape, **_ROUTING)
@accumulates_in_single
def MAX_POOL_GRAD(image: Array, largest: Array, grad: Array, ksize: Pair, sweep: Sweep) -> Array:
    """Adds each window's gradient to its first maximum."""
    result = np.zeros(image.shape, image.dtype)
    overlaps = any(size > stride for size, stride in zip(ksize, sweep.strides))
    for windows, pixels, is_first in _first_maxima(image, largest, ksize, sweep):
        routed = kept_where(is_first, grad[windows])
        result[pixels] = result[pixels] + routed if overlaps else routed
    return result


@MAX_POOL_GRAD.set_lowering
def _max_pool_grad_lowering(image: Any, largest: Any, grad: Any, ksize: Pair, sweep: Sweep) -> Any:
    routed = jnp.where(_xla_first_maxima(image, largest, ksize, sweep), grad[:, :, :, None], 0)
    return sweep.xla_fold(routed.reshape(*grad.shape[:3], *ksize, grad.shape[3]), image.shape)


@define("MaxPoolGradGrad", ["input: T", "output: T", "values: T"], _picked_shape, **_ROUTING)
def MAX_POOL_PICK(image: Array, largest: Array, values: Array, ksize: Pair, sweep: Sweep) -> Array:
    """For each window, the element of `values` that is where its first maximum is."""
    result = np.zeros(largest.shape, image.dtype)
    for windows, pixels, is_first in _first_maxima(image, largest, ksize, sweep):
        result[windows] += kept_where(is_first, values[pixels])
    return result


@MAX_POOL_PICK.set_lowering
def _max_pool_pick_lowering(
    image: Any, largest: Any, values: Any, ksize: Pair, sweep: Sweep
) -> Any:
    marks = _xla_first_maxima(image, largest, ksize, sweep)
    return jnp.where(marks, sweep.xla_patches(values, ksize).reshape(marks.shape), 0).sum(3)


def _transposed_by(op: OpDef) -> Gradient:
    return lambda step, grad: (None, None, dispatch(op, (*step.inputs[:2], grad), step.attrs))


MAX_POOL_GRAD.set_gradient(_transposed_by(MAX_POOL_PICK))
MAX_POOL_PICK.set_gradient(_transposed_by(MAX_POOL_GRAD))


@define("AvgPool", ["value: T"], _pool_shape, types={"T": FLOATS}, **_POOL)
@accumulates_in_single
def AVG_POOL(image: Array, ksize: Pair, sweep: Sweep) -> Any:
    present = np.ones((1, *image.shape[1:3], 1), image.dtype)
    total, count = (_combined(np.add, each, ksize, sweep, 0) for each in (image, present))
    return total / count


@AVG_POOL.set_lowering
def _avg_pool_lowering(image: Any, ksize: Pair, sweep: Sweep) -> Any:
    present = jnp.ones((1, *image.shape[1:3], 1), image.dtype)
    total, count = (_reduce_windows(lax.add, each, ksize, sweep, 0) for each in (image, present))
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
