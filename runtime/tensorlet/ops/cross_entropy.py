# SPDX-License-Identifier: Apache-2.0
"""Cross-entropies of logits, accurate to the last digits even where the probabilities saturate."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tensorlet.core import shapes
from tensorlet.core.convert import as_indices, as_pair, as_tensor
from tensorlet.core.dispatch import dispatch_many
from tensorlet.core.dtypes import FLOATS, INDICES, Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import show
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.core.xla import jnp, refuse
from tensorlet.ops.arithmetic import add, multiply_no_nan, subtract
from tensorlet.ops.axes import expand_dims
from tensorlet.ops.basic import cast
from tensorlet.ops.broadcasting import sum_of_rows
from tensorlet.ops.reductions import reduce_sum
from tensorlet.ops.softmax import (
    log_softmax,
    log_softmax_rows,
    softmax,
    through_softmax,
    xla_log_softmax,
)
from tensorlet.ops.transcendental import softplus

# numpy is quicker to take these than a Python 1.
_ONE = {dtype._numpy: np.ones((), dtype._numpy) for dtype in FLOATS}
_SHORT_ROW = 128  # A longer one needs numpy's pairwise sum, to keep its last digits.
_row_numbers = functools.lru_cache(maxsize=4)(np.arange)


def _sparse_cross_entropy_shape(logits: Spec, labels: Spec) -> tuple[Spec, Spec]:
    if logits.shape == () or not shapes.compatible(
        logits.shape and logits.shape[:-1], labels.shape
    ):
        raise ValueError(
            f"labels of shape {show(labels.shape)} do not fit logits of shape "
            f"{show(logits.shape)}, which need one more dimension, for the classes"
        )
    classes, known = logits.dim(-1), labels.constant
    if classes is not None and known is not None:
        for label in known[(known < 0) | (known >= classes)][:1]:
            raise ValueError(f"Received a label value of {label}, outside the range [0, {classes})")
    batch = shapes.merge(logits.shape and logits.shape[:-1], labels.shape)
    return Spec(logits.dtype, batch), Spec(logits.dtype, logits.shape)


@define(
    "SparseSoftmaxCrossEntropyWithLogits",
    ["features: T", "labels: I"],
    _sparse_cross_entropy_shape,
    outputs=["loss", "backprop"],
    types={"T": FLOATS, "I": INDICES},
)
def SPARSE_CROSS_ENTROPY(logits: Array, labels: Array) -> tuple[Array, Array]:
    if logits.shape[:-1] != labels.shape:
        raise ValueError("the shapes of labels and logits do not fit")
    if not labels.size:
        return np.zeros(labels.shape, logits.dtype), logits
    if logits.ndim != 2 or logits.itemsize == 2:
        return _cross_entropy_by_rows(logits, labels)
    chosen = np.ravel_multi_index((_row_numbers(labels.size), labels), logits.shape)
    # Where no class is vastly likelier than the label, odds against it are as exact, and quicker.
    odds = np.exp(logits - logits.take(chosen)[:, None])
    odds.put(chosen, 0)
    against = sum_of_rows(odds.T) if logits.shape[1] <= _SHORT_ROW else np.add.reduce(odds, 1)
    if odds.size > labels.size and math.isfinite(against.dot(against)):
        odds.put(chosen, -against)
        odds /= (against + _ONE[against.dtype])[:, None]
        return np.log1p(against), odds
    log_probabilities = log_softmax_rows(logits)
    log_likelihood = log_probabilities.take(chosen)
    slope = np.exp(log_probabilities, out=log_probabilities)
    slope.put(chosen, np.expm1(log_likelihood))
    return np.abs(log_likelihood), slope


def _cross_entropy_by_rows(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Brings logits of any rank and precision to the kernel as a matrix of float32 or wider."""
    dtype = logits.dtype
    rows = logits.reshape(labels.size, -1).astype(np.promote_types(dtype, np.float32), copy=False)
    loss, slope = SPARSE_CROSS_ENTROPY.kernel(rows, labels.ravel())
    loss, slope = loss.reshape(labels.shape), slope.reshape(logits.shape)
    return loss.astype(dtype, copy=False), slope.astype(dtype, copy=False)


