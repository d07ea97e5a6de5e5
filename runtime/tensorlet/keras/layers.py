# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.layers`."""

from __future__ import annotations

import math
from typing import Any

from tensorlet import nn
from tensorlet.core.shapes import positive_axis
from tensorlet.core.tensor import Tensor
from tensorlet.keras.models import Layer, by_name
from tensorlet.ops.basic import dims_of, reshape
from tensorlet.ops.products import matmul

__all__ = ["BatchNormalization", "Dense", "Dropout", "Flatten", "Layer"]

_NAMED = ("elu", "gelu", "relu", "selu", "sigmoid", "silu", "softmax", "softplus", "tanh")
_ACTIVATIONS: dict[Any, Any] = {
    **{name: getattr(nn, name) for name in _NAMED},
    **dict.fromkeys((None, "linear"), lambda x: x),
}


class Dense(Layer):
    """`activation(inputs @ kernel + bias)`."""

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.units, self.use_bias = units, use_bias
        self.activation = by_name(activation, _ACTIVATIONS, "activation")
        self.kernel_initializer, self.bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        shape = (input_shape[-1], self.units)
        self.kernel = self.add_weight(shape, self.kernel_initializer, name="kernel")
        if self.use_bias:
            self.bias = self.add_weight([self.units], self.bias_initializer, name="bias")
        self.built = True

    def call(self, inputs: Tensor) -> Any:
        outputs = matmul(inputs, self.kernel)
        return self.activation(outputs + self.bias if self.use_bias else outputs)


class BatchNormalization(Layer):
    """Standardizes by the batch's moments in training, and otherwise by their moving averages."""

    def __init__(
        self, axis: int = -1, momentum: float = 0.99, epsilon: float = 1e-3, **options: Any
    ) -> None:
        super().__init__(**options)
        self.axis, self.momentum, self.epsilon = axis, momentum, epsilon

    def build(self, input_shape: Any) -> None:
        shape = [input_shape[self.axis]]
        self.gamma = self.add_weight(shape, "ones", name="gamma")
        self.beta = self.add_weight(shape, "zeros", name="beta")
        self.moving_mean = self.add_weight(shape, "zeros", None, False, "moving_mean")
        self.moving_variance = self.add_weight(shape, "ones", None, False, "moving_variance")
        self.built = True

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        rank = len(dims_of(inputs, "BatchNormalization"))
        axis = positive_axis(self.axis, rank)
        moments: Any = (self.moving_mean, self.moving_variance)
        if training and self.trainable:
            averages, moments = moments, nn.moments(inputs, [i for i in range(rank) if i != axis])
            for average, moment in zip(averages, moments):
                average.assign_add((moment - average) * (1 - self.momentum))
        aligned = [-1] + [1] * (rank - axis - 1)
        mean, variance, offset, scale = (
            reshape(each, aligned) for each in (*moments, self.beta, self.gamma)
        )
        return nn.batch_normalization(inputs, mean, variance, offset, scale, self.epsilon)


class Dropout(Layer):
    """`nn.dropout` in training, and otherwise nothing."""

    def __init__(self, rate: float, seed: int | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.rate, self.seed = rate, seed

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        return nn.dropout(inputs, self.rate, seed=self.seed) if training else inputs


class Flatten(Layer):
    """Makes each example a vector."""

    def call(self, inputs: Tensor) -> Tensor:
        batch, *rest = dims_of(inputs, "Flatten")
        return reshape(inputs, [batch, math.prod(rest)])
