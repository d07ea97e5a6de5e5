# SPDX-License-Identifier: Apache-2.0
"""The functions that convolve images and sequences."""

from __future__ import annotations

import math
from typing import Any

from tensorlet.core.convert import as_indices, as_pair
from tensorlet.core.dispatch import dispatch
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike, ShapeLike
from tensorlet.ops.axes import expand_dims, squeeze
from tensorlet.ops.basic import identity, reshape
from tensorlet.ops.convolution_ops import CONV2D, for_input
from tensorlet.ops.einsum import einsum
from tensorlet.ops.gathering import gather
from tensorlet.ops.joining import concat, split
from tensorlet.ops.slicing import dim_of
from tensorlet.ops.windows import (
    as_image_format,
    as_image_sizes,
    extract_patches,
    in_format,
    is_channels_first,
    make_sweep,
)


def _dims(x: Tensor, *axes: int) -> list[Any]:
    return [dim_of(x, axis) for axis in axes]


def conv2d(
    input: NumericLike,
    filters: NumericLike,
    strides: IndexLike,
    padding: str | IndexLike,
    data_format: str = "NHWC",
    dilations: IndexLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Correlates images with filters.

    Args:
        input: Images of shape `[batch, height, width, channels]`.
        filters: Of shape `[height, width, in channels, out channels]`. With a fraction of the
            input's channels, each filter sees one group of them.
        strides: How far a filter moves in a step: one number, two, or one for each dimension.
        padding: `"VALID"`, `"SAME"`, or a pair of sizes for each dimension.
        data_format: `"NHWC"`, or `"NCHW"` for images whose channels come second.
        dilations: The distance between the elements that a filter sees.

    >>> tf.nn.conv2d(tf.ones([1, 8, 8, 3]), tf.ones([3, 3, 3, 5]), 2, "SAME").shape
    TensorShape([1, 4, 4, 5])
    """
    image, weights = as_pair(input, filters)
    channels_first = is_channels_first(data_format)
    attrs = {"sweep": make_sweep(strides, padding, dilations, channels_first)}

    def convolve(x: Tensor) -> Tensor:
        groups = _group_count(x, weights)
        if groups == 1:
            return dispatch(CONV2D, (x, weights), attrs, name)
        pairs = zip(split(x, groups, 3), split(weights, groups, 3))
        return concat([dispatch(CONV2D, pair, attrs, name) for pair in pairs], 3)

    return in_format(channels_first, image, convolve)


def _group_count(image: Tensor, filters: Tensor) -> int:
    if image.ndim != 4 or filters.ndim != 4:
        return 1
    channels, depth = image.shape[3], filters.shape[2]
    return channels // depth if channels and depth and not channels % depth else 1


def conv1d(
    input: NumericLike,
    filters: NumericLike,
    stride: IndexLike,
    padding: str,
    data_format: str = "NWC",
    dilations: IndexLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`conv2d` for sequences, with filters of shape `[width, in channels, out channels]`."""
    x, weights = as_pair(input, filters)
    axis, layout = as_image_format(data_format)
    strides, rates = (as_image_sizes(each, axis) for each in (stride, dilations))
    image = conv2d(expand_dims(x, axis), expand_dims(weights, 0), strides, padding, layout, rates)
    return squeeze(image, axis, name)


def conv2d_transpose(
    input: NumericLike,
    filters: NumericLike,
    output_shape: ShapeLike,
    strides: IndexLike,
    padding: str | IndexLike = "SAME",
    data_format: str = "NHWC",
    dilations: IndexLike | None = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv2d` on images of `output_shape`."""
    image, weights = as_pair(input, filters)
    channels_first = is_channels_first(data_format)
    sweep = make_sweep(strides, padding, dilations, channels_first)
    shape = gather(as_indices(output_shape), [0, 2, 3, 1]) if channels_first else output_shape
    result = in_format(channels_first, image, lambda x: for_input(shape, weights, x, sweep))
    return identity(result, name)


def depthwise_conv2d(
    input: NumericLike,
    filter: NumericLike,
    strides: IndexLike,
    padding: str | IndexLike,
    data_format: str | None = None,
    dilations: IndexLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Correlates each channel with its own filters, `[height, width, channels, multiplier]`."""
    image, weights = as_pair(input, filter)
    channels_first = is_channels_first(data_format)
    sweep = make_sweep(strides, padding, dilations, channels_first)

    def convolve(x: Tensor) -> Tensor:
        patches = extract_patches(x, _dims(weights, 0, 1), sweep)
        result = einsum("nyxijc,ijcm->nyxcm", patches, weights)
        return reshape(result, [*_dims(result, 0, 1, 2), math.prod(_dims(weights, 2, 3))], name)

    return in_format(channels_first, image, convolve)
