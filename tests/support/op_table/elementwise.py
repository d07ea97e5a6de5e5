# SPDX-License-Identifier: Apache-2.0
"""Element-wise ops and reductions."""

import math
from statistics import NormalDist

import numpy as np

import tensorlet as tf
from support.op_table.rows import both, each, normal_cdf, real, row, sigmoid, slope, unit
from tensorlet import nn

UNARY = {
    "Identity": (tf.identity, np.array),
    "Neg": (tf.negative, np.negative),
    "Square": (tf.square, np.square),
    "Reciprocal": (tf.math.reciprocal, np.reciprocal),
    "Floor": (tf.floor, np.floor),
    "Ceil": (tf.math.ceil, np.ceil),
    "Rint": (tf.math.rint, np.rint),
    "Round": (tf.round, np.round),
    "Sign": (tf.sign, np.sign),
    "Abs": (tf.abs, np.abs),
    "Exp": (tf.exp, np.exp),
    "Expm1": (tf.math.expm1, np.expm1),
    "Sin": (tf.sin, np.sin),
    "Cos": (tf.cos, np.cos),
    "Atan": (tf.atan, np.arctan),
    "Sinh": (tf.sinh, np.sinh),
    "Cosh": (tf.cosh, np.cosh),
    "Asinh Hypot": (tf.asinh, np.arcsinh),
    "Tanh TanhGrad": (tf.tanh, np.tanh),
    "Sigmoid SigmoidGrad": (tf.sigmoid, sigmoid),
    "Softplus": (nn.softplus, lambda x: np.log1p(np.exp(x))),
    "Softsign": (nn.softsign, lambda x: x / (1 + abs(x))),
    "Relu ReluGrad": (nn.relu, lambda x: x * (x > 0)),
    "Erf": (tf.math.erf, each(math.erf)),
    "Erfc": (tf.math.erfc, each(math.erfc)),
    "Lgamma": (tf.math.lgamma, each(math.lgamma)),
    "Polygamma": (tf.math.digamma, slope(each(math.lgamma))),
    "IsNan": (tf.math.is_nan, np.isnan),
    "IsInf": (tf.math.is_inf, np.isinf),
    "IsFinite": (tf.math.is_finite, np.isfinite),
    "ZerosLike": (tf.zeros_like, np.zeros_like),
    "log_sigmoid": (tf.math.log_sigmoid, lambda x: np.log(sigmoid(x))),
    "relu6": (lambda x: nn.relu6(5 * x), lambda x: np.clip(5 * x, 0, 6)),
    "leaky_relu": (nn.leaky_relu, lambda x: np.maximum(x, 0.2 * x)),
    "elu": (nn.elu, lambda x: np.where(x > 0, x, np.expm1(x))),
    "selu": (nn.selu, lambda x: 1.050700987 * np.where(x > 0, x, 1.673263242 * np.expm1(x))),
    "gelu": (nn.gelu, lambda x: x * normal_cdf(x)),
    "silu": (nn.silu, lambda x: x * sigmoid(x)),
    "clip_by_value": (lambda x: tf.clip_by_value(x, -0.5, 1), lambda x: np.clip(x, -0.5, 1)),
}
UNARY_ON_UNIT = {
    "Log": (tf.math.log, np.log),
    "Log1p": (tf.math.log1p, np.log1p),
    "Sqrt": (tf.sqrt, np.sqrt),
    "Rsqrt": (tf.math.rsqrt, lambda x: x**-0.5),
    "Tan": (tf.tan, np.tan),
    "Asin": (tf.asin, np.arcsin),
    "Acos": (tf.acos, np.arccos),
    "Atanh": (tf.atanh, np.arctanh),
    "Acosh": (lambda x: tf.acosh(1 + x), lambda x: np.arccosh(1 + x)),
    "Erfinv": (lambda x: tf.math.erfinv(tf.math.erf(x)), np.array),
    "Ndtri": (tf.math.ndtri, each(NormalDist().inv_cdf)),
}
BINARY = {
    "AddV2": (tf.add, np.add),
    "Sub": (tf.subtract, np.subtract),
    "Mul": (tf.multiply, np.multiply),
    "RealDiv": (tf.divide, np.divide),
    "FloorDiv": (tf.math.floordiv, np.floor_divide),
    "FloorMod": (tf.math.floormod, np.mod),
    "DivNoNan": (tf.math.divide_no_nan, np.divide),
    "MulNoNan": (tf.math.multiply_no_nan, np.multiply),
    "Pow": (tf.pow, np.power),
    "Maximum": (tf.maximum, np.maximum),
    "Minimum": (tf.minimum, np.minimum),
    "Atan2": (tf.atan2, np.arctan2),
    "Xdivy": (tf.math.xdivy, np.divide),
    "Xlogy": (tf.math.xlogy, lambda x, y: x * np.log(y)),
    "Xlog1py": (tf.math.xlog1py, lambda x, y: x * np.log1p(y)),
    "Equal": (tf.equal, np.equal),
    "NotEqual": (tf.not_equal, np.not_equal),
    "Less": (tf.less, np.less),
    "LessEqual": (tf.less_equal, np.less_equal),
    "Greater": (tf.greater, np.greater),
    "GreaterEqual": (tf.greater_equal, np.greater_equal),
}
REDUCTIONS = {
    "Sum Spread": (tf.reduce_sum, np.sum),
    "Mean": (tf.reduce_mean, np.mean),
    "Prod": (tf.reduce_prod, np.prod),
    "Max": (tf.reduce_max, np.max),
    "Min": (tf.reduce_min, np.min),
    "LogSumExp": (tf.reduce_logsumexp, lambda x, **how: np.log(np.exp(x).sum(**how))),
    "EuclideanNorm": (tf.math.reduce_euclidean_norm, lambda x, **how: (x * x).sum(**how) ** 0.5),
    "reduce_variance": (tf.math.reduce_variance, np.var),
    "reduce_std": (tf.math.reduce_std, np.std),
}


