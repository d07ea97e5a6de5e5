# SPDX-License-Identifier: Apache-2.0
"""Reverse-mode and forward-mode differentiation."""

from tensorlet.autodiff.forward import ForwardAccumulator
from tensorlet.autodiff.tape import GradientTape

__all__ = ["ForwardAccumulator", "GradientTape"]
