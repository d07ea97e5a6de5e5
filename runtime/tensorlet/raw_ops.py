# SPDX-License-Identifier: Apache-2.0
"""`tf.raw_ops`: each registered op as a function of its declared inputs and attributes."""

from __future__ import annotations

from typing import Any, Callable

from tensorlet.core.registry import list_ops
from tensorlet.registry import op_function


def __dir__() -> list[str]:
    return [op.name for op in list_ops()]


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in __dir__():
        raise AttributeError(f"No op named {name!r} is registered")
    return op_function(name)
