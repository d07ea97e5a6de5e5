# SPDX-License-Identifier: Apache-2.0
"""Variance, norms and clipping, composed from reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tensorlet.core.convert import as_tensor, static_ints
from tensorlet.core.shapes import positive_axes
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.ops.arithmetic import maximum, minimum, multiply, square
from tensorlet.ops.axes import expand_dims, squeeze, transpose
from tensorlet.ops.basic import cast, dims_of, identity, size, stop_gradient
from tensorlet.ops.joining import stack
from tensorlet.ops.logic import equal, is_finite, select
from tensorlet.ops.magnitude import abs_
from tensorlet.ops.precision import widened
from tensorlet.ops.reductions import euclidean_norm, reduce_max, reduce_mean, reduce_sum
from tensorlet.ops.solvers import svd
from tensorlet.ops.transcendental import sqrt


def _real(x: Tensor) -> Tensor:
    return abs_(x) if x.dtype.is_complex else x


def _deviations(tensor: Tensor, axis: Any) -> Tensor:
    x = widened(tensor)
    if x.dtype.is_integer:
        raise TypeError(f"The input must be real or complex, not {x.dtype.name}")
    rough = x - reduce_mean(x, axis, keepdims=True)
    # A second pass removes the mean's rounding error, so that equal values deviate by exactly 0.
    return _real(rough - reduce_mean(rough, axis, keepdims=True))


def reduce_variance(
    input_tensor: NumericLike,
    axis: IndexLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The mean squared deviation from the mean."""
    x = as_tensor(input_tensor)
    variance = reduce_mean(square(_deviations(x, axis)), axis, keepdims, name)
    return cast(variance, x.dtype.real_dtype)


