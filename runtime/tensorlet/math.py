# SPDX-License-Identifier: Apache-2.0
"""`tf.math`."""

# isort: skip_file
# fmt: off
from typing import TYPE_CHECKING

from tensorlet.core.left_out import missing_names
from tensorlet.ops.activations import softsign
from tensorlet.ops.arithmetic import (
    add, add_n, truediv as divide, floor, maximum, minimum, multiply, negative, round_ as round,
    scalar_mul, square, subtract, truediv, ceil, divide_no_nan, floordiv, floormod, floormod as mod,
    multiply_no_nan, reciprocal, reciprocal_no_nan, rint, squared_difference,
)
from tensorlet.ops.logic import (
    equal, greater, greater_equal, less, less_equal, logical_and, logical_not, logical_or,
    not_equal, is_finite, is_inf, is_nan, logical_xor,
)
from tensorlet.ops.magnitude import abs_ as abs, conj, imag, real, sign
from tensorlet.ops.reductions import (
    reduce_all, reduce_any, reduce_max, reduce_mean, reduce_min, reduce_prod, reduce_sum,
    count_nonzero,
)
from tensorlet.ops.scans import cumprod, cumsum
from tensorlet.ops.scattering import segment_sum, unsorted_segment_mean, unsorted_segment_sum
from tensorlet.ops.softmax import log_softmax, reduce_logsumexp, softmax
from tensorlet.ops.sorting import argmax, argmin, top_k
from tensorlet.ops.special import digamma, erf, erfc, erfinv, lgamma, ndtri, polygamma
from tensorlet.ops.statistics import (
    l2_normalize, reduce_euclidean_norm, reduce_std, reduce_variance,
)
from tensorlet.ops.transcendental import (
    acos, acosh, asin, asinh, atan, atan2, atanh, cos, cosh, exp, pow_ as pow, sigmoid, sin, sinh,
    sqrt, tan, tanh, angle, expm1, log, log1p, log_sigmoid, rsqrt, softplus, xdivy, xlog1py, xlogy,
)

__all__ = [
    "abs", "acos", "acosh", "add", "add_n", "angle", "argmax", "argmin", "asin", "asinh", "atan",
    "atan2", "atanh", "ceil", "conj", "cos", "cosh", "count_nonzero", "cumprod", "cumsum",
    "digamma", "divide", "divide_no_nan", "equal", "erf", "erfc", "erfinv", "exp", "expm1", "floor",
    "floordiv", "floormod", "greater", "greater_equal", "imag", "is_finite", "is_inf", "is_nan",
    "l2_normalize", "less", "less_equal", "lgamma", "log", "log1p", "log_sigmoid", "log_softmax",
    "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod",
    "multiply", "multiply_no_nan", "ndtri", "negative", "not_equal", "polygamma", "pow", "real",
    "reciprocal", "reciprocal_no_nan", "reduce_all", "reduce_any", "reduce_euclidean_norm",
    "reduce_logsumexp", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod", "reduce_std",
    "reduce_sum", "reduce_variance", "rint", "round", "rsqrt", "scalar_mul", "segment_sum",
    "sigmoid", "sign", "sin", "sinh", "softmax", "softplus", "softsign", "sqrt", "square",
    "squared_difference", "subtract", "tan", "tanh", "top_k", "truediv", "unsorted_segment_mean",
    "unsorted_segment_sum", "xdivy", "xlog1py", "xlogy",
]

if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.math")
