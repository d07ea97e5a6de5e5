# SPDX-License-Identifier: Apache-2.0
"""A float16 total stalls at 2048 terms, so every op that accumulates must do so in float32."""

import numpy as np
import pytest

import tensorlet as tf
from support.modes import gradient

COUNT = 2304
SAME = np.zeros(COUNT, np.int32)


def image(x):
    return tf.reshape(x[:, 0], [1, 48, 48, 1])


CASES = {
    "sum": lambda x: tf.reduce_sum(x, 0),
    "mean": lambda x: tf.reduce_mean(x, 0),
    "product": lambda x: tf.reduce_prod(x / 512 + 1, 0),
    "variance": lambda x: tf.math.reduce_variance(tf.concat([x * 0, x[:1] * 600], 0), 0),
    "cumsum": lambda x: tf.cumsum(x)[-1],
    "cumprod": lambda x: tf.math.cumprod(x / 512 + 1)[-1],
    "softmax": lambda x: tf.nn.softmax(x, 0)[0],
    "log_softmax": lambda x: tf.nn.log_softmax(x, 0)[0],
    "logsumexp": lambda x: tf.reduce_logsumexp(x, 0),
    "cross-entropy": lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(
        [0], tf.concat([[[0]], x[None, :, 0] + 4], 1)
    ),
    "add_n": lambda x: tf.add_n([x[0]] * COUNT),
    "segment sum": lambda x: tf.math.unsorted_segment_sum(x, SAME, 1),
    "segment mean": lambda x: tf.math.unsorted_segment_mean(x * 64, SAME, 1),
    "einsum": lambda x: tf.einsum("ij->j", x),
    "matmul": lambda x: tf.matmul(x, x, transpose_a=True),
    "convolution": lambda x: tf.nn.conv2d(image(x), image(x)[0, ..., None], 1, "VALID"),
    "average pool": lambda x: tf.nn.avg_pool(image(x) * 0.75, 48, 1, "VALID"),
    "gradient of gather": gradient(lambda x: tf.gather(x[:1], SAME)),
    "gradient of many uses": gradient(lambda x: tf.stack([x[0, 0]] * COUNT)),
    "gradient of a broadcast": gradient(lambda x: x[0] + tf.zeros_like(x)),
}


@pytest.mark.parametrize("name", CASES)
def test_half_precision_agrees_with_single(name):
    half, single = (
        CASES[name](tf.ones([COUNT, 2], dtype) / 2) for dtype in (tf.float16, tf.float32)
    )
    assert half.dtype is tf.float16
    np.testing.assert_allclose(half.numpy(), single.numpy(), rtol=2e-3)
