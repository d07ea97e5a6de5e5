# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.layers`: the layers that hand-written training loops lean on."""

from typing import TYPE_CHECKING

from tensorlet.core.left_out import missing_names
from tensorlet.keras.layer import Layer
from tensorlet.keras.layers.activation import Activation, LeakyReLU, ReLU, Softmax
from tensorlet.keras.layers.core import Dense, Dropout, Embedding, Flatten, Lambda, Reshape
from tensorlet.keras.layers.normalization import BatchNormalization, LayerNormalization
from tensorlet.keras.layers.spatial import (
    AveragePooling1D,
    AveragePooling2D,
    Conv1D,
    Conv2D,
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
    MaxPooling1D,
    MaxPooling2D,
)
from tensorlet.keras.models import Input, InputLayer

# fmt: off
__all__ = [
    "Activation", "AveragePooling1D", "AveragePooling2D", "AvgPool1D", "AvgPool2D",
    "BatchNormalization", "Conv1D", "Conv2D", "Dense", "Dropout", "Embedding", "Flatten",
    "GlobalAveragePooling1D", "GlobalAveragePooling2D", "GlobalAvgPool1D", "GlobalAvgPool2D",
    "GlobalMaxPool1D", "GlobalMaxPool2D", "GlobalMaxPooling1D", "GlobalMaxPooling2D", "Input",
    "InputLayer", "Lambda", "Layer", "LayerNormalization", "LeakyReLU", "MaxPool1D", "MaxPool2D",
    "MaxPooling1D", "MaxPooling2D", "ReLU", "Reshape", "Softmax",
]
# fmt: on

MaxPool1D, MaxPool2D = MaxPooling1D, MaxPooling2D
AvgPool1D, AvgPool2D = AveragePooling1D, AveragePooling2D
GlobalMaxPool1D, GlobalMaxPool2D = GlobalMaxPooling1D, GlobalMaxPooling2D
GlobalAvgPool1D, GlobalAvgPool2D = GlobalAveragePooling1D, GlobalAveragePooling2D

if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.layers")
