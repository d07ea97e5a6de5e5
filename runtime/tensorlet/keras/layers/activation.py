# SPDX-License-Identifier: Apache-2.0
"""Activation functions as layers."""

from __future__ import annotations

from typing import Any

from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.graph.autograph.conversion import converted_callback
from tensorlet.keras import activations
from tensorlet.keras.activations import ActivationLike
from tensorlet.keras.layer import Layer


class Activation(Layer):
    """Applies a function, or the one in `tf.keras.activations` that has this name."""

    def __init__(self, activation: ActivationLike, **options: Any) -> None:
        super().__init__(**options)
        self.activation = activations.get(activation)

    def call(self, inputs: NumericLike) -> Tensor:
        return converted_callback(self.activation)(inputs)


class ReLU(Layer):
    """Applies `tf.keras.activations.relu`."""

    def __init__(
        self,
        max_value: float | None = None,
        negative_slope: float = 0.0,
        threshold: float = 0.0,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.max_value, self.negative_slope, self.threshold = max_value, negative_slope, threshold

    def call(self, inputs: NumericLike) -> Tensor:
        return activations.relu(inputs, self.negative_slope, self.max_value, self.threshold)


class LeakyReLU(Layer):
    """Scales what is not positive by `negative_slope`, for which `alpha` is another name."""

    def __init__(
        self, negative_slope: float = 0.3, *, alpha: float | None = None, **options: Any
    ) -> None:
        super().__init__(**options)
        self.negative_slope = negative_slope if alpha is None else alpha

    def call(self, inputs: NumericLike) -> Tensor:
        return activations.leaky_relu(inputs, self.negative_slope)


class Softmax(Layer):
    """Applies `tf.keras.activations.softmax`."""

    def __init__(self, axis: int = -1, **options: Any) -> None:
        super().__init__(**options)
        self.axis = axis

    def call(self, inputs: NumericLike) -> Tensor:
        return activations.softmax(inputs, self.axis)
