# SPDX-License-Identifier: Apache-2.0
"""Convolution and pooling, over sequences (1D) and images (2D)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Union

from tensorlet import nn
from tensorlet.core.convert import static_ints
from tensorlet.core.left_out import left_out
from tensorlet.core.shapes import TensorShape, merge_dim, with_rank
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.graph.autograph.conversion import converted_callback
from tensorlet.keras import activations
from tensorlet.keras.activations import ActivationLike
from tensorlet.keras.initializers import InitializerLike
from tensorlet.keras.layer import Layer
from tensorlet.keras.layers.core import as_floats, known_dim
from tensorlet.ops.reductions import reduce_max, reduce_mean

Sizes = Union[int, Sequence[int]]
"""One size for every spatial axis, or one for each."""


class _Spatial(Layer):
    """A layer whose input has a batch axis, `rank` spatial axes and a channel axis."""

    rank: ClassVar[int]

    def __init__(self, data_format: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.data_format = data_format or "channels_last"
        if self.data_format not in ("channels_last", "channels_first"):
            raise ValueError(
                f"data_format must be channels_last or channels_first, not {data_format!r}"
            )
        self._channel_axis = 1 if self.data_format == "channels_first" else -1
        spatial = "HW"[-self.rank :]
        self._layout = f"NC{spatial}" if self._channel_axis == 1 else f"N{spatial}C"

    def _sizes(self, value: Sizes, what: str) -> tuple[int, ...]:
        sizes = static_ints(value)
        if len(sizes) not in (1, self.rank) or min(sizes) < 1:
            raise ValueError(f"{what} must be one positive integer or {self.rank}, not {value!r}")
        return sizes * (self.rank // len(sizes))

    def _padding(self, padding: str) -> str:
        if padding.lower() not in ("valid", "same"):
            raise ValueError(
                left_out(f"padding={padding!r}", "use 'valid' or 'same', after tf.pad if need be")
            )
        return padding.lower()

    def _checked(self, inputs: NumericLike) -> Tensor:
        x = as_floats(self, inputs)
        with_rank(x._dims, self.rank + 2, f"The input of {self.name}")
        return x


class _Convolution(_Spatial):
    def __init__(
        self,
        filters: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Sizes = 1,
        groups: int = 1,
        activation: ActivationLike = None,
        use_bias: bool = True,
        kernel_initializer: InitializerLike = "glorot_uniform",
        bias_initializer: InitializerLike = "zeros",
        **options: Any,
    ) -> None:
        super().__init__(data_format, **options)
        self.filters, self.groups, self.use_bias = filters, groups, use_bias
        self.kernel_size = self._sizes(kernel_size, "kernel_size")
        self.strides = self._sizes(strides, "strides")
        self.dilation_rate = self._sizes(dilation_rate, "dilation_rate")
        self.padding = self._padding(padding)
        self.activation = activations.get(activation)
        self.kernel_initializer, self.bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        with_rank(TensorShape(input_shape)._dims, self.rank + 2, f"The input of {self.name}")
        channels = known_dim(self, input_shape, self._channel_axis)
        if channels % self.groups or self.filters % self.groups:
            raise ValueError(
                f"{self.groups} groups cannot share {channels} channels and {self.filters} filters"
            )
        shape = (*self.kernel_size, channels // self.groups, self.filters)
        self.kernel = self.add_weight(shape, self.kernel_initializer, name="kernel")
        self.bias = (
            self.add_weight([self.filters], self.bias_initializer, name="bias")
            if self.use_bias
            else None
        )

    def call(self, inputs: NumericLike) -> Tensor:
        x = self._checked(inputs)
        channels = self.kernel.shape[-2] * self.groups
        merge_dim(
            x.shape[self._channel_axis], channels, f"The channels of {self.name}'s input and kernel"
        )
        convolve = nn.conv1d if self.rank == 1 else nn.conv2d
        y = convolve(
            x, self.kernel, self.strides, self.padding.upper(), self._layout, self.dilation_rate
        )
        return converted_callback(self.activation)(
            y if self.bias is None else nn.bias_add(y, self.bias, self._layout)
        )


class Conv2D(_Convolution):
    """Correlates images with trained filters.

    Args:
        filters: The number of channels of the result.
        kernel_size: The height and width of a filter, or one number for both.
        strides: How far the filter moves in a step.
        padding: `"valid"` for none, or `"same"` to keep the size where the strides are 1.
        data_format: `"channels_last"`, the default, or `"channels_first"`.
        dilation_rate: The distance between the elements that a filter sees.
        groups: Into how many groups the channels are split, each with its own filters.
        activation: A function, or the name of one in `tf.keras.activations`.
        use_bias: Whether to add a bias.
        kernel_initializer: An initializer, or the name of one in `tf.keras.initializers`.
        bias_initializer: The same for the bias.
        **options: Those of `Layer`.

    >>> tf.keras.layers.Conv2D(8, 3, activation="relu")(tf.zeros([1, 28, 28, 3])).shape
    TensorShape([1, 26, 26, 8])
    """

    rank = 2


class Conv1D(_Convolution):
    """Does for sequences what `Conv2D` does for images."""

    rank = 1


class _Pooling(_Spatial):
    _pool: ClassVar[Callable[..., Tensor]]

    def __init__(
        self,
        pool_size: Sizes = 2,
        strides: Sizes | None = None,
        padding: str = "valid",
        data_format: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data_format, **options)
        self.pool_size = self._sizes(pool_size, "pool_size")
        self.strides = self.pool_size if strides is None else self._sizes(strides, "strides")
        self.padding = self._padding(padding)

    def call(self, inputs: NumericLike) -> Tensor:
        return type(self)._pool(
            self._checked(inputs), self.pool_size, self.strides, self.padding.upper(), self._layout
        )


class _GlobalPooling(_Spatial):
    _reduce: ClassVar[Callable[..., Tensor]]

    def __init__(
        self, data_format: str | None = None, keepdims: bool = False, **options: Any
    ) -> None:
        super().__init__(data_format, **options)
        self.keepdims = keepdims

    def call(self, inputs: NumericLike) -> Tensor:
        first = 2 if self._channel_axis == 1 else 1
        axes = list(range(first, first + self.rank))
        return type(self)._reduce(self._checked(inputs), axes, self.keepdims)


class MaxPooling2D(_Pooling):
    """Takes the maximum of each window of an image.

    Args:
        pool_size: The height and width of a window, or one number for both.
        strides: How far the window moves in a step. The default is its size.
        padding: `"valid"` or `"same"`. Padding never counts toward the result.
        data_format: `"channels_last"`, the default, or `"channels_first"`.
        **options: Those of `Layer`.

    >>> tf.keras.layers.MaxPooling2D()(tf.zeros([1, 28, 28, 3])).shape
    TensorShape([1, 14, 14, 3])
    """

    rank, _pool = 2, nn.max_pool


class MaxPooling1D(_Pooling):
    """Takes the maximum of each window of a sequence."""

    rank, _pool = 1, nn.max_pool


class AveragePooling2D(_Pooling):
    """Takes the mean of each window of an image."""

    rank, _pool = 2, nn.avg_pool


class AveragePooling1D(_Pooling):
    """Takes the mean of each window of a sequence."""

    rank, _pool = 1, nn.avg_pool


class GlobalMaxPooling2D(_GlobalPooling):
    """Takes the maximum of each channel over a whole image."""

    rank, _reduce = 2, reduce_max


class GlobalMaxPooling1D(_GlobalPooling):
    """Takes the maximum of each channel over a whole sequence."""

    rank, _reduce = 1, reduce_max


class GlobalAveragePooling2D(_GlobalPooling):
    """Takes the mean of each channel over a whole image."""

    rank, _reduce = 2, reduce_mean


class GlobalAveragePooling1D(_GlobalPooling):
    """Takes the mean of each channel over a whole sequence."""

    rank, _reduce = 1, reduce_mean
