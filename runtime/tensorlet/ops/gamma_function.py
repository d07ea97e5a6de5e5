# SPDX-License-Identifier: Apache-2.0
"""The logarithm of the gamma function and its derivatives on arrays, which numpy lacks.

Each steps its argument up until an asymptotic series holds, and reflects a negative one.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorlet.core.dtypes import Array
from tensorlet.ops.error_function import polynomial

_BERNOULLI = {14: 7 / 6, 12: -691 / 2730, 10: 5 / 66, 8: -1 / 30, 6: 1 / 42, 4: -1 / 30, 2: 1 / 6}
_STIRLING = [number / (k * (k - 1)) for k, number in _BERNOULLI.items()]
_STEPS = 10


def _is_pole(xp: Any, x: Array) -> Any:
    return (x <= 0) & (x == xp.floor(x))


def lgamma(x: Array) -> Any:
    wide = x.astype(np.float64)
    z = np.abs(wide)
    is_small = z < _STEPS
    skipped = z.copy()
    for step in range(1, _STEPS):
        skipped *= z + step
    far = z + is_small * _STEPS
    result = (far - 0.5) * (np.log(far) - 1) + (math.log(math.tau) - 1) / 2
    result += polynomial(_STIRLING, 1 / (far * far)) / far
    result -= np.log(np.where(is_small, skipped, 1))
    result[(z == 1) | (z == 2)] = 0
    if (is_negative := wide < 0).any():
        z = z[is_negative]
        sine = np.abs(np.sin(math.pi * (z - np.rint(z))))
        result[is_negative] = math.log(math.pi) - np.log(sine) - np.log(z) - result[is_negative]
    result[_is_pole(np, wide) | np.isinf(wide)] = np.inf
    return result.astype(x.dtype)


def polygamma(order: Array, x: Array) -> Any:
    orders, wide = np.broadcast_arrays(order, x.astype(np.float64))
    result = np.full(wide.shape, np.nan, x.dtype)
    for n in np.unique(order).tolist():
        if n >= 0 and n.is_integer():
            result[orders == n] = polygamma_of_order(np, int(n), wide[orders == n])
    return result


def polygamma_of_order(xp: Any, n: int, x: Array) -> Any:
    """For float64, in numpy or in jax."""
    z = xp.where(x < 0, 1 - x, x)
    total = xp.zeros_like(z)
    for _ in range(15 + n):
        total += (1 / z) ** (n + 1) if n else 1 / z
        z = z + 1
    series = [b * math.perm(k + n - 1, k - 1) / math.factorial(k) for k, b in _BERNOULLI.items()]
    total += (polynomial(series, 1 / (z * z)) / z + 0.5) / z ** (n + 1)
    total = (total + 1 / (n * z**n) if n else total - xp.log(z)) * float(math.factorial(n))
    reflected = -total - math.pi ** (n + 1) * _cot_derivative(xp, n, x)
    result = xp.where(x < 0, reflected, total if n % 2 else -total)
    return xp.where(_is_pole(xp, x), xp.where((x == 0) & (n == 0), -np.inf, np.nan), result)


def _cot_derivative(xp: Any, n: int, turns: Array) -> Any:
    """The nth derivative of cot at `pi * turns`, which is a polynomial in cot itself."""
    coefficients: Any = np.array([1.0, 0.0])
    for _ in range(n):
        coefficients = np.polymul(np.polyder(coefficients), [-1, 0, -1])
    return polynomial(coefficients, 1 / xp.tan(math.pi * (turns - xp.rint(turns))))
