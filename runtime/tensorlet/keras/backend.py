# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.backend`."""

from typing import TYPE_CHECKING

from tensorlet.core.left_out import missing_names
from tensorlet.training.floatx import floatx, set_floatx

__all__ = ["epsilon", "floatx", "set_floatx"]


def epsilon() -> float:
    """Returns how far the losses keep a probability from 0 and 1."""
    return 1e-7


if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.backend")
