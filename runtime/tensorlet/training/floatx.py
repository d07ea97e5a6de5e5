# SPDX-License-Identifier: Apache-2.0
"""The floating-point type that layers, losses and metrics have unless they are given one."""

from __future__ import annotations

_floatx = "float32"


def floatx() -> str:
    """Returns the name of the default floating-point type."""
    return _floatx


def set_floatx(value: str) -> None:
    """Sets the default type of the layers, losses and metrics that are made from now on.

    Args:
        value: `"float16"`, `"float32"` or `"float64"`.
    """
    global _floatx
    if not isinstance(value, str) or value not in ("float16", "float32", "float64"):
        raise ValueError(f"floatx must be 'float16', 'float32' or 'float64', not {value!r}")
    _floatx = value
