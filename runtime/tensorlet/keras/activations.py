# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.activations`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable, Union

from tensorlet import nn
from tensorlet.core.convert import as_tensor
from tensorlet.core.left_out import missing_names
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.keras.naming import by_name
from tensorlet.nn import gelu, relu6, selu, silu, softplus, softsign, swish, tanh
from tensorlet.ops.arithmetic import minimum
from tensorlet.ops.logic import select
from tensorlet.ops.transcendental import exp as exponential

# fmt: off
__all__ = [
    "elu", "exponential", "gelu", "get", "leaky_relu", "linear", "log_softmax", "relu", "relu6",
    "selu", "sigmoid", "silu", "softmax", "softplus", "softsign", "swish", "tanh",
]
# fmt: on

ActivationLike = Union[str, Callable[..., Tensor], None]


def get(identifier: ActivationLike) -> Callable[..., Tensor]:
    """Returns the activation that a name stands for. `None` is `linear`."""
    known = {name: globals()[name] for name in __all__ if name != "get"}
    function: Callable[..., Tensor] = by_name(identifier or linear, known, "activation")
    return function


def linear(x: NumericLike) -> Tensor:
    """Returns `x` as it is."""
    return as_tensor(x)


def relu(
    x: NumericLike,
    negative_slope: float = 0.0,
    max_value: float | None = None,
    threshold: float = 0.0,
) -> Tensor:
    """Returns `x` between `threshold` and `max_value`, and a line of `negative_slope` below."""
    x = as_tensor(x)
    if negative_slope or threshold:
        y = select(x > threshold, x, (x - threshold) * negative_slope if negative_slope else 0)
    else:
        y = nn.relu(x)
    return y if max_value is None else minimum(y, max_value)


def leaky_relu(x: NumericLike, negative_slope: float = 0.2) -> Tensor:
    """Returns `x`, scaled by `negative_slope` where it is not positive."""
    return nn.leaky_relu(x, negative_slope)


def elu(x: NumericLike, alpha: float = 1.0) -> Tensor:
    """Returns `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""
    x = as_tensor(x)
    return nn.elu(x) if alpha == 1 else select(x > 0, x, nn.elu(x) * alpha)


# These two keep their input beside their result. A cross-entropy then starts from the logits, and
# still has a gradient where a probability has rounded to 0 or 1.


def sigmoid(x: NumericLike) -> Tensor:
    """Returns `1 / (1 + exp(-x))`."""
    logits = as_tensor(x)
    result = nn.sigmoid(logits)
    result._logits = "sigmoid", logits
    return result


def softmax(x: NumericLike, axis: int = -1) -> Tensor:
    """Returns `exp(x)`, scaled to sum to 1 along an axis."""
    logits = as_tensor(x)
    result = nn.softmax(logits, axis)
    if axis == -1:
        result._logits = "softmax", logits
    return result


def log_softmax(x: NumericLike, axis: int = -1) -> Tensor:
    """Returns the logarithm of `softmax`."""
    return nn.log_softmax(x, axis)


if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.activations")
