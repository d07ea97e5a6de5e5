# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.losses`: functions that give a loss for each example, and classes that reduce them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import as_dtype
from tensorlet.core.left_out import missing_names
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, NumericLike
from tensorlet.graph.autograph.conversion import converted_callback
from tensorlet.keras.loss_functions import (
    binary_crossentropy,
    categorical_crossentropy,
    class_indices,
    huber,
    kl_divergence,
    mean_absolute_error,
    mean_squared_error,
    same_rank,
    sparse_categorical_crossentropy,
    to_dtype,
)
from tensorlet.ops.arithmetic import divide_no_nan
from tensorlet.ops.basic import cast
from tensorlet.ops.creation import ones_like
from tensorlet.ops.precision import widened
from tensorlet.ops.reductions import reduce_sum
from tensorlet.training.floatx import floatx
from tensorlet.training.module import snake_case

# fmt: off
__all__ = [
    "KLD", "MAE", "MSE", "BinaryCrossentropy", "CategoricalCrossentropy", "Huber", "KLDivergence",
    "Loss", "MeanAbsoluteError", "MeanSquaredError", "Reduction", "SparseCategoricalCrossentropy",
    "binary_crossentropy", "categorical_crossentropy", "huber", "kl_divergence", "mae",
    "mean_absolute_error", "mean_squared_error", "mse", "sparse_categorical_crossentropy",
]
# fmt: on

MAE = mae = mean_absolute_error
MSE = mse = mean_squared_error
KLD = kl_divergence


class Reduction:
    """How a `Loss` makes one number of many."""

    NONE = "none"
    SUM = "sum"
    SUM_OVER_BATCH_SIZE = AUTO = "sum_over_batch_size"


_REDUCTIONS = (None, "none", "sum", "sum_over_batch_size", "mean", "mean_with_sample_weight")


class Loss:
    """The base class of losses. A subclass defines `call(y_true, y_pred)`.

    Args:
        name: The default is the class's name in snake case.
        reduction: `"sum_over_batch_size"` or `"mean"` divides the weighted sum by the number of
            losses, and `"mean_with_sample_weight"` by the sum of the weights. `"sum"` does not
            divide, and `"none"` gives each example's loss.
        dtype: The dtype to compute in. The default is `floatx()`.
    """

    def __init__(
        self,
        name: str | None = None,
        reduction: str | None = Reduction.SUM_OVER_BATCH_SIZE,
        dtype: DTypeLike | None = None,
    ) -> None:
        if reduction not in _REDUCTIONS:
            raise ValueError(f"reduction must be one of {_REDUCTIONS}, not {reduction!r}")
        self.name = name or snake_case(type(self).__name__)
        self.reduction = reduction
        self.dtype = as_dtype(dtype or floatx()).name

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        """Returns the loss of each example."""
        raise NotImplementedError(f"{type(self).__name__} must define `call`")

    def __call__(
        self, y_true: NumericLike, y_pred: NumericLike, sample_weight: NumericLike | None = None
    ) -> Tensor:
        """Returns the losses, each times its example's `sample_weight`, reduced."""
        targets, predictions = self._targets(y_true), to_dtype(y_pred, self.dtype)
        losses = widened(to_dtype(converted_callback(self.call)(targets, predictions), self.dtype))
        weights = None
        if sample_weight is not None:
            losses, weights = same_rank(losses, to_dtype(sample_weight, losses.dtype))
            losses = losses * weights
        if self.reduction in (None, "none"):
            return cast(losses, self.dtype)
        total = reduce_sum(losses)
        if self.reduction != "sum":
            total = divide_no_nan(
                total, self._divisor(losses, weights, self._counted(targets, predictions))
            )
        return cast(total, self.dtype)

    def _divisor(self, losses: Tensor, weights: Tensor | None, counted: Tensor | None) -> Tensor:
        shares = ones_like(losses)
        if counted is not None:
            shares *= same_rank(shares, cast(counted, shares.dtype))[1]
        if weights is not None and self.reduction == "mean_with_sample_weight":
            shares *= weights
        return reduce_sum(shares)

    def _targets(self, y_true: NumericLike) -> Tensor:
        return to_dtype(y_true, self.dtype)

    def _counted(self, y_true: Tensor, y_pred: Tensor) -> Tensor | None:
        """Returns which examples count toward the mean, unless all do."""
        return None


class _Plain(Loss):
    def __init__(
        self,
        reduction: str | None = Reduction.SUM_OVER_BATCH_SIZE,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(name, reduction, dtype)


class MeanSquaredError(_Plain):
    """The mean of `(y_true - y_pred) ** 2`. It takes the arguments of `Loss`, by keyword.

    >>> float(tf.keras.losses.MeanSquaredError()([1.0, 2.0], [[1.0], [4.0]]))
    2.0
    """

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return mean_squared_error(y_true, y_pred)


class MeanAbsoluteError(_Plain):
    """The mean of `abs(y_true - y_pred)`."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return mean_absolute_error(y_true, y_pred)


class KLDivergence(_Plain):
    """The Kullback-Leibler divergence of `y_pred` from `y_true`."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return kl_divergence(y_true, y_pred)


class Huber(Loss):
    """A loss that is quadratic up to an error of `delta`, and linear beyond."""

    def __init__(
        self,
        delta: float = 1.0,
        reduction: str | None = Reduction.SUM_OVER_BATCH_SIZE,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        self.delta = delta

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return huber(y_true, y_pred, self.delta)


class _Crossentropy(Loss):
    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = Reduction.SUM_OVER_BATCH_SIZE,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        self.from_logits, self.label_smoothing, self.axis = from_logits, label_smoothing, axis


class BinaryCrossentropy(_Crossentropy):
    """The cross-entropy of independent probabilities, against labels from 0 to 1."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return binary_crossentropy(
            y_true, y_pred, self.from_logits, self.label_smoothing, self.axis
        )


class CategoricalCrossentropy(_Crossentropy):
    """The cross-entropy of a distribution over classes, against one-hot or soft labels."""

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return categorical_crossentropy(
            y_true, y_pred, self.from_logits, self.label_smoothing, self.axis
        )


class SparseCategoricalCrossentropy(Loss):
    """The cross-entropy of a distribution over classes, against labels that are class indices.

    Args:
        from_logits: Whether the predictions are logits, rather than probabilities.
        ignore_class: A label, such as that of padding, whose examples do not count.
        reduction: As for `Loss`, like `name` and `dtype`.
        axis: The axis of the classes.

    >>> loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    >>> round(float(loss([0], [[0.0, 0.0]])), 3)
    0.693
    """

    def __init__(
        self,
        from_logits: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = Reduction.SUM_OVER_BATCH_SIZE,
        axis: int = -1,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(name, reduction, dtype)
        self.from_logits, self.ignore_class, self.axis = from_logits, ignore_class, axis

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return sparse_categorical_crossentropy(
            y_true, y_pred, self.from_logits, self.ignore_class, self.axis
        )

    def _targets(self, y_true: NumericLike) -> Tensor:
        return as_tensor(y_true)  # A float might not hold a class index exactly.

    def _counted(self, y_true: Tensor, y_pred: Tensor) -> Tensor | None:
        return (
            None
            if self.ignore_class is None
            else class_indices(y_true, y_pred, self.axis) != self.ignore_class
        )


if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.losses")
