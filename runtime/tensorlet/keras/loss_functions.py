# SPDX-License-Identifier: Apache-2.0
"""Losses as functions, which give one value for each example by reducing its last axis."""

from __future__ import annotations

from tensorlet import nn
from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import as_dtype
from tensorlet.core.shapes import compatible
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, NumericLike
from tensorlet.keras.backend import epsilon, floatx
from tensorlet.ops.arithmetic import square
from tensorlet.ops.axes import squeeze, transpose
from tensorlet.ops.basic import cast, dims_of
from tensorlet.ops.logic import select
from tensorlet.ops.reductions import reduce_mean, reduce_sum
from tensorlet.ops.slicing import dim_of
from tensorlet.ops.statistics import clip_by_value
from tensorlet.ops.transcendental import log


def to_dtype(value: NumericLike, dtype: DTypeLike) -> Tensor:
    """Returns numbers of any kind as a tensor of this dtype."""
    wanted = as_dtype(dtype)
    return cast(as_tensor(value, wanted if wanted.is_floating else None), wanted)


def same_rank(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Makes shapes such as `[n]` and `[n, 1]` alike, which would broadcast to `[n, n]`."""
    rank, other_rank = first.ndim, second.ndim
    if rank is None or other_rank is None:
        return first, second
    if rank > other_rank:
        second, first = same_rank(second, first)
    elif other_rank == rank + 1 and second.shape[-1] == 1:
        return (first[:, None], second) if rank == 1 else (first, squeeze(second, -1))
    return first, second


def _floats(y_pred: NumericLike) -> Tensor:
    predictions = as_tensor(y_pred)
    return predictions if predictions.dtype.is_floating else cast(predictions, floatx())


def _pair(y_true: NumericLike, y_pred: NumericLike) -> tuple[Tensor, Tensor]:
    predictions = _floats(y_pred)
    return same_rank(to_dtype(y_true, predictions.dtype), predictions)


def _alike(y_true: NumericLike, y_pred: NumericLike) -> tuple[Tensor, Tensor]:
    targets, predictions = _pair(y_true, y_pred)
    if not compatible(targets._dims, predictions._dims):
        raise ValueError(f"y_true has shape {targets.shape}, but y_pred has {predictions.shape}")
    return targets, predictions


def _logits_behind(y_pred: Tensor, activation: str, from_logits: bool) -> Tensor | None:
    """Returns the logits of predictions: what Keras's activation was given, or else themselves."""
    kind, logits = getattr(y_pred, "_logits", (None, None))
    return logits if kind == activation else y_pred if from_logits else None


def _clipped(probabilities: Tensor) -> Tensor:
    return clip_by_value(probabilities, epsilon(), 1 - epsilon())


def mean_squared_error(y_true: NumericLike, y_pred: NumericLike) -> Tensor:
    """Returns the mean of `(y_true - y_pred) ** 2`."""
    targets, predictions = _pair(y_true, y_pred)
    return reduce_mean(square(targets - predictions), -1)


def mean_absolute_error(y_true: NumericLike, y_pred: NumericLike) -> Tensor:
    """Returns the mean of `abs(y_true - y_pred)`."""
    targets, predictions = _pair(y_true, y_pred)
    return reduce_mean(abs(targets - predictions), -1)


def huber(y_true: NumericLike, y_pred: NumericLike, delta: float = 1.0) -> Tensor:
    """Returns the mean of a loss that is quadratic up to an error of `delta`, and linear beyond."""
    targets, predictions = _pair(y_true, y_pred)
    error = abs(predictions - targets)
    return reduce_mean(select(error <= delta, square(error) * 0.5, (error - delta / 2) * delta), -1)


def kl_divergence(y_true: NumericLike, y_pred: NumericLike) -> Tensor:
    """Returns the sum of `y_true * log(y_true / y_pred)`."""
    p, q = (clip_by_value(each, epsilon(), 1) for each in _pair(y_true, y_pred))
    return reduce_sum(p * log(p / q), -1)


def binary_crossentropy(
    y_true: NumericLike,
    y_pred: NumericLike,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """Returns the mean cross-entropy of independent probabilities, or of their logits."""
    predictions = _floats(y_pred)
    logits = _logits_behind(predictions, "sigmoid", from_logits)
    targets, scores = _alike(y_true, predictions if logits is None else logits)
    targets = targets * (1 - label_smoothing) + label_smoothing / 2
    if logits is not None:
        return reduce_mean(nn.sigmoid_cross_entropy_with_logits(targets, scores), axis)
    scores = _clipped(scores)
    return -reduce_mean(targets * log(scores) + (1 - targets) * log(1 - scores), axis)


def categorical_crossentropy(
    y_true: NumericLike,
    y_pred: NumericLike,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """Returns the cross-entropy of a distribution over classes, or of its logits."""
    predictions = _floats(y_pred)
    logits = _logits_behind(predictions, "softmax" if axis == -1 else "", from_logits)
    targets, scores = _alike(y_true, predictions if logits is None else logits)
    if label_smoothing:
        classes = cast(dim_of(scores, axis), scores.dtype)
        targets = targets * (1 - label_smoothing) + label_smoothing / classes
    if logits is not None:
        return nn.softmax_cross_entropy_with_logits(targets, scores, axis)
    return -reduce_sum(targets * log(_clipped(scores / reduce_sum(scores, axis, True))), axis)


def class_indices(y_true: NumericLike, y_pred: Tensor, axis: int = -1) -> Tensor:
    """Returns labels as integers, without the axis of size 1 that they may have for the classes."""
    labels = cast(y_true, "int64")
    return squeeze(labels, axis) if labels.ndim and labels.ndim == y_pred.ndim else labels


def sparse_categorical_crossentropy(
    y_true: NumericLike,
    y_pred: NumericLike,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
) -> Tensor:
    """Returns `categorical_crossentropy` for labels that are class indices."""
    predictions = _floats(y_pred)
    logits = _logits_behind(predictions, "softmax" if axis == -1 else "", from_logits)
    logits = log(_clipped(predictions)) if logits is None else logits
    labels = class_indices(y_true, predictions, axis)
    if axis != -1:
        order = list(range(len(dims_of(logits, "A cross-entropy along another axis"))))
        order.append(order.pop(axis))
        logits = transpose(logits, order)
    if ignore_class is None:
        return nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    counts = labels != ignore_class
    return select(
        counts, nn.sparse_softmax_cross_entropy_with_logits(select(counts, labels, 0), logits), 0
    )
