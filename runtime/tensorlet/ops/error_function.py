# SPDX-License-Identifier: Apache-2.0
"""The error function and its inverses on arrays of float32 or float64, which numpy lacks.

The polynomials are fits, highest power first. Tests hold each function to the standard library's.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlet.core.dtypes import Array

PEAK_SLOPE = 2 / math.sqrt(math.pi)
_FLAT = 28  # From here erfc is 0 even in float64.

# fmt: off
# Chebyshev fits of erfc(x) * exp(x**2) / t: in t = 2 / (2 + x) up to x = 11 for float32, and in
# t - 0.5 with t = 4 / (4 + x) for float64.
_SCALED_ERFC_32 = (
    -0.060245614, 0.29024276, -0.49872342, 0.29092395, -0.035190236, 0.20615518, 0.24227485,
    0.28248164, 0.28208083,
)
_SCALED_ERFC_64 = (
    -0.001731888422834646, -0.000978000507484269, 0.006885825521906705, 0.003052098131904096,
    -0.013547677195396601, -0.011834004263311137, 0.019183334716303863, 0.03865387347088101,
    -0.0037185780666275864, -0.09053074088466415, -0.11649368691442806, 0.035962886180924934,
    0.3911715682494989, 0.8438417016219587, 1.2221042384327123, 1.3920874980195341,
    1.3234063515132537, 1.0817076626256015, 0.7732087022652312, 0.4882743645404432,
    0.27399891525012277,
)
# A least-squares fit of atanh(erf(x)) / x in x**2, up to x = 4.
_ATANH_OF_ERF_32 = (
    3.744619e-09, 6.674578e-08, -5.125579e-06, 8.5864995e-05, -0.0006171022, -0.00019355965,
    0.10276943, 1.1283792,
)
# fmt: on
_TAYLOR = [PEAK_SLOPE * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(12, -1, -1)]


def polynomial(coefficients: Sequence[float], x: Array) -> Any:
    """Horner's rule, in one buffer."""
    total = x * coefficients[0]
    for coefficient in coefficients[1:-1]:
        total += coefficient
        total *= x
    total += coefficients[-1]
    return total


def _scaled_erfc(x: Array, stretch: float = 1, factor: float = 1) -> Any:
    """`factor * erfc(z) * exp(z**2)` at `z = x / stretch >= 0`, which never underflows."""
    is_single = x.itemsize == 4
    knee = stretch * (2 if is_single else 4)
    t = knee / (x + knee)
    fit = [factor * each for each in (_SCALED_ERFC_32 if is_single else _SCALED_ERFC_64)]
    result = polynomial(fit, t if is_single else t - 0.5)
    result *= t
    return result


def normal_tail(xp: Any, x: Array) -> tuple[Any, Any]:
    """For `x >= 0`: the chance that a standard normal value is above `x`, and `exp(-x**2 / 2)`."""
    bell = x * x
    bell *= -0.5
    bell = xp.exp(bell)
    tail = _scaled_erfc(x, math.sqrt(2), 0.5)
    tail *= bell
    return tail, bell


def erfc(x: Array) -> Any:
    size = np.abs(x).clip(0, _FLAT)
    # exp magnifies the rounding of x**2. That of x's leading bits alone is exact.
    head = np.rint(size * 256) / 256
    tail = _scaled_erfc(size) * np.exp((head - size) * (head + size)) * np.exp(-head * head)
    return np.abs((x < 0) * x.dtype.type(2) - np.where(x == 0, x.dtype.type(1), tail))


def erf(x: Array) -> Any:
    if x.itemsize == 4:
        held = x.clip(-5, 5)
        return np.tanh(held * polynomial(_ATANH_OF_ERF_32, held * held))
    size = np.abs(x)
    return np.where(size < 0.5, x * polynomial(_TAYLOR, x * x), np.copysign(1 - erfc(size), x))


def _inverse(inside: Array, outside: Array) -> Any:
    """The `y >= 0` for which `erf(y)` is `inside`, and so `erfc(y)` is `outside`.

    Both are given, since each has lost its low digits where the other is small.
    """
    is_central = inside < 0.5
    result = np.empty_like(inside)

    value = inside[is_central]
    y = value * (1 + value * value * (math.pi / 12)) / PEAK_SLOPE
    for _ in range(3):  # Newton's method.
        y -= (y * polynomial(_TAYLOR, y * y) - value) * np.exp(y * y) / PEAK_SLOPE
    result[is_central] = y

    logarithm = np.log(outside[~is_central])
    y = np.sqrt(-logarithm - np.log1p(-math.pi * logarithm) / 2.5)
    for _ in range(4):  # The same on the logarithm, which is nearly straight.
        scaled = _scaled_erfc(y)
        y += (np.log(scaled) - y * y - logarithm) * scaled / PEAK_SLOPE
    result[~is_central] = np.where(logarithm == -np.inf, np.inf, y)
    return result


def erfinv(x: Array) -> Any:
    size = np.abs(x)
    return np.copysign(_inverse(size, 1 - size), x)


def ndtri(p: Array) -> Any:
    size = _inverse(np.abs(2 * p - 1), 2 * np.minimum(p, 1 - p))
    return np.copysign(size * math.sqrt(2), p - 0.5)
