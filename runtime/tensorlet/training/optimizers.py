# SPDX-License-Identifier: Apache-2.0
"""The optimizers, with Keras's arguments and update rules."""

from __future__ import annotations

from typing import Any

from tensorlet.core import dtypes
from tensorlet.core.tensor import Tensor
from tensorlet.ops.arithmetic import maximum, square
from tensorlet.ops.axes import expand_dims
from tensorlet.ops.basic import cast
from tensorlet.ops.transcendental import rsqrt, sqrt
from tensorlet.ops.variable import Variable
from tensorlet.training.optimizer import LearningRate, Optimizer


class SGD(Optimizer):
    """Gradient descent, with momentum if asked.

    Args:
        learning_rate: A number, a schedule, or a function of no arguments.
        momentum: How much of the previous step each step repeats.
        nesterov: Whether to look one step of momentum ahead.
        **options: Those of `Optimizer`.

    >>> x = tf.Variable(1.0)
    >>> _ = tf.keras.optimizers.SGD(0.25).apply_gradients([(2.0, x)])
    >>> float(x)
    0.5
    """

    def __init__(
        self,
        learning_rate: LearningRate = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        **options: Any,
    ) -> None:
        if not 0 <= momentum <= 1:
            raise ValueError(f"momentum must be between 0 and 1, not {momentum}")
        super().__init__(learning_rate, **options)
        self.momentum, self.nesterov = momentum, nesterov
        self.slot_names = ("momentum",) if momentum else ()

    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        slices = getattr(gradient, "_slices", None)
        if slices is not None and not self.momentum:  # Only these rows change.
            variable.scatter_nd_sub(expand_dims(slices.rows, -1), slices.values * learning_rate)
            return
        descent = gradient * learning_rate
        if not self.momentum:
            variable.assign_sub(descent)
            return
        slot = self.get_slot(variable, "momentum")
        velocity = slot * self.momentum - descent
        slot.assign(velocity)
        variable.assign_add(velocity * self.momentum - descent if self.nesterov else velocity)


class Adam(Optimizer):
    """Scales each step by running estimates of the gradient's first two moments.

    Args:
        learning_rate: A number, a schedule, or a function of no arguments.
        beta_1: How much of the running mean of gradients each step keeps.
        beta_2: The same for the mean of their squares.
        epsilon: Keeps the divisor from being 0.
        amsgrad: Whether to divide by the largest second moment so far.
        **options: Those of `Optimizer`.

    >>> x, optimizer = tf.Variable(0.0), tf.keras.optimizers.Adam(0.3)
    >>> for _ in range(100):
    ...     optimizer.minimize(lambda: (x - 3) ** 2, [x])
    >>> round(float(x), 1)
    3.0
    """

    def __init__(
        self,
        learning_rate: LearningRate = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.beta_1, self.beta_2, self.epsilon, self.amsgrad = beta_1, beta_2, epsilon, amsgrad
        self.slot_names = ("momentum", "velocity", "velocity_hat")[: 3 if amsgrad else 2]

    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        count = cast(self.iterations + 1, dtypes.float64)
        correction = sqrt(1 - self.beta_2**count) / (1 - self.beta_1**count)
        first = _moving_average(self, variable, "momentum", gradient, self.beta_1)
        second = _moving_average(self, variable, "velocity", square(gradient), self.beta_2)
        if self.amsgrad:
            largest = self.get_slot(variable, "velocity_hat")
            second = maximum(largest, second)
            largest.assign(second)
        step_size = learning_rate * cast(correction, variable.dtype)
        variable.assign_sub(first * step_size / (sqrt(second) + self.epsilon))


class AdamW(Adam):
    """Adam, whose steps also shrink each variable by the share `learning_rate * weight_decay`."""

    def __init__(
        self,
        learning_rate: LearningRate = 0.001,
        weight_decay: float = 0.004,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            learning_rate, beta_1, beta_2, epsilon, amsgrad, weight_decay=weight_decay, **options
        )


class RMSprop(Optimizer):
    """Divides each gradient by the root of a running mean of its squares.

    Args:
        learning_rate: A number, a schedule, or a function of no arguments.
        rho: How much of the running mean each step keeps.
        momentum: How much of the previous step each step repeats.
        epsilon: Keeps the divisor from being 0.
        centered: Whether to divide by the gradient's standard deviation instead.
        **options: Those of `Optimizer`.
    """

    def __init__(
        self,
        learning_rate: LearningRate = 0.001,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        centered: bool = False,
        **options: Any,
    ) -> None:
        if not (0 <= rho <= 1 and 0 <= momentum <= 1):
            raise ValueError(f"rho and momentum must be between 0 and 1, not {rho} and {momentum}")
        super().__init__(learning_rate, **options)
        self.rho, self.momentum, self.epsilon, self.centered = rho, momentum, epsilon, centered
        wanted = {"velocity": True, "momentum": momentum, "average_gradient": centered}
        self.slot_names = tuple(name for name, is_wanted in wanted.items() if is_wanted)

    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        spread = _moving_average(self, variable, "velocity", square(gradient), self.rho)
        if self.centered:
            spread -= square(
                _moving_average(self, variable, "average_gradient", gradient, self.rho)
            )
        descent = gradient * learning_rate * rsqrt(spread + self.epsilon)
        if self.momentum:
            slot = self.get_slot(variable, "momentum")
            descent += slot * self.momentum
            slot.assign(descent)
        variable.assign_sub(descent)


def _moving_average(
    optimizer: Optimizer, variable: Variable, name: str, sample: Tensor, decay: float
) -> Tensor:
    slot = optimizer.get_slot(variable, name)
    return slot.assign_add((sample - slot) * (1 - decay)).read_value()
