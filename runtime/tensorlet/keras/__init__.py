# SPDX-License-Identifier: Apache-2.0
"""`tf.keras`: layers, losses and metrics for training loops that you write yourself."""

import importlib
from typing import TYPE_CHECKING

from tensorlet.core.left_out import CHECKPOINT, OWN_LOOP, missing_names
from tensorlet.keras import (
    activations,
    backend,
    initializers,
    layers,
    losses,
    metrics,
    models,
    optimizers,
    utils,
)
from tensorlet.keras.layer import Layer
from tensorlet.keras.models import Input, Model, Sequential

# fmt: off
__all__ = [
    "Input", "Layer", "Model", "Sequential", "activations", "backend", "initializers", "layers",
    "losses", "metrics", "models", "optimizers", "utils",
]
# fmt: on

if not TYPE_CHECKING:
    _missing = missing_names(
        "tf.keras",
        callbacks=OWN_LOOP,
        datasets="load the arrays yourself",
        regularizers="add the penalty to the loss yourself",
        saving=CHECKPOINT,
    )

    def __getattr__(name: str) -> str:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("wheelgate")
        return _missing(name)
