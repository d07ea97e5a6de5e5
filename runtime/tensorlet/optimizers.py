# SPDX-License-Identifier: Apache-2.0
"""`tf.optimizers`, which is another name for `tf.keras.optimizers`."""

from typing import TYPE_CHECKING

from tensorlet.core.left_out import missing_names
from tensorlet.keras.optimizers import SGD, Adam, AdamW, Optimizer, RMSprop, schedules

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop", "schedules"]

if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.optimizers")
