# SPDX-License-Identifier: Apache-2.0
"""jax itself: whether it is there, its devices, and the settings that lowerings count on."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tensorlet.core.spec import Opaque
from tensorlet.core.xla import Unsupported, jax
from tensorlet.extras import needs_extra

_OLDEST = (0, 8)


@functools.cache
def _why_missing() -> str | None:
    try:
        with needs_extra("xla", "XLA"):
            version = importlib.import_module("jax").__version_info__
    except ImportError as error:
        return str(error)
    return f"XLA needs jax 0.8 or later, not {jax.__version__}" if version < _OLDEST else None


def cpu() -> Any:
    """Returns jax's CPU, or raises `Unsupported` with the reason why there is none."""
    for device in devices("cpu"):
        return device
    raise Unsupported(_why_missing() or "jax is set to have no CPU")


def devices(platform: str) -> list[Any]:
    """Returns jax's devices of one kind: none, if jax is not installed."""
    try:
        return [] if _why_missing() else list(jax.local_devices(backend=platform))
    except RuntimeError:  # This is how jax says that it has no such platform.
        return []


def onto(device: Any, value: Any) -> Any:
    """Returns an array of numbers as it is on the device, and any other value as it is."""
    if isinstance(value, Opaque) or value.dtype == object or getattr(value, "device", 0) is device:
        return value
    with jax.enable_x64(True):
        return jax.device_put(value, device)


@contextmanager
def settings(device: Any) -> Iterator[None]:
    """Makes jax compute as numpy does. Other threads, and this one afterwards, keep their own."""
    with (
        jax.enable_x64(True),
        jax.default_device(device),
        jax.default_matmul_precision("highest"),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.disable_jit(False),
    ):
        yield
