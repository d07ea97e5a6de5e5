# SPDX-License-Identifier: Apache-2.0
"""A row for each op: a call that reaches it, the inputs, and the same in plain numpy.

A row is named for the ops that it must reach, in its value or its gradients. Rows named in lower
case are functions composed of ops.
"""

import functools
import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import tensorlet as tf
from tensorlet import linalg, nn

_rng = np.random.default_rng(0)


class Row(NamedTuple):
    ops: str
    function: object
    reference: object
    inputs: tuple
    needs_rank: bool


ROWS = []


def row(ops, function, reference, *inputs, needs_rank=False):
    ROWS.append(Row(ops, function, reference, tuple(map(np.asarray, inputs)), needs_rank))


def real(*shape):
    return _rng.normal(size=shape)


def unit(*shape):
    return _rng.uniform(0.1, 0.9, shape)


def each(function):
    return np.vectorize(function, otypes=[float])


def slope(function):
    return lambda x: (function(x + 1e-5) - function(x - 1e-5)) / 2e-5


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def normal_cdf(x):
    return each(NormalDist().cdf)(x)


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


def both(ops, function, reference, *inputs, needs_rank=False, **options):
    """A row for two functions that take the same keyword arguments."""
    pair = (lambda *xs: function(*xs, **options), lambda *xs: reference(*xs, **options))
    row(ops, *pair, *inputs, needs_rank=needs_rank)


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

# Creation and shapes
row("Const", lambda: tf.constant([1, 2]), lambda: [1, 2])
row("Cast", lambda x: tf.math.real(tf.cast(x, tf.complex128)), np.array, real(2))
row("Cast", lambda x: tf.cast(x, tf.int32), np.trunc, [-1.7, 2.4])
row("StopGradient", lambda x: tf.stop_gradient(x - x) + x, np.array, real(2))
row("EnsureShape", lambda x: tf.ensure_shape(x, [None, 3]), np.array, real(2, 3))
row("Shape", tf.shape, np.shape, real(2, 3))
row("Size", tf.size, np.size, real(2, 3))
row("Fill", tf.fill, np.full, [2, 3], 0.5)
row("Range", tf.range, np.arange, 7, 1, -2)
row("linspace", tf.linspace, np.linspace, real(2), real(2), 4, needs_rank=True)
row("meshgrid", lambda *xs: tf.stack(tf.meshgrid(*xs)), np.meshgrid, real(2), real(3))
row("Reshape", tf.reshape, np.reshape, real(2, 3), [3, -1])
row("BroadcastTo", tf.broadcast_to, np.broadcast_to, real(3, 1), [2, 3, 2])
both("ExpandDims", tf.expand_dims, np.expand_dims, real(2, 3), axis=-2)
both("Squeeze", tf.squeeze, np.squeeze, real(1, 2, 1), axis=-1)
row(
    "Transpose", lambda x: tf.transpose(x, [2, 0, 1]), lambda x: x.transpose(2, 0, 1), real(2, 3, 4)
)
row("MatrixTranspose", linalg.matrix_transpose, lambda x: x.swapaxes(1, 2), real(2, 3, 4))
both("ReverseV2", tf.reverse, np.flip, real(2, 3), axis=[-1])
row("Pack Unpack", lambda *xs: tf.stack(xs, -1), lambda *xs: np.stack(xs, -1), real(3), real(3))
row("Unpack", lambda x: tf.unstack(x, 3, 1)[2], lambda x: x[:, 2], real(2, 3))
row("ConcatV2", lambda *xs: tf.concat(xs, -1), lambda *xs: np.hstack(xs), real(2, 1), real(2, 3))
row("Split", lambda x: tf.split(x, 2, 1)[1], lambda x: x[:, 2:], real(2, 4))
row("SplitV", lambda x: tf.split(x, [1, -1, 1])[1], lambda x: x[1:-1], real(4, 2))
row("Tile", tf.tile, np.tile, real(2, 3), [2, 3])
both("Repeat", tf.repeat, np.repeat, real(2, 3), [2, 0, 3], axis=1)
both("Roll", tf.roll, np.roll, real(2, 3), 2, axis=1)
PADS = [[1, 0], [2, 1]]
row(
    "PadV2 Slice",
    lambda x, pads, c: tf.pad(x, pads, constant_values=c),
    lambda x, pads, c: np.pad(x, pads, constant_values=c),
    *(real(2, 3), PADS, 0.5),
)
both("MirrorPad", tf.pad, np.pad, real(2, 3), PADS, mode="reflect")
both("MirrorPad", tf.pad, np.pad, real(2, 3), PADS, mode="symmetric")


