# SPDX-License-Identifier: Apache-2.0
"""Powers, exponentials, logarithms, and trigonometric and hyperbolic functions."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import FLOATS, INEXACT, NUMBERS, Array
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.core.xla import jnp, lax, portable, refuse
from tensorlet.ops.arithmetic import (
    divide_no_nan,
    multiply_no_nan,
    negative,
    reciprocal,
    square,
    zero_where,
)
from tensorlet.ops.documenting import BINARY, UNARY, document
from tensorlet.ops.elementwise import Binary, Unary, binary, unary
from tensorlet.ops.logic import equal, select
from tensorlet.ops.magnitude import hypot, imag, real

exp = unary("Exp", np.exp, INEXACT, lambda g, x, y: g * y)
expm1 = unary("Expm1", np.expm1, INEXACT, lambda g, x, y: g * exp(x))
log = unary("Log", np.log, INEXACT, lambda g, x, y: g / x)
log1p = unary("Log1p", np.log1p, INEXACT, lambda g, x, y: g / (1 + x))
# Where no gradient arrives, as in the branch that `where` did not take, none leaves.
sqrt = unary("Sqrt", np.sqrt, INEXACT, lambda g, x, y: multiply_no_nan(0.5 / y, g))
rsqrt = unary(
    "Rsqrt",
    portable(lambda xp, x: xp.reciprocal(xp.sqrt(x))),
    INEXACT,
    lambda g, x, y: multiply_no_nan(-0.5 * y / x, g),
)

xdivy: Binary = binary(
    "Xdivy",
    portable(lambda xp, x, y: zero_where(xp, x == 0, x / y)),
    INEXACT,
    (lambda g, x, y, z: _unless_both_zero(g, x, y), lambda g, x, y, z: -g * xdivy(z, y)),
)
xlogy = binary(
    "Xlogy",
    portable(lambda xp, x, y: zero_where(xp, x == 0, x * xp.log(y))),
    INEXACT,
    (
        lambda g, x, y, z: g * log(select(equal(x, 0) & equal(y, 0), 1, y)),
        lambda g, x, y, z: g * xdivy(x, y),
    ),
)
xlog1py = binary(
    "Xlog1py",
    portable(lambda xp, x, y: zero_where(xp, x == 0, x * xp.log1p(y))),
    INEXACT,
    (
        lambda g, x, y, z: g * log1p(select(equal(x, 0) & equal(y, -1), 0, y)),
        lambda g, x, y, z: g * xdivy(x, 1 + y),
    ),
)


def _unless_both_zero(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
    undefined = equal(x, 0) & equal(y, 0)
    return select(undefined, 0, grad / select(undefined, 1, y))


def _pow_base_rule(grad: Tensor, x: Tensor, y: Tensor, _power: Tensor) -> Tensor:
    # x**0 is flat, to every order, even at 0 where x**-1 is infinite.
    return multiply_no_nan(multiply_no_nan(pow_(x, y - 1), y), grad)


def _pow_exponent_rule(grad: Tensor, x: Tensor, _y: Tensor, power: Tensor) -> Tensor:
    no_logarithm = equal(x, 0) if x.dtype.is_complex else x <= 0
    return grad * xlogy(select(no_logarithm, 0, power), select(no_logarithm, 1, x))


def _power(x: Array, y: Array) -> Any:
    # Small powers and their gradients are common, and np.power is many times slower at them.
    if not y.ndim and x.dtype.char in "fd" and y.item() in (1, 2, 3, 4):
        return functools.reduce(np.multiply, [x] * int(y))
    return np.power(x, y)


def _power_lowering(x: Any, y: Any) -> Any:
    if x.dtype.kind not in "iu":
        return jnp.power(x, y)
    refuse((y < 0) & bool(x.size), "Integers to negative integer powers are not allowed.")
    x, y = jnp.broadcast_arrays(x, y)

    def step(bit: Any, state: tuple[Any, Any]) -> tuple[Any, Any]:
        result, factor = state
        return jnp.where((y >> bit.astype(y.dtype)) & 1, result * factor, result), factor * factor

    # jax's own reads only the exponent's lowest six bits.
    return lax.fori_loop(0, 8 * y.itemsize, step, (jnp.ones_like(x), x))[0]


pow_ = binary(
    "Pow", _power, NUMBERS, (_pow_base_rule, _pow_exponent_rule), lowering=_power_lowering
)

sin = unary("Sin", np.sin, INEXACT, lambda g, x, y: g * cos(x))
cos: Unary = unary("Cos", np.cos, INEXACT, lambda g, x, y: -g * sin(x))
tan = unary("Tan", np.tan, INEXACT, lambda g, x, y: g * (1 + y * y))
asin = unary("Asin", np.arcsin, FLOATS, lambda g, x, y: g * rsqrt((1 - x) * (1 + x)))
acos = unary("Acos", np.arccos, FLOATS, lambda g, x, y: -g * rsqrt((1 - x) * (1 + x)))
atan = unary("Atan", np.arctan, FLOATS, lambda g, x, y: g * square(reciprocal(hypot(x, 1))))
sinh = unary("Sinh", np.sinh, INEXACT, lambda g, x, y: g * cosh(x))
cosh: Unary = unary("Cosh", np.cosh, INEXACT, lambda g, x, y: g * sinh(x))
asinh = unary("Asinh", np.arcsinh, FLOATS, lambda g, x, y: g / hypot(x, 1))
acosh = unary("Acosh", np.arccosh, FLOATS, lambda g, x, y: g * rsqrt(x - 1) * rsqrt(x + 1))
atanh = unary("Atanh", np.arctanh, FLOATS, lambda g, x, y: g / ((1 - x) * (1 + x)))


def _over_squared_radius(side: Tensor, other: Tensor) -> Tensor:
    radius = hypot(side, other)
    return divide_no_nan(divide_no_nan(side, radius), radius)


_atan2 = binary(
    "Atan2",
    np.arctan2,
    FLOATS,
    (
        lambda g, y, x, z: g * _over_squared_radius(x, y),
        lambda g, y, x, z: -g * _over_squared_radius(y, x),
    ),
)


def atan2(y: NumericLike, x: NumericLike, name: str | None = None) -> Tensor:
    """The angle of the point `(x, y)`."""
    return _atan2(y, x, name)


def angle(input: NumericLike, name: str | None = None) -> Tensor:
    """The argument of a complex number."""
    x = as_tensor(input)
    return atan2(imag(x), real(x), name)


# The usual slopes, 1 - y*y and y * (1 - y), cancel to 0 in the tails. These come from x instead.
tanh = unary("Tanh", np.tanh, INEXACT, lambda g, x, y: _times_tanh_slope(g, x))
_times_tanh_slope: Binary = binary(
    "TanhGrad",
    portable(lambda xp, g, x: g / xp.square(xp.cosh(x))),
    INEXACT,
    (lambda h, g, x, z: _times_tanh_slope(h, x), lambda h, g, x, z: h * z * tanh(x) * -2),
)


@portable
def _sigmoid(xp: Any, x: Array) -> Any:
    return xp.reciprocal(xp.exp(-x) + x.dtype.type(1))


@portable
def _sigmoid_grad(xp: Any, grad: Array, x: Array) -> Any:
    half_denominator = xp.cosh(x) + x.dtype.type(1)
    return grad / (half_denominator + half_denominator)


sigmoid = unary("Sigmoid", _sigmoid, INEXACT, lambda g, x, y: _times_sigmoid_slope(g, x))
_times_sigmoid_slope: Binary = binary(
    "SigmoidGrad",
    _sigmoid_grad,
    INEXACT,
    (lambda h, g, x, z: _times_sigmoid_slope(h, x), lambda h, g, x, z: h * z * tanh(x * -0.5)),
)
_softplus = unary(
    "Softplus",
    portable(lambda xp, x: xp.maximum(x, x.dtype.type(0)) + xp.log1p(xp.exp(-xp.abs(x)))),
    FLOATS,
    lambda g, x, y: g * sigmoid(x),
)


def softplus(features: NumericLike, name: str | None = None) -> Tensor:
    """`log(1 + exp(x))`, without overflow."""
    return _softplus(features, name)


def log_sigmoid(x: NumericLike, name: str | None = None) -> Tensor:
    """`log(sigmoid(x))`, without underflow."""
    return negative(softplus(negative(x)), name)


document(exp, "exp", "Returns e to the power of `x`.", UNARY, ("0.0", "1.0"))
document(log, "math.log", "Returns the natural logarithm.", UNARY, ("[1.0, 0.0]", "[0.0, -inf]"))
document(sqrt, "sqrt", "Returns the square root.", UNARY, ("[4.0, -1.0]", "[2.0, nan]"))
document(pow_, "pow", "Returns `x ** y`.", BINARY, ("[2, 3], 2", "[4, 9]"))
document(tanh, "tanh", "Returns the hyperbolic tangent.", UNARY, ("[0.0, 50.0]", "[0.0, 1.0]"))
document(sigmoid, "sigmoid", "Returns `1 / (1 + exp(-x))`.", UNARY, ("0.0", "0.5"))
