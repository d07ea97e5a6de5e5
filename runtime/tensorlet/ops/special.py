# SPDX-License-Identifier: Apache-2.0
"""The ops of the error and gamma functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import FLOATS, Array
from tensorlet.core.registry import Kernel
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.core.xla import jnp, special
from tensorlet.ops import error_function, gamma_function
from tensorlet.ops.arithmetic import maximum, minimum, multiply
from tensorlet.ops.basic import stop_gradient
from tensorlet.ops.elementwise import Unary, UnaryRule, binary, unary
from tensorlet.ops.precision import accumulates_in_single
from tensorlet.ops.tiles import in_tiles
from tensorlet.ops.transcendental import exp


def _special(name: str, kernel: Kernel, in_scipy: str, rule: UnaryRule) -> Unary:
    tiled = in_tiles(accumulates_in_single(kernel))
    return unary(name, tiled, FLOATS, rule, lowering=lambda x: getattr(special, in_scipy)(x))


def _erf_slope(x: Tensor) -> Tensor:
    x = minimum(maximum(x, -30), 30)  # The slope is 0 by here, and `inf * 0` would spoil its own.
    return exp(-(x * x)) * error_function.PEAK_SLOPE


erf = _special("Erf", error_function.erf, "erf", lambda g, x, y: g * _erf_slope(x))
erfc = _special("Erfc", error_function.erfc, "erfc", lambda g, x, y: -g * _erf_slope(x))
erfinv = _special("Erfinv", error_function.erfinv, "erfinv", lambda g, x, y: g / _erf_slope(y))
ndtri = _special(
    "Ndtri", error_function.ndtri, "ndtri", lambda g, x, y: g * exp(y * y / 2) * math.sqrt(math.tau)
)
lgamma = _special("Lgamma", gamma_function.lgamma, "gammaln", lambda g, x, y: g * digamma(x))


def _polygamma_lowering(order: Array, x: Any) -> Any:
    """The order must be known while compiling."""
    result, wide = np.nan * jnp.ones(np.broadcast_shapes(order.shape, x.shape)), x.astype(float)
    for n in np.unique(order).tolist():
        if n >= 0 and n.is_integer():
            result = jnp.where(
                order == n, gamma_function.polygamma_of_order(jnp, int(n), wide), result
            )
    return result


_polygamma = binary(
    "Polygamma",
    in_tiles(gamma_function.polygamma),
    FLOATS,
    (lambda g, n, x, z: multiply(g, 0), lambda g, n, x, z: g * polygamma(n + 1, x)),
    lowering=_polygamma_lowering,
)


def polygamma(a: NumericLike, x: NumericLike, name: str | None = None) -> Tensor:
    """The derivative of `digamma` of order `a`, a whole number."""
    tensor = as_tensor(x)
    return _polygamma(stop_gradient(as_tensor(a, tensor.dtype)), tensor, name)


def digamma(x: NumericLike, name: str | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    return polygamma(0, x, name)
