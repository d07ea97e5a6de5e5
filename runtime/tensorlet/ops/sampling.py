# SPDX-License-Identifier: Apache-2.0
"""Random numbers. One stateful op hands out keys, and every draw is a pure function of its key.

So a seeded program draws the same numbers eagerly, in a graph, and on any device.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.convert import as_indices, as_tensor, get_static_value
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import FLOATS, INDICES, Array, DType, as_dtype
from tensorlet.core.registry import Kernel, OpDef, define
from tensorlet.core.shapes import TensorShape, with_rank
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, IndexLike, NumericLike, ShapeLike, TensorLike
from tensorlet.core.xla import on_host
from tensorlet.ops.arithmetic import add
from tensorlet.ops.basic import cast, ensure_shape, identity, shape_of
from tensorlet.ops.gathering import gather
from tensorlet.ops.logic import equal, select
from tensorlet.ops.scans import cumsum
from tensorlet.ops.seeds import next_key
from tensorlet.ops.slicing import dim_of
from tensorlet.ops.softmax import softmax
from tensorlet.ops.sorting import argsort, searchsorted


def _generator(key: Array) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(key.astype(np.uint64)))


def _draw_shape(shape: Spec, key: Spec, *bounds: Spec, dtype: DType) -> Spec:
    with_rank(shape.shape, 1, "shape")
    shapes.merge(key.shape, (2,))
    for bound in bounds:
        bound.scalar("a bound of random integers")
    if dtype not in (INDICES if bounds else FLOATS):
        raise TypeError(f"cannot draw values of dtype {dtype.name}")
    return Spec(dtype, shape.as_shape())


def _distribution(name: str, *bounds: str) -> Callable[[Kernel], OpDef]:
    return define(
        name,
        ["shape: I", "seed: J", *bounds],
        _draw_shape,
        attrs={"dtype": "type"},
        types={"I": INDICES, "J": INDICES},
        differentiable=False,
        checked=True,
        lowering=on_host,
    )


@_distribution("StatelessRandomUniform")
def UNIFORM(shape: Array, key: Array, dtype: DType) -> Any:
    # Whole multiples of the dtype's precision, so that none rounds up to 1.
    steps = 2 ** (np.finfo(dtype._numpy).nmant + 1)
    return (_generator(key).integers(steps, size=shape.tolist()) / steps).astype(dtype._numpy)


@_distribution("StatelessRandomUniformInt", "minval: T", "maxval: T")
def UNIFORM_INT(shape: Array, key: Array, low: Array, high: Array, dtype: DType) -> Any:
    if low >= high:
        raise ValueError(f"minval must be less than maxval, but they are {low} and {high}")
    return _generator(key).integers(low, high, shape.tolist()).astype(dtype._numpy)


@_distribution("StatelessRandomNormal")
def NORMAL(shape: Array, key: Array, dtype: DType) -> Any:
    return _generator(key).standard_normal(shape.tolist()).astype(dtype._numpy)


@_distribution("StatelessTruncatedNormal")
def TRUNCATED_NORMAL(shape: Array, key: Array, dtype: DType) -> Any:
    generator = _generator(key)
    values = generator.standard_normal(shape.tolist())
    while (too_far := np.abs(values) > 2).any():
        values[too_far] = generator.standard_normal(too_far.sum())
    return values.astype(dtype._numpy)


def _draw(op: OpDef, shape: Any, seed: Any, dtype: Any, *bounds: Tensor) -> Tensor:
    return dispatch(op, (as_indices(shape), as_indices(seed), *bounds), {"dtype": as_dtype(dtype)})


def stateless_uniform(
    shape: ShapeLike,
    seed: IndexLike,
    minval: NumericLike = 0,
    maxval: NumericLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`uniform` as a pure function of `seed`, a pair of integers."""
    dtype = as_dtype(dtype)
    if dtype.is_integer and maxval is None:
        raise ValueError(f"Random values of dtype {dtype.name} need a maxval")
    low, high = as_tensor(minval, dtype), as_tensor(1 if maxval is None else maxval, dtype)
    if dtype.is_integer:
        return identity(_draw(UNIFORM_INT, shape, seed, dtype, low, high), name)
    values = _draw(UNIFORM, shape, seed, dtype) * (high - low) + low
    return select(equal(values, high), low, values, name)  # Rounding may reach the open end.