# Indexing
def subscript(x, i):
    return x[i, ..., None, :i:-1]


def written(x, indices, updates):
    result = x.copy()
    result[indices[:, 0]] = updates
    return result


row("StridedSlice StridedSliceGrad", subscript, subscript, real(2, 3, 4), 1)
row(
    "TensorStridedSliceUpdate",
    lambda x, value: tf.raw_ops.TensorStridedSliceUpdate(x, value, [], key=(1,)),
    lambda x, value: np.stack([x[0], value]),
    *(real(2, 3), real(3)),
)
row("Slice SliceGrad", tf.slice, lambda x, *_: x[1:, :2], real(3, 3), [1, 0], [-1, 2])
both("GatherV2 Positions SumAtPositions", tf.gather, np.take, real(2, 3), [[2, 2], [0, 1]], axis=1)
row(
    "GatherV2",
    lambda x, i: tf.gather(x, i, axis=2, batch_dims=1),
    lambda x, i: [x[0][:, i[0]], x[1][:, i[1]]],
    *(real(2, 3, 4), [[3, 3], [0, 1]]),
)
row("GatherNd", tf.gather_nd, lambda x, i: x[i[:, 0], i[:, 1]], real(2, 3, 2), [[1, 2], [1, 2]])
row(
    "GatherNd",
    lambda x, i: tf.gather_nd(x, i, 1),
    lambda x, i: x[[0, 1], [2, 0]],
    real(2, 3),
    [[2], [0]],
)
row(
    "ScatterNd",
    tf.scatter_nd,
    lambda i, x, _: [0 * x[0], x[0] + x[1]],
    [[1], [1]],
    real(2, 3),
    [2, 3],
)
row(
    "TensorScatterUpdate",
    tf.tensor_scatter_nd_update,
    written,
    real(3, 2),
    [[2], [0], [2]],
    real(3, 2),
)
row(
    "unsorted_segment_mean",
    tf.math.unsorted_segment_mean,
    lambda x, *_: [0 * x[0], (x[0] + x[2]) / 2],
    *(real(3, 2), [1, -1, 1], 2),
)
row("boolean_mask", tf.boolean_mask, lambda x, m: x[m], real(2, 4, 2), TRUTHS, needs_rank=True)
row("OneHot", lambda i: tf.one_hot(i, 3, axis=0), lambda i: np.eye(3)[i].T, [2, 0])
both("ArgMax", tf.argmax, np.argmax, real(2, 3), axis=1)
both("ArgMin", tf.argmin, np.argmin, real(2, 3), axis=-2)
both("ArgSort TakeAlongAxis", tf.sort, np.sort, real(3, 2), axis=0)
row(
    "TopKV2",
    lambda x, k: tf.math.top_k(x, k).values,
    lambda x, k: -np.sort(-x)[:, :k],
    real(2, 4),
    2,
)
row("Unique", lambda x: tf.unique(x).idx, lambda x: [0, 1, 0, 2], [7, 3, 7, 5])
both("SearchSorted", tf.searchsorted, np.searchsorted, [1, 3, 3], [3, 0], side="right")

# Scans and norms
both("Cumsum", tf.cumsum, np.cumsum, real(2, 3), axis=1)
row("Cumsum", lambda x: tf.cumsum(x, 0, True, True), lambda x: [x[1] + x[2], x[2], 0], real(3))
both(
    "Cumprod LinearRecurrence", tf.math.cumprod, np.cumprod, [[2, 0, 3, 0], [1.5, -2, 0, 3]], axis=1
)
row(
    "Cumprod",
    lambda x: tf.math.cumprod(x, 0, True, True),
    lambda x: [x[1] * x[2], x[2], 1],
    real(3),
)
for order in (1, 3, np.inf):
    both("norm", tf.norm, np.linalg.norm, real(2, 3), ord=order, axis=1)
for order in (1, "fro", np.inf):
    both("norm", tf.norm, np.linalg.norm, real(2, 3), ord=order, axis=(0, 1))
