# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.metrics`: running sums, means and accuracies."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tensorlet.core.convert import as_tensor
from tensorlet.core.left_out import missing_names
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, NumericLike
from tensorlet.graph.autograph.conversion import converted_callback
from tensorlet.keras.loss_functions import (
    binary_crossentropy,
    categorical_crossentropy,
    class_indices,
    mean_absolute_error,
    mean_squared_error,
    same_rank,
    sparse_categorical_crossentropy,
    to_dtype,
)
from tensorlet.keras.metric import Metric
from tensorlet.ops.arithmetic import divide_no_nan, square
from tensorlet.ops.basic import cast, dims_of, shape_of
from tensorlet.ops.broadcasting import broadcast_to
from tensorlet.ops.creation import ones_like
from tensorlet.ops.logic import equal
from tensorlet.ops.reductions import Reduction, reduce_mean, reduce_sum
from tensorlet.ops.sorting import argmax
from tensorlet.ops.transcendental import sqrt
from tensorlet.training.floatx import floatx

# fmt: off
__all__ = [
    "Accuracy", "BinaryAccuracy", "BinaryCrossentropy", "CategoricalAccuracy",
    "CategoricalCrossentropy", "Mean", "MeanAbsoluteError", "MeanMetricWrapper", "MeanSquaredError",
    "Metric", "RootMeanSquaredError", "SparseCategoricalAccuracy", "SparseCategoricalCrossentropy",
    "Sum", "binary_accuracy", "binary_crossentropy", "categorical_accuracy",
    "categorical_crossentropy", "mean_absolute_error", "mean_squared_error",
    "sparse_categorical_accuracy", "sparse_categorical_crossentropy",
]
# fmt: on


def _weighted(
    values: Tensor, sample_weight: NumericLike | None, reduce: Reduction
) -> tuple[Tensor, Tensor]:
    """Returns the sum over the examples, each reduced to one value, and that of their weights."""
    if sample_weight is None:
        weights = ones_like(values)
    else:
        values, weights = same_rank(values, to_dtype(sample_weight, values.dtype))
        missing = len(dims_of(values, "A metric")) - len(dims_of(weights, "A metric"))
        weights = broadcast_to(weights[(..., *[None] * missing)], shape_of(values))
    within = list(range(1, len(dims_of(values, "A metric"))))
    return reduce_sum(reduce(values * weights, within)), reduce_sum(reduce(weights, within))


class Sum(Metric):
    """The weighted sum of all the values that it is given."""

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(name, dtype)
        self.total = self.add_weight(name="total")

    def update_state(self, values: NumericLike, sample_weight: NumericLike | None = None) -> None:
        self.total.assign_add(_weighted(to_dtype(values, self.dtype), sample_weight, reduce_sum)[0])

    def result(self) -> Tensor:
        return self.total.read_value()


class Mean(Metric):
    """The weighted mean of the examples that it is given. It takes the arguments of `Metric`.

    >>> loss = tf.keras.metrics.Mean()
    >>> loss.update_state([1.0, 2.0])
    >>> loss.update_state(6.0)
    >>> float(loss.result())
    3.0
    """

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(name, dtype)
        self.total, self.count = self.add_weight(name="total"), self.add_weight(name="count")

    def update_state(self, values: NumericLike, sample_weight: NumericLike | None = None) -> None:
        total, count = _weighted(to_dtype(values, self.dtype), sample_weight, reduce_mean)
        self.total.assign_add(total)
        self.count.assign_add(count)

    def result(self) -> Tensor:
        return divide_no_nan(self.total, self.count)


class MeanMetricWrapper(Mean):
    """The mean of `fn(y_true, y_pred, **kwargs)`."""

    def __init__(
        self,
        fn: Callable[..., Tensor],
        name: str | None = None,
        dtype: DTypeLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name, dtype)
        self._fn, self._options = fn, kwargs

    def update_state(  # type: ignore[override]
        self, y_true: NumericLike, y_pred: NumericLike, sample_weight: NumericLike | None = None
    ) -> None:
        super().update_state(
            converted_callback(self._fn)(y_true, y_pred, **self._options), sample_weight
        )


