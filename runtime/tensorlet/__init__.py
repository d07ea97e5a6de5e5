# SPDX-License-Identifier: Apache-2.0
"""TensorFlow 2's programming model on numpy alone: `import tensorlet as tf`."""

from __future__ import annotations

# ruff: noqa: F401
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