@SPARSE_CROSS_ENTROPY.set_lowering
def _sparse_cross_entropy_lowering(logits: Any, labels: Any) -> tuple[Any, Any]:
    classes = logits.shape[-1]
    message = f"Received a label value of {{}}, outside the range [0, {classes})"
    refuse((labels < 0) | (labels >= classes), message, labels)
    log_probabilities = xla_log_softmax(logits, (-1,))
    is_label = labels[..., None] == jnp.arange(classes)
    log_likelihood = jnp.sum(jnp.where(is_label, log_probabilities, 0), -1)
    slope = jnp.where(is_label, jnp.expm1(log_likelihood)[..., None], jnp.exp(log_probabilities))
    return jnp.abs(log_likelihood), slope


@SPARSE_CROSS_ENTROPY.set_gradient
def _sparse_cross_entropy_gradient(
    step: Step, of_loss: Tensor | None, of_slope: Tensor | None
) -> Gradients:
    grad = None if of_loss is None else expand_dims(of_loss, -1) * step.outputs[1]
    if of_slope is not None:
        second_order = through_softmax(of_slope, softmax(step.inputs[0]), (-1,))
        grad = second_order if grad is None else grad + second_order
    return grad, None


def sparse_softmax_cross_entropy_with_logits(
    labels: NumericLike, logits: NumericLike, name: str | None = None
) -> Tensor:
    """Returns the negative log-probability that `softmax(logits)` gives to each label.

    Args:
        labels: Class indices. One out of range is an error.
        logits: Floating-point numbers, with the classes along one more, last axis.

    >>> round(float(tf.nn.sparse_softmax_cross_entropy_with_logits([1], [[0.0, 0.0]])), 3)
    0.693
    """
    x, classes = as_tensor(logits), as_indices(labels)
    dims = x._dims
    if dims is not None and (not dims or not shapes.compatible(dims[:-1], classes._dims)):
        _sparse_cross_entropy_shape(x._spec, classes._spec)  # A ValueError, as in TensorFlow.
    return dispatch_many(SPARSE_CROSS_ENTROPY, (x, classes), name=name)[0]


def softmax_cross_entropy_with_logits(
    labels: NumericLike, logits: NumericLike, axis: IndexLike = -1, name: str | None = None
) -> Tensor:
    """Returns the cross-entropy of `softmax(logits)` against a distribution, for each example.

    Args:
        labels: Probabilities, such as one-hot vectors, in the shape of `logits`.
        logits: Floating-point numbers.
        axis: The axis of the classes.

    >>> round(float(tf.nn.softmax_cross_entropy_with_logits([0.0, 1.0], [0.0, 0.0])), 3)
    0.693
    """
    x = as_tensor(logits)
    weighted = multiply_no_nan(log_softmax(x, axis), cast(as_tensor(labels, x.dtype), x.dtype))
    return subtract(0, reduce_sum(weighted, axis), name)


def weighted_cross_entropy_with_logits(
    labels: NumericLike, logits: NumericLike, pos_weight: NumericLike, name: str | None = None
) -> Tensor:
    """`sigmoid_cross_entropy_with_logits`, with the loss of positive labels scaled."""
    x, z = as_pair(logits, labels)
    x.shape.assert_is_compatible_with(z.shape)
    positive = multiply_no_nan(softplus(-x), z * pos_weight)
    return add(positive, multiply_no_nan(softplus(x), 1 - z), name)


def sigmoid_cross_entropy_with_logits(
    labels: NumericLike, logits: NumericLike, name: str | None = None
) -> Tensor:
    """Returns the cross-entropy of `sigmoid(logits)` against labels, element by element.

    Args:
        labels: Probabilities, usually 0 or 1, in the shape of `logits`.
        logits: Floating-point numbers.

    >>> round(float(tf.nn.sigmoid_cross_entropy_with_logits(labels=1.0, logits=0.0)), 3)
    0.693
    """
    return weighted_cross_entropy_with_logits(labels, logits, 1, name)
