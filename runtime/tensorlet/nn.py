# SPDX-License-Identifier: Apache-2.0
"""`tf.nn`."""

# isort: skip_file
# fmt: off
from typing import TYPE_CHECKING

from tensorlet.core.left_out import missing_names
from tensorlet.ops.activations import (
    batch_normalization, bias_add, elu, gelu, leaky_relu, relu, relu6, selu, silu, softsign,
    silu as swish,
)
from tensorlet.ops.convolution import conv1d, conv2d, conv2d_transpose, depthwise_conv2d
from tensorlet.ops.embedding import embedding_lookup
from tensorlet.ops.pooling import (
    avg_pool, avg_pool as avg_pool1d, avg_pool as avg_pool2d, max_pool, max_pool as max_pool1d,
    max_pool as max_pool2d,
)
from tensorlet.ops.sampling import dropout
from tensorlet.ops.cross_entropy import (
    sigmoid_cross_entropy_with_logits, softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits, weighted_cross_entropy_with_logits,
)
from tensorlet.ops.softmax import log_softmax, softmax
from tensorlet.ops.sorting import top_k
from tensorlet.ops.statistics import l2_loss, l2_normalize, moments
from tensorlet.ops.transcendental import sigmoid, softplus, tanh

__all__ = [
    "avg_pool", "avg_pool1d", "avg_pool2d", "batch_normalization", "bias_add", "conv1d", "conv2d",
    "conv2d_transpose", "depthwise_conv2d", "dropout", "elu", "embedding_lookup", "gelu", "l2_loss",
    "l2_normalize", "leaky_relu", "log_softmax", "max_pool", "max_pool1d", "max_pool2d", "moments",
    "relu", "relu6", "selu", "sigmoid", "sigmoid_cross_entropy_with_logits", "silu", "softmax",
    "softmax_cross_entropy_with_logits", "softplus", "softsign",
    "sparse_softmax_cross_entropy_with_logits", "swish", "tanh", "top_k",
    "weighted_cross_entropy_with_logits",
]

if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.nn")
