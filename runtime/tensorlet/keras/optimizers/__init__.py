# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.optimizers`: the public names of the optimizers and their schedules."""

from typing import TYPE_CHECKING

from tensorlet.core.left_out import missing_names
from tensorlet.keras.optimizers import schedules
from tensorlet.training.optimizer import Optimizer
from tensorlet.training.optimizers import SGD, Adam, AdamW, RMSprop

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop", "schedules"]

if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.optimizers")
