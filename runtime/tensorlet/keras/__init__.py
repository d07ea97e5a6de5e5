# SPDX-License-Identifier: Apache-2.0
"""`tf.keras`: the few layers that small hand-written training loops lean on."""

from tensorlet import optimizers
from tensorlet.keras import layers
from tensorlet.keras.models import Layer, Model, Sequential

__all__ = ["Layer", "Model", "Sequential", "layers", "optimizers"]
