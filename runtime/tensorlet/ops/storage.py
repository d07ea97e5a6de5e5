# SPDX-License-Identifier: Apache-2.0
"""Where a variable keeps its value."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.dtypes import Array
from tensorlet.core.shapes import Dims, show
from tensorlet.core.spec import Opaque


class Storage(Opaque):
    """Holds a variable's array, such that values already read stay as they were.

    Readers take `array` without the lock. It is absent while it is changed in place, and while
    only XLA has the value; a reader then goes through `__getattr__`. Writers hold the lock, and
    set `on_device`, which is XLA's copy, to `None`.
    """

    __slots__ = ("array", "dims", "lock", "on_device")
    dtype = dtypes.resource

    def __init__(self, array: Array, dims: Dims) -> None:
        self.array = array
        self.dims = dims
        self.lock = threading.RLock()
        self.on_device: Any = None

    def __getattr__(self, name: str) -> Any:
        if name != "array":
            raise AttributeError(name)
        with self.lock:
            with suppress(AttributeError):
                return object.__getattribute__(self, name)
            self.array = np.array(self.on_device)  # A copy, since XLA reuses its own.
            return self.array

    def hold_on_device(self, value: Any) -> None:
        """Takes a new value from XLA. The caller holds the lock."""
        self.on_device = value
        with suppress(AttributeError):
            del self.array

    def change(self, write: Callable[[Array], object]) -> None:
        """Lets `write` change some elements: in place, or in a copy if a reader holds them."""
        with self.lock:
            held = [self.array]
            try:
                del self.array
                if not _is_private(held):
                    held[0] = np.array(held[0], order="C")
                write(held[0])
            finally:
                self.array, self.on_device = held[0], None

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self.array, self.dims)


def _is_private(held: list[Array]) -> bool:
    """Whether the list alone refers to its array's memory. Every view refers to the array."""
    flags = held[0].flags
    is_whole = flags.owndata and flags.writeable and flags.c_contiguous
    del flags
    return is_whole and is_only_reference(held)


def is_only_reference(held: list[Any], besides: int = 0) -> bool:
    """Whether nothing refers to a list's item but the list, and so many others."""
    count = getattr(sys, "getrefcount", None)  # PyPy does not count references.
    return count is not None and count(held[0]) == 2 + besides


def check_fits(value: Array, current: Array, dims: Dims) -> None:
    """Refuses a value of another dtype than a variable's `current` one, or not of shape `dims`."""
    if value.dtype != current.dtype or not shapes.compatible(value.shape, dims):
        raise ValueError(
            f"cannot update a variable of {current.dtype}{show(dims)} "
            f"with a value of {value.dtype}{show(value.shape)}"
        )
