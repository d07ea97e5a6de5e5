# SPDX-License-Identifier: Apache-2.0
"""Creation, shapes, indexing, scans and norms."""

import numpy as np

import tensorlet as tf
from support.op_table.elementwise import TRUTHS
from support.op_table.rows import both, real, row
from tensorlet import linalg, nn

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
row("segment_sum", tf.math.segment_sum, lambda x, _: [x[0] + x[1], 0, x[2]], real(3), [0, 0, 2])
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
