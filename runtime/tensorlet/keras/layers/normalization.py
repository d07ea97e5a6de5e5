# SPDX-License-Identifier: Apache-2.0
"""Layers that bring their input to a mean of 0 and a variance of 1."""

from __future__ import annotations

from typing import Any

from tensorlet import nn
from tensorlet.core.convert import static_ints
from tensorlet.core.shapes import merge_dim, positive_axes
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.keras.calling import by_mode
from tensorlet.keras.initializers import InitializerLike
from tensorlet.keras.layer import Layer
from tensorlet.keras.layers.core import as_floats, known_dim
from tensorlet.ops.basic import cast, dims_of, reshape
from tensorlet.ops.precision import widened


class _Normalization(Layer):
    """Standardizes by some moments, then scales by `gamma` and shifts by `beta`."""

    def __init__(
        self,
        axis: IndexLike,
        epsilon: float,
        center: bool,
        scale: bool,
        beta_initializer: InitializerLike,
        gamma_initializer: InitializerLike,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.axis, self.epsilon, self.center, self.scale = axis, epsilon, center, scale
        self.beta_initializer, self.gamma_initializer = beta_initializer, gamma_initializer

    def _axes(self, rank: int) -> list[int]:
        return sorted(positive_axes(static_ints(self.axis), rank))

    def _weight_shape(self, input_shape: Any) -> list[int]:
        return [known_dim(self, input_shape, axis) for axis in self._axes(len(input_shape))]

    def build(self, input_shape: Any) -> None:
        shape = self._weight_shape(input_shape)
        self.gamma = (
            self.add_weight(shape, self.gamma_initializer, name="gamma") if self.scale else None
        )
        self.beta = (
            self.add_weight(shape, self.beta_initializer, name="beta") if self.center else None
        )

    def _working(self, inputs: NumericLike) -> Tensor:
        """Returns the inputs in at least single precision, where their variance fits."""
        return widened(as_floats(self, inputs))

    def _aligned(self, weight: Any, x: Tensor) -> Any:
        """Returns a weight, if there is one, in a shape that broadcasts to that of `x`."""
        if weight is None:
            return None
        rank = len(dims_of(x, self.name))
        sizes = dict(zip(self._axes(rank), weight.shape))
        for axis, size in sizes.items():
            merge_dim(x.shape[axis], size, f"Axis {axis} of {self.name}'s input and of its weights")
        return reshape(cast(weight, x.dtype), [sizes.get(axis, 1) for axis in range(rank)])

    def _normalized(self, x: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        offset, scale = self._aligned(self.beta, x), self._aligned(self.gamma, x)
        return cast(
            nn.batch_normalization(x, mean, variance, offset, scale, self.epsilon), self.dtype
        )


class BatchNormalization(_Normalization):
    """Standardizes by the batch's moments in training, and otherwise by their moving averages.

    A layer whose `trainable` is off uses the averages in training too, and leaves them as they are.

    Args:
        axis: The axis of the features, each of which has its own moments.
        momentum: How much of the moving averages each batch keeps.
        epsilon: What is added to the variance.
        center: Whether to add a trained offset, `beta`.
        scale: Whether to multiply by a trained factor, `gamma`.
        beta_initializer: An initializer, or the name of one. So are the other three.
        **options: Those of `Layer`.

    >>> layer = tf.keras.layers.BatchNormalization(momentum=0.5, epsilon=0.0)
    >>> layer(tf.constant([[2.0], [6.0]]), training=True).numpy().tolist(), float(layer.moving_mean)
    ([[-1.0], [1.0]], 2.0)
    """

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        moving_mean_initializer: InitializerLike = "zeros",
        moving_variance_initializer: InitializerLike = "ones",
        **options: Any,
    ) -> None:
        super().__init__(
            axis, epsilon, center, scale, beta_initializer, gamma_initializer, **options
        )
        self.momentum = momentum
        self.moving_mean_initializer = moving_mean_initializer
        self.moving_variance_initializer = moving_variance_initializer

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        shape = self._weight_shape(input_shape)
        self.moving_mean = self.add_weight(
            shape, self.moving_mean_initializer, trainable=False, name="moving_mean"
        )
        self.moving_variance = self.add_weight(
            shape, self.moving_variance_initializer, trainable=False, name="moving_variance"
        )

    def call(self, inputs: NumericLike, training: Any = False) -> Tensor:
        x, averages = self._working(inputs), (self.moving_mean, self.moving_variance)
        rank = len(dims_of(x, self.name))

        def by_batch() -> Tensor:
            others = [axis for axis in range(rank) if axis not in self._axes(rank)]
            moments = nn.moments(x, others, keepdims=True)
            for average, moment in zip(averages, moments):
                change = reshape(moment, average.shape) - cast(average, x.dtype)
                average.assign_add(cast(change * (1 - self.momentum), average.dtype))
            return self._normalized(x, *moments)

        def by_averages() -> Tensor:
            return self._normalized(x, *(self._aligned(average, x) for average in averages))

        return by_mode(self.trainable and training, by_batch, by_averages)


class LayerNormalization(_Normalization):
    """Standardizes each example by its own moments, alike in training and afterwards.

    Args:
        axis: The axis or axes over which the moments are taken.
        epsilon: What is added to the variance.
        center: Whether to add a trained offset, `beta`.
        scale: Whether to multiply by a trained factor, `gamma`.
        beta_initializer: An initializer, or the name of one.
        gamma_initializer: The same for `gamma`.
        **options: Those of `Layer`.

    >>> tf.keras.layers.LayerNormalization(epsilon=0.0)(tf.constant([[2.0, 6.0]])).numpy().tolist()
    [[-1.0, 1.0]]
    """

    def __init__(
        self,
        axis: IndexLike = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        **options: Any,
    ) -> None:
        super().__init__(
            axis, epsilon, center, scale, beta_initializer, gamma_initializer, **options
        )

    def call(self, inputs: NumericLike) -> Tensor:
        x = self._working(inputs)
        return self._normalized(x, *nn.moments(x, self.axis, keepdims=True))
