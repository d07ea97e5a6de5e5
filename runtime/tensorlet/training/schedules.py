# SPDX-License-Identifier: Apache-2.0
"""Learning rates that follow from the number of steps taken."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tensorlet.core import dtypes
from tensorlet.core.convert import as_tensor
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.ops.arithmetic import ceil, floor, maximum, minimum
from tensorlet.ops.basic import cast
from tensorlet.ops.gathering import gather
from tensorlet.ops.logic import select
from tensorlet.ops.reductions import count_nonzero
from tensorlet.ops.transcendental import cos


class LearningRateSchedule:
    """The base class of schedules. An optimizer calls it with the number of steps so far."""

    def __call__(self, step: NumericLike) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define `__call__(step)`")


@dataclass(eq=False)
class _Decay(LearningRateSchedule):
    initial_learning_rate: float
    decay_steps: float

    def __post_init__(self) -> None:
        if self.decay_steps <= 0:
            raise ValueError(f"decay_steps must be positive, not {self.decay_steps}")

    def _start(self, step: NumericLike) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the initial rate, the step and `decay_steps`, in one floating-point dtype."""
        rate = as_tensor(self.initial_learning_rate)
        dtype = rate.dtype if rate.dtype.is_floating else dtypes.float32
        return cast(rate, dtype), cast(step, dtype), cast(self.decay_steps, dtype)


@dataclass(eq=False)
class ExponentialDecay(_Decay):
    """Multiplies the rate by `decay_rate` every `decay_steps`: smoothly, or as a `staircase`.

    >>> schedule = tf.keras.optimizers.schedules.ExponentialDecay(1.0, 10, 0.5)
    >>> float(schedule(20))
    0.25
    """

    decay_rate: float
    staircase: bool = False
    name: str = "ExponentialDecay"

    def __call__(self, step: NumericLike) -> Tensor:
        rate, count, period = self._start(step)
        periods = floor(count / period) if self.staircase else count / period
        return rate * self.decay_rate**periods


@dataclass(eq=False)
class InverseTimeDecay(_Decay):
    """Divides the rate by `1 + decay_rate * step / decay_steps`."""

    decay_rate: float
    staircase: bool = False
    name: str = "InverseTimeDecay"

    def __call__(self, step: NumericLike) -> Tensor:
        rate, count, period = self._start(step)
        periods = floor(count / period) if self.staircase else count / period
        return rate / (1 + periods * self.decay_rate)


@dataclass(eq=False)
class PolynomialDecay(_Decay):
    """Reaches `end_learning_rate` after `decay_steps`, or with `cycle` after each multiple."""

    end_learning_rate: float = 0.0001
    power: float = 1.0
    cycle: bool = False
    name: str = "PolynomialDecay"

    def __call__(self, step: NumericLike) -> Tensor:
        rate, count, period = self._start(step)
        if self.cycle:
            period = period * maximum(ceil(count / period), 1)
        remaining = 1 - minimum(count, period) / period
        return (rate - self.end_learning_rate) * remaining**self.power + self.end_learning_rate


@dataclass(eq=False)
class CosineDecay(_Decay):
    """Falls along half a cosine to `alpha` times its peak, after a linear warm-up if asked."""

    alpha: float = 0.0
    name: str = "CosineDecay"
    warmup_target: float | None = None
    warmup_steps: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.warmup_steps and self.warmup_target is None:
            raise ValueError("warmup_steps needs a warmup_target, the rate to rise to")

    def __call__(self, step: NumericLike) -> Tensor:
        rate, count, period = self._start(step)
        peak = rate if self.warmup_target is None else cast(self.warmup_target, rate.dtype)
        angle = minimum(count - self.warmup_steps, period) / period * math.pi
        falling = peak * ((1 + cos(angle)) * (0.5 * (1 - self.alpha)) + self.alpha)
        rising = rate + (peak - rate) * count / max(self.warmup_steps, 1)
        return select(count < self.warmup_steps, rising, falling)


@dataclass(eq=False)
class PiecewiseConstantDecay(LearningRateSchedule):
    """Is `values[i]` up to and including step `boundaries[i]`, and the last value after them."""

    boundaries: Sequence[float]
    values: Sequence[float]
    name: str = "PiecewiseConstant"

    def __post_init__(self) -> None:
        if len(self.values) != len(self.boundaries) + 1:
            raise ValueError("There must be one more value than there are boundaries")

    def __call__(self, step: NumericLike) -> Tensor:
        passed = cast(step, dtypes.float64)[..., None] > self.boundaries
        return gather(self.values, count_nonzero(passed, -1))