def reduce_std(
    input_tensor: NumericLike,
    axis: IndexLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The standard deviation. Where all values are equal, its gradient is 0."""
    x = as_tensor(input_tensor)
    deviations = _deviations(x, axis)
    length = euclidean_norm(deviations, axis, keepdims)
    count = size(deviations) // maximum(size(length), 1)
    deviation = length / cast(sqrt(cast(count, "float64")), length.dtype)
    return identity(cast(deviation, x.dtype.real_dtype), name)


def moments(
    x: NumericLike,
    axes: IndexLike,
    shift: None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance."""
    return reduce_mean(x, axes, keepdims, name), reduce_variance(x, axes, keepdims)


def reduce_euclidean_norm(
    input_tensor: NumericLike,
    axis: IndexLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> Tensor:
    """The square root of the sum of squares, with no overflow or underflow on the way."""
    x = as_tensor(input_tensor)
    working = cast(x, "float64") if x.dtype.is_integer else _real(x)
    return cast(euclidean_norm(working, axis, keepdims, name), x.dtype)


def norm(
    tensor: NumericLike,
    ord: str | float = "euclidean",
    axis: IndexLike | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns the length of a vector, or the norm of a matrix.

    Args:
        tensor: Real or complex numbers.
        ord: `"euclidean"`, or a positive number or `np.inf`. For matrices: `"fro"`, 1, 2 or
            `np.inf`.
        axis: The axis of the vectors, or the two axes of the matrices. By default the whole tensor
            is one vector.
        keepdims: Whether those axes stay, with size 1.

    >>> float(tf.norm([3.0, 4.0]))
    5.0
    """
    x, keep = as_tensor(tensor), bool(keepdims)
    if x.dtype.is_integer:
        raise ValueError(f"A norm needs real or complex numbers, not {x.dtype.name}")
    axes = None if axis is None else static_ints(axis)
    if axes is not None and (len(axes) not in (1, 2) or len(set(axes)) < len(axes)):
        raise ValueError(f"axis must be None, an integer or two different integers, not {axis}")
    is_matrix = axes is not None and len(axes) == 2
    if ord == "euclidean" or ord == ("fro" if is_matrix else 2):
        return reduce_euclidean_norm(x, axes, keep, name)
    if isinstance(ord, str) or not ord > 0 or (is_matrix and ord not in (1, 2, math.inf)):
        raise ValueError(
            f"{ord!r} is not the order of a {'matrix' if is_matrix else 'vector'} norm"
        )
    magnitudes = abs_(x)
    if axes is not None and is_matrix:
        result = _matrix_norm(x, ord, axes)
    elif ord in (1, math.inf):
        result = (reduce_sum if ord == 1 else reduce_max)(magnitudes, axes, True)
    else:
        result = _p_norm(widened(magnitudes), ord, axes)
    return cast(identity(result if keep else squeeze(result, axes), name), x.dtype)


def _matrix_norm(x: Tensor, order: float, axes: Sequence[int]) -> Tensor:
    if order == 2:
        last = positive_axes(axes, len(dims_of(x, "The spectral norm")))
        first = [axis for axis in range(len(x.shape)) if axis not in last]
        largest = reduce_max(svd(transpose(x, [*first, *last]), compute_uv=False), -1)
        return expand_dims(expand_dims(largest, min(last)), max(last))
    summed, compared = axes if order == 1 else axes[::-1]
    return reduce_max(reduce_sum(abs_(x), summed, True), compared, True)


def _p_norm(magnitudes: Tensor, order: float, axes: Any) -> Tensor:
    largest = stop_gradient(reduce_max(magnitudes, axes, True))
    scale = select(is_finite(largest) & (largest > 0), largest, 1)
    total = reduce_sum((magnitudes / scale) ** order, axes, True)
    is_zero = equal(total, 0)
    return select(is_zero, 0, scale * select(is_zero, 1, total) ** (1 / order))


def l2_normalize(
    x: NumericLike, axis: IndexLike | None = None, epsilon: float = 1e-12, name: str | None = None
) -> Tensor:
    """`x` divided by its length along `axis`, or by `sqrt(epsilon)` if that is more."""
    x = as_tensor(x)
    length = maximum(euclidean_norm(_real(x), axis, True), math.sqrt(epsilon))
    return identity(x / cast(length, x.dtype), name)


def l2_loss(t: NumericLike, name: str | None = None) -> Tensor:
    """Half the sum of squares."""
    x = as_tensor(t)
    return cast(multiply(reduce_sum(square(widened(x))), 0.5, name), x.dtype)


def clip_by_value(
    t: NumericLike,
    clip_value_min: NumericLike,
    clip_value_max: NumericLike,
    name: str | None = None,
) -> Tensor:
    """Holds each element between two bounds. The gradient passes at a bound, but not beyond it.

    Args:
        t: Real numbers.
        clip_value_min: The lower bound, which is broadcast to `t`.
        clip_value_max: The upper bound.

    >>> tf.clip_by_value([-5, 1, 5], 0, 2).numpy().tolist()
    [0, 1, 2]
    """
    x = as_tensor(t)
    clipped = maximum(minimum(x, clip_value_max), clip_value_min, name)
    x.shape.assert_is_compatible_with(clipped.shape)
    return clipped


def _shrinking(length: Tensor, limit: Any) -> Tensor:
    """The factor that brings `length` down to `limit`."""
    within = length <= limit
    return select(within, 1, limit / select(within, 1, length))


def clip_by_norm(
    t: NumericLike, clip_norm: NumericLike, axes: IndexLike | None = None, name: str | None = None
) -> Tensor:
    """`t`, scaled down if its Euclidean norm over `axes` exceeds `clip_norm`."""
    x = as_tensor(t)
    return multiply(x, _shrinking(euclidean_norm(x, axes, True), clip_norm), name)


def global_norm(t_list: Sequence[NumericLike | None], name: str | None = None) -> Tensor:
    """The Euclidean norm of several tensors taken as one. `None`s are skipped."""
    return euclidean_norm(stack([euclidean_norm(t) for t in t_list if t is not None]), name=name)


def clip_by_global_norm(
    t_list: Sequence[NumericLike | None],
    clip_norm: NumericLike,
    use_norm: NumericLike | None = None,
    name: str | None = None,
) -> tuple[list[Tensor | None], Tensor]:
    """Scales tensors down together, and returns them with the norm that they had as one vector.

    Args:
        t_list: The tensors, usually gradients. A `None` stays as it is.
        clip_norm: The largest norm that they may have together.
        use_norm: Their norm, if it is known already.

    >>> clipped, norm = tf.clip_by_global_norm([tf.constant(3.0), tf.constant(4.0)], 2.5)
    >>> [float(each) for each in clipped], float(norm)
    ([1.5, 2.0], 5.0)
    """
    length = global_norm(t_list) if use_norm is None else as_tensor(use_norm)
    factor = select(is_finite(length), _shrinking(length, clip_norm), math.nan)
    return [None if t is None else multiply(t, factor, name) for t in t_list], length
