# SPDX-License-Identifier: Apache-2.0
"""Softmax and what is built on it, accurate to the last digits even where it saturates."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tensorlet.core import shapes
from tensorlet.core.convert import as_indices, as_pair, as_tensor, static_ints
from tensorlet.core.dispatch import dispatch, dispatch_many
from tensorlet.core.dtypes import FLOATS, INDICES, Array
from tensorlet.core.registry import Gradients, Kernel, OpDef, Step, define
from tensorlet.core.shapes import positive_axes, show
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.ops.arithmetic import add, multiply_no_nan, subtract
from tensorlet.ops.axes import Axes, expand_dims, same_shape_along
from tensorlet.ops.basic import cast, reshape, shape_of, sum_of_rows
from tensorlet.ops.logic import equal, select
from tensorlet.ops.precision import accumulates_in_single
from tensorlet.ops.reductions import reduce_sum, reduction, spread
from tensorlet.ops.transcendental import exp, softplus

# numpy is quicker to take these than a Python 1.
_ONE = {dtype._numpy: np.ones((), dtype._numpy) for dtype in FLOATS}
_SHORT_ROW = 128  # A longer one needs numpy's pairwise sum, to keep its last digits.
_row_numbers = functools.lru_cache(maxsize=4)(np.arange)


def _normalize(rows: Array) -> tuple[Array, Array, Array]:
    """For each row: its values less its peak, the peak, and `log(sum(exp(values - peak)))`."""
    top = rows.argmax(1)
    top += np.arange(0, rows.size, rows.shape[1])
    peak = rows.take(top)
    shifted = rows - peak[:, None]
    if not math.isfinite(peak.dot(peak)):
        shifted[rows == np.inf] = 0
    others = np.exp(shifted)
    # The peak's own 1 would swamp the others, so log1p adds it.
    others.put(top, 0)
    return shifted, peak, np.log1p(np.add.reduce(others, 1))


def _as_rows(x: Array, axes: Axes | None) -> tuple[Array, list[int]]:
    """`x` as a matrix whose rows run along `axes`, and the order that its axes are in."""
    last = range(x.ndim) if axes is None else positive_axes(axes, x.ndim)
    first = [axis for axis in range(x.ndim) if axis not in last]
    count, width = (math.prod(x.shape[axis] for axis in group) for group in (first, last))
    return x.transpose([*first, *last]).reshape(count, width), [*first, *last]


def _rowwise_op(name: str, on_rows: Kernel) -> OpDef:
    def kernel(x: Array, axis: Axes) -> Any:
        rows, order = _as_rows(x, axis)
        if not x.size:
            return x
        return on_rows(rows).reshape([x.shape[i] for i in order]).transpose(np.argsort(order))

    options: dict[str, Any] = {"attrs": {"axis": ("list(int)", (-1,))}, "types": {"T": FLOATS}}
    return define(name, ["logits: T"], same_shape_along, **options)(kernel)


@accumulates_in_single
def _softmax_rows(rows: Array) -> Any:
    weights = np.exp(_normalize(rows)[0])
    return weights / np.add.reduce(weights, 1, keepdims=True)


@accumulates_in_single
def _log_softmax_rows(rows: Array) -> Any:
    shifted, _, log_total = _normalize(rows)
    shifted -= log_total[:, None]
    return shifted


SOFTMAX = _rowwise_op("Softmax", _softmax_rows)
LOG_SOFTMAX = _rowwise_op("LogSoftmax", _log_softmax_rows)


def _balanced(grad: Tensor, probabilities: Tensor, axis: Axes) -> Tensor:
    """Mends a dominant class's gradient, which cancels, from the fact that a row's sum to 0."""
    dominant = probabilities > 0.75
    return select(dominant, 0 - reduce_sum(select(dominant, 0, grad), axis, True), grad)


def _through_softmax(grad: Tensor, probabilities: Tensor, axis: Axes) -> Tensor:
    centred = grad - reduce_sum(multiply_no_nan(grad, probabilities), axis, True)
    return _balanced(multiply_no_nan(centred, probabilities), probabilities, axis)


@SOFTMAX.set_gradient
def _softmax_gradient(step: Step, grad: Tensor) -> Gradients:
    return (_through_softmax(grad, step.outputs[0], step.attrs["axis"]),)


@LOG_SOFTMAX.set_gradient
def _log_softmax_gradient(step: Step, grad: Tensor) -> Gradients:
    axis, probabilities = step.attrs["axis"], exp(step.outputs[0])
    return (_balanced(grad - probabilities * reduce_sum(grad, axis, True), probabilities, axis),)


def softmax(logits: NumericLike, axis: IndexLike | None = None, name: str | None = None) -> Tensor:
    """Turns logits into probabilities: `exp(logits)`, scaled to sum to 1.

    Args:
        logits: Floating-point numbers.
        axis: The axis of the classes. The default is the last.

    >>> tf.nn.softmax([3.0, 3.0]).numpy().tolist()
    [0.5, 0.5]
    """
    attrs = {"axis": static_ints(-1 if axis is None else axis)}
    return dispatch(SOFTMAX, (as_tensor(logits),), attrs, name)


def log_softmax(
    logits: NumericLike, axis: IndexLike | None = None, name: str | None = None
) -> Tensor:
    """The logarithm of `softmax`."""
    attrs = {"axis": static_ints(-1 if axis is None else axis)}
    return dispatch(LOG_SOFTMAX, (as_tensor(logits),), attrs, name)


def _logsumexp(x: Array, axis: Axes | None, keepdims: bool) -> Any:
    rows, _ = _as_rows(x.astype(np.promote_types(x.dtype, np.float32), copy=False), axis)
    result = np.full(len(rows), -np.inf, x.dtype)
    if x.size:
        _, peak, log_total = _normalize(rows)
        result = np.where(np.isfinite(peak), peak + log_total, peak).astype(x.dtype, copy=False)
    gone = range(x.ndim) if axis is None else positive_axes(axis, x.ndim)
    result = result.reshape([1 if i in gone else dim for i, dim in enumerate(x.shape)])
    return result if keepdims else result.squeeze(axis)


def _logsumexp_gradient(step: Step, grad: Tensor) -> Gradients:
    (x,), axis = step.inputs, step.attrs["axis"]
    # Terms that are all -inf add up to nothing, whatever their relative size.
    is_void = spread(step, equal(step.outputs[0], -math.inf))
    x = select(is_void, 0, x)
    weights = reshape(softmax(reshape(x, (-1,))), shape_of(x)) if axis is None else softmax(x, axis)
    return (select(is_void, 0, spread(step, grad) * weights),)


reduce_logsumexp = reduction("LogSumExp", _logsumexp, FLOATS, _logsumexp_gradient)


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
    log_probabilities = _log_softmax_rows(logits)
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


@SPARSE_CROSS_ENTROPY.set_gradient
def _sparse_cross_entropy_gradient(
    step: Step, of_loss: Tensor | None, of_slope: Tensor | None
) -> Gradients:
    grad = None if of_loss is None else expand_dims(of_loss, -1) * step.outputs[1]
    if of_slope is not None:
        second_order = _through_softmax(of_slope, softmax(step.inputs[0]), (-1,))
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
