# SPDX-License-Identifier: Apache-2.0
"""The layers that most models have."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from tensorlet import nn
from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import as_dtype
from tensorlet.core.left_out import left_out
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.graph.autograph.conversion import converted_callback
from tensorlet.keras import activations
from tensorlet.keras.activations import ActivationLike
from tensorlet.keras.calling import Parameters, by_mode
from tensorlet.keras.initializers import InitializerLike
from tensorlet.keras.layer import Layer
from tensorlet.ops.basic import cast, dims_of, reshape
from tensorlet.ops.gathering import gather
from tensorlet.ops.products import matmul


class Dense(Layer):
    """Computes `activation(inputs @ kernel + bias)` along the last axis.

    Args:
        units: The size of the result's last axis.
        activation: A function, or the name of one in `tf.keras.activations`.
        use_bias: Whether to add a bias.
        kernel_initializer: An initializer, or the name of one in `tf.keras.initializers`.
        bias_initializer: The same for the bias.
        **options: Those of `Layer`.

    >>> layer = tf.keras.layers.Dense(2, "relu", kernel_initializer="ones", name="fc-1")
    >>> layer(tf.constant([[1, 2, 3]])).numpy().tolist()
    [[6.0, 6.0]]
    """

    def __init__(
        self,
        units: int,
        activation: ActivationLike = None,
        use_bias: bool = True,
        kernel_initializer: InitializerLike = "glorot_uniform",
        bias_initializer: InitializerLike = "zeros",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.units, self.use_bias = units, use_bias
        self.activation = activations.get(activation)
        self.kernel_initializer, self.bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        shape = (known_dim(self, input_shape, -1), self.units)
        self.kernel = self.add_weight(shape, self.kernel_initializer, name="kernel")
        self.bias = (
            self.add_weight([self.units], self.bias_initializer, name="bias")
            if self.use_bias
            else None
        )

    def call(self, inputs: NumericLike) -> Tensor:
        outputs = matmul(as_floats(self, inputs), self.kernel)
        return converted_callback(self.activation)(
            outputs if self.bias is None else outputs + self.bias
        )


def as_floats(layer: Layer, inputs: NumericLike) -> Tensor:
    """Returns inputs of any kind of number, such as an image's bytes, in the layer's dtype."""
    return cast(as_tensor(inputs, as_dtype(layer.dtype)), layer.dtype)


def known_dim(layer: Layer, input_shape: Any, axis: int) -> int:
    """Returns a dimension of the input that a weight's shape depends on."""
    size = TensorShape(input_shape)[axis] if input_shape else None
    if size is None:
        raise ValueError(
            f"{layer.name} needs to know axis {axis} of its input, whose shape is {input_shape}"
        )
    return size


class Embedding(Layer):
    """Replaces each integer by a row of a trained table.

    Args:
        input_dim: The number of rows, which is one more than the largest integer.
        output_dim: The length of a row.
        embeddings_initializer: An initializer, or the name of one.
        mask_zero: Masks are left out, so it must be false.
        weights: The table to start from, alone or in a list.
        input_length: Not needed, since sequences may have any length.
        **options: Those of `Layer`.

    >>> tf.keras.layers.Embedding(10, 4)(tf.constant([[1, 9, 1]])).shape
    TensorShape([1, 3, 4])
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: InitializerLike = "uniform",
        *,
        mask_zero: bool = False,
        weights: Any = None,
        input_length: int | None = None,
        **options: Any,
    ) -> None:
        if mask_zero:
            raise NotImplementedError(left_out("masks", "weigh the loss by `inputs != 0` yourself"))
        super().__init__(**{"autocast": False, **options})
        self.input_dim, self.output_dim = input_dim, output_dim
        self.embeddings_initializer = embeddings_initializer
        if weights is not None:
            self.build(None)
            self.set_weights(weights if isinstance(weights, list) else [weights])

    def build(self, input_shape: Any = None) -> None:
        shape = (self.input_dim, self.output_dim)
        self.embeddings = self.add_weight(shape, self.embeddings_initializer, name="embeddings")

    def call(self, inputs: IndexLike) -> Tensor:
        ids = as_tensor(inputs)
        return gather(self.embeddings, ids if ids.dtype.is_integer else cast(ids, "int32"))


class Dropout(Layer):
    """In training, zeroes each element with probability `rate` and scales the others up.

    Args:
        rate: The share of elements to drop.
        noise_shape: The shape of the mask, which is broadcast to that of the input.
        seed: The seed of the masks.
        **options: Those of `Layer`.

    >>> layer, x = tf.keras.layers.Dropout(0.5), tf.ones([100])
    >>> set(layer(x).numpy().tolist()), sorted(set(layer(x, training=True).numpy().tolist()))
    ({1.0}, [0.0, 2.0])
    """

    def __init__(
        self,
        rate: float,
        noise_shape: Sequence[int | None] | None = None,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: NumericLike, training: Any = False) -> Tensor:
        x = as_tensor(inputs)
        return by_mode(
            training, lambda: nn.dropout(x, self.rate, self.noise_shape, self.seed), lambda: x
        )


class Flatten(Layer):
    """Makes each example a vector."""

    def call(self, inputs: Tensor) -> Tensor:
        x = as_tensor(inputs)
        batch, *rest = dims_of(x, "Flatten")
        return reshape(x, [batch, math.prod(rest)])


class Reshape(Layer):
    """Gives each example `target_shape`, in which one dimension may be -1."""

    def __init__(self, target_shape: Sequence[int], **options: Any) -> None:
        super().__init__(**options)
        self.target_shape = tuple(target_shape)

    def call(self, inputs: Tensor) -> Tensor:
        x = as_tensor(inputs)
        batch, *rest = dims_of(x, "Reshape")
        free = math.prod(rest) // abs(math.prod(self.target_shape))
        return reshape(x, [batch, *(free if dim == -1 else dim for dim in self.target_shape)])


class Lambda(Layer):
    """Applies `function(inputs, **arguments)`, with `training` too if it has that parameter."""

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        *,
        arguments: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.function, self.arguments = function, arguments or {}
        self._takes_training = Parameters.of(function).names_training

    def call(self, inputs: Any, training: Any = False) -> Any:
        mode = {"training": training} if self._takes_training else {}
        return converted_callback(self.function)(inputs, **self.arguments, **mode)