row(
    "clip_by_norm", lambda x: tf.clip_by_norm(x, 0.1), lambda x: x / np.linalg.norm(x) / 10, real(3)
)
row("l2_normalize", nn.l2_normalize, lambda x: x / np.linalg.norm(x), real(3))


# Linear algebra
def positive_definite(library, x):
    return library.einsum("bij,bkj->bik", x, x) + np.eye(3)


row("MatMul", tf.matmul, np.matmul, real(2, 1, 2, 3), real(2, 3, 4))
row("MatMul", lambda a, b: tf.matmul(a, b, True), lambda a, b: a.T @ b, real(3, 2), real(3, 4))
row(
    "MatMul",
    lambda a, b: tf.matmul(a, b, True, True),
    lambda a, b: a.T @ b.T,
    real(3, 2),
    real(4, 3),
)
row("matvec", linalg.matvec, np.matmul, real(2, 2, 3), real(3))
for equation, shapes in {
    "ij,kj": [(2, 3), (4, 3)],
    "iij->i": [(2, 2, 3)],
    "i...j,...jk->k...": [(2, 1, 3), (2, 4, 3, 2)],
    "...ij,j,k->...i": [(2, 2, 3), (3,), (2,)],
}.items():
    contractions = (functools.partial(library.einsum, equation) for library in (tf, np))
    row("Einsum", *contractions, *(real(*shape) for shape in shapes))
both(
    "tensordot",
    tf.tensordot,
    np.tensordot,
    real(2, 3),
    real(4, 2),
    axes=[[0], [1]],
    needs_rank=True,
)
both("MatrixDiag", linalg.diag, np.diag, real(2), k=-1)
both("MatrixDiagPart", linalg.diag_part, np.diag, real(3, 4), k=2)
row("MatrixBandPart", lambda x: linalg.band_part(x, -1, 0), np.tril, real(2, 3, 3))
row("MatrixInverse", linalg.inv, np.linalg.inv, real(2, 3, 3) + 3 * np.eye(3))
row("MatrixSolve", linalg.solve, np.linalg.solve, real(2, 3, 3) + 3 * np.eye(3), real(2, 3, 1))
row("MatrixDeterminant Cofactors", linalg.det, np.linalg.det, real(2, 3, 3))
row("MatrixDeterminant", linalg.det, np.linalg.det, real(5, 4) @ real(4, 5) / 3)
row(
    "Cofactors",
    lambda x, v: tf.raw_ops.Cofactors(x, [v]),
    lambda x, v: v[::-1, ::-1] * [[1, -1], [-1, 1]],
    real(2, 2),
    real(2, 2),
)
row(
    "LogMatrixDeterminant",
    lambda x: linalg.slogdet(x)[1],
    lambda x: np.linalg.slogdet(x)[1],
    real(3, 3),
)
row(
    "Cholesky",
    lambda x: linalg.cholesky(positive_definite(tf, x)),
    lambda x: np.linalg.cholesky(positive_definite(np, x)),
    real(2, 3, 3),
)


# Neural networks
def windows(image, size, stride, pads, dilation=1, blank=0.0):
    """`[y, x, batch, window y, window x, channel]`, by plain slicing."""
    padded = np.pad(image, [(0, 0), *pads, (0, 0)], constant_values=blank)
    height, width = ((side - 1) * dilation + 1 for side in size)
    rows, columns = (
        range(0, padded.shape[1] - height + 1, stride),
        range(0, padded.shape[2] - width + 1, stride),
    )
    return np.array(
        [
            [padded[:, y : y + height : dilation, x : x + width : dilation] for x in columns]
            for y in rows
        ]
    )


def convolve(image, filters, *how):
    return np.einsum("yxnijc,ijcf->nyxf", windows(image, filters.shape[:2], *how), filters)


def pooled(combine):
    def pool(image):
        patches = windows(image, (3, 3), 2, [(0, 1), (1, 1)], blank=np.nan)
        return combine(patches, axis=(3, 4)).transpose(2, 0, 1, 3)

    return pool


