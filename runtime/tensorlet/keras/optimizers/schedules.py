# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.optimizers.schedules`."""

from typing import TYPE_CHECKING

from tensorlet.core.left_out import missing_names
from tensorlet.training.schedules import (
    CosineDecay,
    ExponentialDecay,
    InverseTimeDecay,
    LearningRateSchedule,
    PiecewiseConstantDecay,
    PolynomialDecay,
)

# fmt: off
__all__ = [
    "CosineDecay", "ExponentialDecay", "InverseTimeDecay", "LearningRateSchedule",
    "PiecewiseConstantDecay", "PolynomialDecay",
]
# fmt: on

if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.optimizers.schedules")
