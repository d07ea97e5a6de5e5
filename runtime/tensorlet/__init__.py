# SPDX-License-Identifier: Apache-2.0
"""TensorFlow 2's programming model on numpy alone: `import tensorlet as tf`."""

from __future__ import annotations

# ruff: noqa: F401
import importlib
from typing import Any

from tensorlet import errors, nest
from tensorlet.autodiff.tape import GradientTape
from tensorlet.core.context import executing_eagerly, init_scope, name_scope
from tensorlet.core.dtypes import DType, float32, float64, int32, int64, string
from tensorlet.core.dtypes import bool_ as bool
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import Tensor
from tensorlet.ops import operators
from tensorlet.ops.basic import cast, convert_to_tensor, identity, reshape, shape
from tensorlet.ops.creation import constant, ones, ones_like, zeros, zeros_like
from tensorlet.ops.variable import Variable

operators.install()

# What loads on first use, so that `import tensorlet` costs little more than `import numpy`.
_LAZY_MODULES = ("autograph", "compat", "config", "experimental", "graph", "io", "train")
_LAZY_NAMES = {
    "devices": ("DeviceSpec", "device"),
    "graph": [
        "Assert",
        "Graph",
        "Operation",
        "TensorArray",
        "TensorSpec",
        "cond",
        "control_dependencies",
        "function",
        "gradients",
        "inside_function",
        "map_fn",
        "numpy_function",
        "print",
        "py_function",
        "scan",
        "switch_case",
        "while_loop",
    ],
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    for module, names in _LAZY_NAMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
