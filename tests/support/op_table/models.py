# SPDX-License-Identifier: Apache-2.0
"""Linear algebra, neural networks and state."""

import functools

import numpy as np

import tensorlet as tf
from support.op_table.rows import both, normal_cdf, real, row, sigmoid, softmax, unit
from tensorlet import linalg, nn


# Linear algebra
def positive_definite(library, x):
    return library.einsum("bij,bkj->bik", x, x) + np.eye(3)


def numpy_svd(x):
    u, s, v = np.linalg.svd(x, full_matrices=False)
    return s, u, v.swapaxes(-1, -2)


def polar_parts(s, u, v):
    """Depends on all three factors, but not on the signs that LAPACK happens to choose."""
    return tf.matmul(u * (1 + s * s)[..., None, :], v, transpose_b=True)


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
row(
    "set_diag",
    linalg.set_diag,
    lambda x, d: np.where(np.eye(2, 3), d[:, None], x),
    real(2, 3),
    real(2),
)
for shape in ((2, 3, 2), (2, 3)):
    row(
        "Svd",
        lambda x: polar_parts(*linalg.svd(x)),
        lambda x: polar_parts(*numpy_svd(x)),
        real(*shape),
    )
both("norm", tf.norm, np.linalg.norm, real(2, 2, 3), ord=2, axis=(2, 0), needs_rank=True)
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
row("Gelu GeluGrad", nn.gelu, lambda x: x * normal_cdf(x), 2 * real(2, 3))
row("BiasAdd", nn.bias_add, np.add, real(2, 2, 3), real(3))
IMAGE, FILTERS = real(2, 4, 5, 2), real(3, 2, 2, 3)
row(
    "Conv2D Conv2DBackpropInput Conv2DBackpropFilter",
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
    "ExtractPatches FoldPatches depthwise_conv2d",
    lambda x, w: nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "VALID"),
    lambda x, w: np.concatenate(
        [convolve(x[..., [c]], w[:, :, [c]], 1, [(0, 0)] * 2) for c in (0, 1)], -1
    ),
    *(IMAGE, FILTERS),
)
row(
    "MaxPool MaxPoolGrad MaxPoolGradGrad",
    lambda x: nn.max_pool2d(x, 3, 2, "SAME"),
    pooled(np.nanmax),
    IMAGE,
)
row("SumAtRows", nn.embedding_lookup, lambda x, i: x[i], real(4, 2), [[3, 0], [3, 1]])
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


def partly_updated(x):
    storage = tf.raw_ops.VarHandleOp(x * 0, shape=[2])
    tf.raw_ops.ResourceScatterNdUpdate(storage, [[1], [0]], x)
    tf.raw_ops.ResourceScatterNdAdd(storage, [[0], [0]], x)
    tf.raw_ops.ResourceScatterNdSub(storage, [[0]], x[:1])
    tf.raw_ops.ResourceStridedSliceAssign(storage, x[0] * 7, [], key=(1,))
    return tf.raw_ops.ReadVariableOp(storage, dtype=x.dtype, shape=[2])


row(
    "ResourceScatterNdUpdate ResourceScatterNdAdd ResourceScatterNdSub ResourceStridedSliceAssign",
    partly_updated,
    lambda x: [2 * x[1], 7 * x[0]],
    [1, 2],
)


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
