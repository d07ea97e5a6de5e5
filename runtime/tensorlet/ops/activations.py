# SPDX-License-Identifier: Apache-2.0
"""Activation functions, biases and batch normalization."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from tensorlet.core import shapes
from tensorlet.core.convert import as_pair, as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import FLOATS, NUMBERS, REALS, Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.spec import Spec, like_first
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.core.xla import jnp, portable
from tensorlet.ops.arithmetic import (
    add,
    maximum,
    minimum,
    multiply,
    multiply_no_nan,
    reciprocal,
    square,
)
from tensorlet.ops.axes import transpose
from tensorlet.ops.basic import cast, dims_of
from tensorlet.ops.broadcasting import unbroadcast
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.elementwise import Binary, binary, unary
from tensorlet.ops.error_function import normal_tail
from tensorlet.ops.logic import kept_where, select
from tensorlet.ops.magnitude import abs_
from tensorlet.ops.precision import accumulates_in_single
from tensorlet.ops.tiles import in_tiles
from tensorlet.ops.transcendental import exp, expm1, rsqrt, sigmoid

_GELU_REACH = 40  # Beyond this the normal distribution function is exactly 0 or 1.
# numpy is quicker to take these than a Python 0.
_ZEROS = {dtype._numpy: np.zeros((), dtype._numpy) for dtype in REALS}


@define(
    "ReluGrad",
    ["gradients: T", "features: T"],
    like_first,
    types={"T": FLOATS},
    fresh=True,
    elementwise=True,
    lowering=lambda grad, x: jnp.where(x > 0, grad, 0),
)
def RELU_GRAD(grad: Array, x: Array) -> Any:
    return kept_where(x > _ZEROS[x.dtype], grad)


@RELU_GRAD.set_gradient
def _relu_grad_gradient(step: Step, grad: Tensor) -> Gradients:
    x = step.inputs[1]
    return dispatch(RELU_GRAD, (grad, x)), zeros_like(x) if step.needs[1] else None


def _positive_part(x: Array) -> Any:
    result = np.zeros(x.shape, x.dtype)  # numpy vectorizes `maximum` for two arrays only.
    return np.maximum(x, result, out=result)


_relu = unary(
    "Relu",
    _positive_part,
    REALS,
    lambda g, x, y: dispatch(RELU_GRAD, (g, y)),
    lowering=lambda x: jnp.maximum(x, 0),
)


def relu(features: NumericLike, name: str | None = None) -> Tensor:
    """Returns `max(features, 0)` for each element. Its slope at 0 is 0.

    Args:
        features: Real numbers.

    >>> tf.nn.relu([-1.0, 2.0]).numpy().tolist()
    [0.0, 2.0]
    """
    return _relu(features, name)


def relu6(features: NumericLike, name: str | None = None) -> Tensor:
    """`relu`, capped at 6."""
    return minimum(6, relu(features), name)


def leaky_relu(features: NumericLike, alpha: NumericLike = 0.2, name: str | None = None) -> Tensor:
    """`features`, scaled by `alpha` where they are not positive."""
    x = as_tensor(features)
    x = cast(x, "float32") if x.dtype.is_integer else x
    return select(x > 0, x, multiply_no_nan(x, alpha), name)


def elu(features: NumericLike, name: str | None = None) -> Tensor:
    """`features` where they are positive, else `exp(features) - 1`."""
    x = as_tensor(features)
    return select(x > 0, x, expm1(minimum(x, 0)), name)


def selu(features: NumericLike, name: str | None = None) -> Tensor:
    """`elu`, with the two scales that keep a layer's mean and variance."""
    x = as_tensor(features)
    return multiply(select(x < 0, 1.6732632423543772 * elu(x), x), 1.0507009873554805, name)


_softsign = unary(
    "Softsign",
    portable(lambda xp, x: xp.where(xp.isinf(x), xp.sign(x), x / (xp.abs(x) + x.dtype.type(1)))),
    FLOATS,
    lambda g, x, y: g * square(reciprocal(1 + abs_(x))),
)


def softsign(features: NumericLike, name: str | None = None) -> Tensor:
    """`features / (1 + abs(features))`."""
    return _softsign(features, name)


def _gated(x: Tensor, gate: Callable[[Tensor], Tensor], reach: float, name: str | None) -> Tensor:
    """`x * gate(x)`, for a gate that is exactly 0 or 1 beyond `reach`, without `inf * 0`."""
    held = minimum(maximum(x, -reach), reach)
    return select(x > reach, x, held * gate(held), name)