def _matches(labels: Tensor, guesses: Tensor) -> Tensor:
    labels, guesses = same_rank(cast(labels, guesses.dtype), guesses)
    if not labels.shape.is_compatible_with(guesses.shape):
        raise ValueError(
            f"Labels of shape {labels.shape} do not fit predictions of {guesses.shape}"
        )
    return cast(equal(labels, guesses), floatx())


def _accuracy(y_true: NumericLike, y_pred: NumericLike) -> Tensor:
    return _matches(as_tensor(y_true), as_tensor(y_pred))


def binary_accuracy(y_true: NumericLike, y_pred: NumericLike, threshold: float = 0.5) -> Tensor:
    """Returns 1 where a label of 0 or 1 says whether the prediction exceeds `threshold`."""
    labels = as_tensor(y_true)
    return _matches(labels, cast(to_dtype(y_pred, "float64") > threshold, labels.dtype))


def categorical_accuracy(y_true: NumericLike, y_pred: NumericLike) -> Tensor:
    """Returns 1 where a one-hot label and the prediction peak at the same class."""
    return _matches(argmax(y_true, -1), argmax(y_pred, -1))


def sparse_categorical_accuracy(y_true: NumericLike, y_pred: NumericLike) -> Tensor:
    """Returns 1 where a label is the index of the likeliest class."""
    return _matches(class_indices(y_true, as_tensor(y_pred)), argmax(y_pred, -1))


def _squared_error(y_true: NumericLike, y_pred: NumericLike) -> Tensor:
    targets, predictions = same_rank(to_dtype(y_true, "float64"), to_dtype(y_pred, "float64"))
    return square(targets - predictions)


class Accuracy(MeanMetricWrapper):
    """How often a prediction equals its label."""

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(_accuracy, name, dtype)


class BinaryAccuracy(MeanMetricWrapper):
    """The mean of `binary_accuracy`."""

    def __init__(
        self, name: str | None = None, dtype: DTypeLike | None = None, threshold: float = 0.5
    ) -> None:
        super().__init__(binary_accuracy, name, dtype, threshold=threshold)


class CategoricalAccuracy(MeanMetricWrapper):
    """The mean of `categorical_accuracy`."""

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(categorical_accuracy, name, dtype)


class SparseCategoricalAccuracy(MeanMetricWrapper):
    """How often the likeliest class is the label. It takes the arguments of `Metric`.

    >>> accuracy = tf.keras.metrics.SparseCategoricalAccuracy()
    >>> float(accuracy([1, 1], [[0.1, 0.9], [0.8, 0.2]]))
    0.5
    """

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(sparse_categorical_accuracy, name, dtype)


class MeanAbsoluteError(MeanMetricWrapper):
    """The mean of `abs(y_true - y_pred)`."""

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(mean_absolute_error, name, dtype)


class MeanSquaredError(MeanMetricWrapper):
    """The mean of `(y_true - y_pred) ** 2`."""

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(mean_squared_error, name, dtype)


class RootMeanSquaredError(MeanMetricWrapper):
    """The root of the mean of `(y_true - y_pred) ** 2`."""

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__(_squared_error, name, dtype)

    def result(self) -> Tensor:
        return sqrt(super().result())


class BinaryCrossentropy(MeanMetricWrapper):
    """The mean of `binary_crossentropy`, which takes the options."""

    def __init__(
        self, name: str | None = None, dtype: DTypeLike | None = None, **options: Any
    ) -> None:
        super().__init__(binary_crossentropy, name, dtype, **options)


class CategoricalCrossentropy(MeanMetricWrapper):
    """The mean of `categorical_crossentropy`, which takes the options."""

    def __init__(
        self, name: str | None = None, dtype: DTypeLike | None = None, **options: Any
    ) -> None:
        super().__init__(categorical_crossentropy, name, dtype, **options)


class SparseCategoricalCrossentropy(MeanMetricWrapper):
    """The mean of `sparse_categorical_crossentropy`."""

    def __init__(
        self,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        from_logits: bool = False,
        axis: int = -1,
    ) -> None:
        super().__init__(
            sparse_categorical_crossentropy, name, dtype, from_logits=from_logits, axis=axis
        )


if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.metrics")