for name, pair in UNARY.items():
    row(name, *pair, [[-1.7, -0.3, 0.6], [1.4, 2.2, -0.8]])
for name, pair in UNARY_ON_UNIT.items():
    row(name, *pair, unit(2, 3))
for name, pair in BINARY.items():
    row(name, *pair, unit(2, 1, 3), unit(2, 1))
for name, pair in REDUCTIONS.items():
    both(name, *pair, real(2, 3))
    both(name, *pair, real(2, 3, 2), axis=(-1, 0))
both("Max", tf.reduce_max, np.max, real(2, 3), axis=1, keepdims=True)
both("Mean", tf.reduce_mean, np.mean, real(2, 3), axis=0, keepdims=True)

TRUTHS = (np.array([True, True, False, False]), np.array([True, False, True, False]))
for name, function in {"LogicalAnd": "and", "LogicalOr": "or", "LogicalXor": "xor"}.items():
    row(name, *(getattr(m, f"logical_{function}") for m in (tf.math, np)), *TRUTHS)
    bitwise = (getattr(m, f"bitwise_{function}") for m in (tf.bitwise, np))
    row(name.replace("Logical", "Bitwise"), *bitwise, [12, 5], [10, 3])
row("LogicalNot", tf.logical_not, np.logical_not, TRUTHS[0])
row("Invert", tf.bitwise.invert, np.invert, [12, 5])
row("LeftShift", tf.bitwise.left_shift, np.left_shift, [12, 5], [1, 2])
row("RightShift", tf.bitwise.right_shift, np.right_shift, [12, 5], [1, 2])
both("All", tf.reduce_all, np.all, TRUTHS, axis=0)
both("Any", tf.reduce_any, np.any, TRUTHS, axis=0)
row("SelectV2 SumToShape", tf.where, np.where, TRUTHS[0], real(2, 4), real(1))
row("Where", tf.where, np.argwhere, TRUTHS)
row("AddN", lambda x, y: tf.add_n([x, y, x]), lambda x, y: 2 * x + y, real(2), real(2))
row(
    "Complex Real Imag Conj Abs",
    lambda a, b: tf.abs(tf.math.conj(z := tf.complex(a, b)) + tf.exp(z)) * tf.math.angle(z),
    lambda a, b: abs(np.conj(z := a + 1j * b) + np.exp(z)) * np.angle(z),
    real(3),
    real(3),
)
