# SPDX-License-Identifier: Apache-2.0
"""The error and gamma functions, which numpy lacks and the standard library mostly has."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import FLOATS, Array
from tensorlet.core.registry import Kernel
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.ops.arithmetic import maximum, minimum, multiply
from tensorlet.ops.basic import stop_gradient
from tensorlet.ops.elementwise import binary, unary
from tensorlet.ops.transcendental import exp

_ERF_PEAK_SLOPE = 2 / math.sqrt(math.pi)
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B2, B4, ... B14


def _for_each(function: Callable[..., float]) -> Kernel:
    def kernel(*arrays: Array) -> Array:
        aligned = np.broadcast_arrays(*arrays)
        results = map(function, *[array.ravel().tolist() for array in aligned])
        return np.fromiter(results, arrays[0].dtype).reshape(aligned[0].shape)

    return kernel


def _erf_slope(x: Tensor) -> Tensor:
    x = minimum(maximum(x, -30), 30)  # The slope is 0 by here, and `inf * 0` would spoil its own.
    return exp(-(x * x)) * _ERF_PEAK_SLOPE


erf = unary("Erf", _for_each(math.erf), FLOATS, lambda g, x, y: g * _erf_slope(x))
erfc = unary("Erfc", _for_each(math.erfc), FLOATS, lambda g, x, y: -g * _erf_slope(x))


def _ndtri(p: float) -> float:
    from statistics import NormalDist  # Takes a tenth as long to import as numpy.

    if p in (0, 1):
        return math.copysign(math.inf, p - 0.5)
    return NormalDist().inv_cdf(p) if 0 < p < 1 else math.nan


def _erfinv(x: float) -> float:
    guess = math.copysign(_ndtri((1 - abs(x)) / 2) / math.sqrt(2), x)
    if abs(x) < 0.5:  # 1 - |x| has lost the low digits of a small x. Newton's step restores them.
        guess -= (math.erf(guess) - x) * math.exp(guess * guess) / _ERF_PEAK_SLOPE
    return guess


erfinv = unary("Erfinv", _for_each(_erfinv), FLOATS, lambda g, x, y: g / _erf_slope(y))
ndtri = unary(
    "Ndtri", _for_each(_ndtri), FLOATS, lambda g, x, y: g * exp(y * y / 2) * math.sqrt(math.tau)
)


def _is_pole(x: float) -> bool:
    return x <= 0 and (math.isinf(x) or x.is_integer())


def _lgamma(x: float) -> float:
    return math.inf if _is_pole(x) or x > 2.5e305 else math.lgamma(x)


def _polygamma(order: float, x: float) -> float:
    """Steps x up until the asymptotic series holds, or reflects it if it is negative."""
    if order == 0 and x == 0:
        return -math.inf
    if order < 0 or not order.is_integer() or _is_pole(x):
        return math.nan
    n = int(order)
    if x < 0:
        mirrored = _polygamma(order, 1 - x)
        return (-mirrored if n % 2 else mirrored) - math.pi ** (n + 1) * _cot_derivative(n, x)
    z, total = np.float64(x), np.float64(0)
    while z < 15 + n:
        total += math.factorial(n) / z ** (n + 1)
        z += 1
    total += math.factorial(n - 1) / z**n if n else -np.log(z)
    total += math.factorial(n) / (2 * z ** (n + 1))
    for half, bernoulli in enumerate(_BERNOULLI, 1):
        k = 2 * half
        total += bernoulli * math.factorial(k + n - 1) / math.factorial(k) / z ** (k + n)
    return float(total if n % 2 else -total)


def _cot_derivative(n: int, turns: float) -> float:
    """The nth derivative of cot at `pi * turns`, which is a polynomial in cot itself."""
    polynomial: Any = np.polynomial.Polynomial([0, 1])
    for _ in range(n):
        polynomial = polynomial.deriv() * np.polynomial.Polynomial([-1, 0, -1])
    return float(polynomial(1 / math.tan(math.pi * math.remainder(turns, 1))))


lgamma = unary("Lgamma", _for_each(_lgamma), FLOATS, lambda g, x, y: g * digamma(x))
_polygamma_op = binary(
    "Polygamma",
    _for_each(_polygamma),
    FLOATS,
    (lambda g, n, x, z: multiply(g, 0), lambda g, n, x, z: g * polygamma(n + 1, x)),
)


def polygamma(a: NumericLike, x: NumericLike, name: str | None = None) -> Tensor:
    """The derivative of `digamma` of order `a`, a whole number."""
    tensor = as_tensor(x)
    return _polygamma_op(stop_gradient(as_tensor(a, tensor.dtype)), tensor, name)


def digamma(x: NumericLike, name: str | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    return polygamma(0, x, name)