both("Softmax", nn.softmax, softmax, 2 * real(3, 4), axis=0)
row("LogSoftmax", nn.log_softmax, lambda x: np.log(softmax(x)), 2 * real(3, 4))
row(
    "SparseSoftmaxCrossEntropyWithLogits",
    nn.sparse_softmax_cross_entropy_with_logits,
    lambda i, x: -np.log(softmax(x)[[0, 1, 2], i]),
    *([2, 0, 3], 2 * real(3, 4)),
)
row(
    "softmax_cross_entropy",
    nn.softmax_cross_entropy_with_logits,
    lambda p, x: -(p * np.log(softmax(x))).sum(-1),
    *(softmax(real(2, 3)), real(2, 3)),
)
row(
    "sigmoid_cross_entropy",
    nn.sigmoid_cross_entropy_with_logits,
    lambda p, x: -p * np.log(sigmoid(x)) - (1 - p) * np.log(sigmoid(-x)),
    *(unit(3), [-1.0, 0.0, 2.0]),
)
row("BiasAdd", nn.bias_add, np.add, real(2, 2, 3), real(3))
IMAGE, FILTERS = real(2, 4, 5, 2), real(3, 2, 2, 3)
row(
    "Conv2D ExtractPatches FoldPatches",
    lambda x, w: nn.conv2d(x, w, 2, "SAME"),
    lambda x, w: convolve(x, w, 2, [(0, 1), (0, 1)]),
    *(IMAGE, FILTERS),
)
row(
    "Conv2D",
    lambda x, w: nn.conv2d(x, w, 1, [[0, 0], [0, 0], [2, 1], [0, 1]], "NCHW", dilations=2),
    lambda x, w: convolve(x.transpose(0, 2, 3, 1), w, 1, [(2, 1), (0, 1)], 2).transpose(0, 3, 1, 2),
    *(real(1, 2, 4, 5), FILTERS),
)
row(
    "conv1d",
    lambda x, w: nn.conv1d(x, w, 1, "VALID"),
    lambda x, w: convolve(x[:, None], w[None], 1, [(0, 0)] * 2)[:, 0],
    *(IMAGE[0], FILTERS[0]),
)
row(
    "conv2d_transpose",
    lambda x, w: nn.conv2d_transpose(x, w, [1, 3, 2, 2], 1, "VALID"),
    lambda x, w: (w @ x.ravel())[None],
    *(real(1, 1, 1, 3), FILTERS),
)
row(
    "depthwise_conv2d",
    lambda x, w: nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "VALID"),
    lambda x, w: np.concatenate(
        [convolve(x[..., [c]], w[:, :, [c]], 1, [(0, 0)] * 2) for c in (0, 1)], -1
    ),
    *(IMAGE, FILTERS),
)
row("MaxPool MaxPoolPositions", lambda x: nn.max_pool2d(x, 3, 2, "SAME"), pooled(np.nanmax), IMAGE)
row("AvgPool", lambda x: nn.avg_pool2d(x, 3, 2, "SAME"), pooled(np.nanmean), IMAGE)

# State. What these draw or store is tested elsewhere; here only their shapes and gradients count.
row("StatelessRandomUniform", lambda s: tf.random.stateless_uniform(s, [1, 2]) < 1, np.ones, [2, 3])
row(
    "StatelessRandomUniformInt",
    lambda s: tf.random.stateless_uniform(s, [1, 2], 1, 2, tf.int32),
    np.ones,
    [2],
)
row(
    "StatelessRandomNormal",
    lambda x: tf.random.stateless_normal([2], [1, 2], x, 0, x.dtype),
    np.array,
    real(2),
)
row(
    "StatelessTruncatedNormal",
    lambda s: abs(tf.random.truncated_normal(s)) <= 2,
    np.ones,
    [9],
)
row("RandomKey", lambda: tf.size(tf.raw_ops.RandomKey()), lambda: 2)
row("dropout", lambda x: nn.dropout(x, 0.0), np.array, real(2, 3))


def updated(x):
    storage = tf.raw_ops.VarHandleOp(x * 0, shape=[2])
    tf.raw_ops.AssignVariableOp(storage, x)
    tf.raw_ops.AssignAddVariableOp(storage, x * 3)
    tf.raw_ops.AssignSubVariableOp(storage, x)
    return tf.raw_ops.ReadVariableOp(storage, dtype=x.dtype, shape=[2])


row(
    "VarHandleOp ReadVariableOp AssignVariableOp AssignAddVariableOp AssignSubVariableOp",
    updated,
    lambda x: 3 * x,
    [1, 2],
)