def _gelu_kernel(xp: Any, x: Array) -> Any:
    size = xp.abs(x).clip(0, _GELU_REACH)
    shortfall, _ = normal_tail(xp, size)
    shortfall *= size
    return (_positive_part(x) if xp is np else xp.maximum(x, 0)) - shortfall


def _gelu_grad_kernel(xp: Any, grad: Array, x: Array) -> Any:
    size = xp.abs(x).clip(0, _GELU_REACH)
    slope, bell = normal_tail(xp, size)
    bell *= size
    bell *= 1 / math.sqrt(math.tau)
    slope -= bell  # That at `-size`. The slope at `size` is 1 minus it.
    flip = slope * -2
    flip += 1
    flip *= (x > 0).astype(x.dtype)
    flip += slope
    return grad * flip


def _gelu_curvature(x: Tensor) -> Tensor:
    squared = square(minimum(abs_(x), _GELU_REACH))
    return exp(squared * -0.5) * (2 - squared) / math.sqrt(math.tau)


_gelu = unary(
    "Gelu",
    in_tiles(accumulates_in_single(portable(_gelu_kernel))),
    FLOATS,
    lambda g, x, y: _times_gelu_slope(g, x),
)
_times_gelu_slope: Binary = binary(
    "GeluGrad",
    in_tiles(accumulates_in_single(portable(_gelu_grad_kernel))),
    FLOATS,
    (lambda h, g, x, z: _times_gelu_slope(h, x), lambda h, g, x, z: h * g * _gelu_curvature(x)),
)


def gelu(features: NumericLike, approximate: bool = False, name: str | None = None) -> Tensor:
    """`features` times the normal distribution function, or its approximation by tanh."""

    def gate(x: Tensor) -> Tensor:
        return sigmoid(x * (1 + 0.044715 * square(x)) * math.sqrt(8 / math.pi))

    x = as_tensor(features)
    if not x.dtype.is_floating:
        raise ValueError(f"gelu needs a floating-point tensor, not {x.dtype.name}")
    return _gated(x, gate, _GELU_REACH, name) if approximate else _gelu(x, name)


def silu(features: NumericLike, beta: NumericLike = 1.0) -> Tensor:
    """`features * sigmoid(beta * features)`."""
    x = as_tensor(features)
    if isinstance(beta, (int, float)) and beta >= 1:
        return _gated(x, lambda held: sigmoid(held * beta), 750, None)
    return x * sigmoid(x * beta)


def _bias_add_shape(x: Spec, bias: Spec) -> Spec:
    shapes.check_min_rank(x.shape, 2, "value")
    (length,) = shapes.with_rank(bias.shape, 1, "bias")
    channels = shapes.merge_dim(x.dim(-1), length, "The numbers of channels and biases")
    return Spec(x.dtype, x.shape and (*x.shape[:-1], channels))


@define(
    "BiasAdd",
    ["value: T", "bias: T"],
    _bias_add_shape,
    types={"T": NUMBERS},
    gradient=lambda step, grad: (
        grad,
        unbroadcast(grad, step.inputs[1]) if step.needs[1] else None,
    ),
    fresh=True,
)
@portable
def BIAS_ADD(xp: Any, x: Array, bias: Array) -> Any:
    if x.ndim < 2 or bias.shape != x.shape[-1:]:
        raise ValueError("there must be one bias for each channel")
    return x + bias


def bias_add(
    value: NumericLike, bias: NumericLike, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """Adds a vector along the channels: the last axis, or the second for `NC...`."""
    x, vector = as_pair(value, bias)
    if data_format is None or (data_format[:1], data_format[-1:]) == ("N", "C"):
        return dispatch(BIAS_ADD, (x, vector), name=name)
    if not data_format.startswith("NC"):
        raise ValueError(f"data_format must be of the form N...C or NC..., not {data_format!r}")
    swap = list(range(len(dims_of(x, "bias_add with channels first"))))
    swap[1], swap[-1] = swap[-1], swap[1]
    return transpose(bias_add(transpose(x, swap), vector, name=name), swap)


def batch_normalization(
    x: NumericLike,
    mean: NumericLike,
    variance: NumericLike,
    offset: NumericLike | None,
    scale: NumericLike | None,
    variance_epsilon: NumericLike,
    name: str | None = None,
) -> Tensor:
    """`scale * (x - mean) / sqrt(variance + variance_epsilon) + offset`."""
    x = as_tensor(x)
    factor = rsqrt(as_tensor(variance, x.dtype) + variance_epsilon)
    scaled = (x - mean) * (factor if scale is None else factor * scale)
    return add(scaled, 0 if offset is None else offset, name)