def stateless_normal(
    shape: ShapeLike,
    seed: IndexLike,
    mean: NumericLike = 0.0,
    stddev: NumericLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`normal` as a pure function of `seed`, a pair of integers."""
    return add(_draw(NORMAL, shape, seed, dtype) * stddev, mean, name)


def stateless_truncated_normal(
    shape: ShapeLike,
    seed: IndexLike,
    mean: NumericLike = 0.0,
    stddev: NumericLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`truncated_normal` as a pure function of `seed`, a pair of integers."""
    return add(_draw(TRUNCATED_NORMAL, shape, seed, dtype) * stddev, mean, name)


def uniform(
    shape: ShapeLike,
    minval: NumericLike = 0,
    maxval: NumericLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws values that are spread evenly from `minval` up to but not including `maxval`.

    Args:
        shape: The shape of the result.
        minval: The lower bound.
        maxval: The upper bound. For floats the default is 1, and for integers it must be given.
        dtype: A floating-point dtype, `tf.int32` or `tf.int64`.
        seed: Gives this op a sequence of its own.

    >>> sorted(set(tf.random.uniform([100], 0, 2, tf.int32).numpy().tolist()))
    [0, 1]
    """
    return stateless_uniform(shape, next_key(seed), minval, maxval, dtype, name)


def normal(
    shape: ShapeLike,
    mean: NumericLike = 0.0,
    stddev: NumericLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws values from a normal distribution.

    Args:
        shape: The shape of the result.
        mean: The centre of the distribution.
        stddev: Its standard deviation.
        dtype: A floating-point dtype.
        seed: Gives this op a sequence of its own.

    >>> round(float(tf.reduce_mean(tf.random.normal([1000], mean=5.0))))
    5
    """
    return stateless_normal(shape, next_key(seed), mean, stddev, dtype, name)


def truncated_normal(
    shape: ShapeLike,
    mean: NumericLike = 0.0,
    stddev: NumericLike = 1.0,
    dtype: DTypeLike = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Values from a normal distribution, none further than two deviations from the mean."""
    return stateless_truncated_normal(shape, next_key(seed), mean, stddev, dtype, name)


def shuffle(value: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """`value` with its first dimension in a random order."""
    x = as_tensor(value)
    if x._dims == ():
        return x
    order = argsort(_draw(UNIFORM, [dim_of(x, 0)], next_key(seed), dtypes.float64))
    return gather(x, order, name=name)


def categorical(
    logits: NumericLike,
    num_samples: IndexLike,
    dtype: DTypeLike | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """For each row of `logits`, class indices drawn with the probabilities `softmax(logits)`."""
    x = ensure_shape(cast(logits, dtypes.float64), (None, None))
    bounds = cumsum(softmax(x), 1)
    draws = _draw(UNIFORM, [dim_of(x, 0), num_samples], next_key(seed), dtypes.float64)
    return searchsorted(bounds, draws * bounds[:, -1:], "right", dtype or dtypes.int64, name)


def dropout(
    x: NumericLike,
    rate: NumericLike,
    noise_shape: Sequence[IndexLike | None] | Tensor | TensorShape | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Zeroes elements at random, and scales the others up to keep the expectation.

    Args:
        x: Floating-point numbers.
        rate: The probability that an element is dropped, below 1.
        noise_shape: The shape of the mask, which is broadcast to that of `x`.
        seed: Gives this op a sequence of its own.

    >>> sorted(set(tf.nn.dropout(tf.ones([100]), 0.5).numpy().tolist()))
    [0.0, 2.0]
    """
    x = as_tensor(x)
    known_rate = get_static_value(rate)
    if np.ndim(known_rate) or (known_rate is not None and not 0 <= known_rate < 1):
        raise ValueError(f"rate must be a scalar in the range [0, 1), not {known_rate}")
    if not x.dtype.is_floating:
        raise ValueError(f"dropout needs a floating-point tensor, not {x.dtype.name}")
    dims = shape_of(x)
    if noise_shape is not None:
        count = len(noise_shape)
        dims = [dim_of(x, i - count) if dim is None else dim for i, dim in enumerate(noise_shape)]
    rate = as_tensor(rate, x.dtype)
    is_kept = _draw(UNIFORM, dims, next_key(seed), x.dtype) >= rate
    return select(is_kept, x / (1 - rate), 0, name)
