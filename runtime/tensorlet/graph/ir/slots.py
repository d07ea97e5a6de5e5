# SPDX-License-Identifier: Apache-2.0
"""The values of `variant` tensors: lists of tensors, and the frames that gradients read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.errors import InvalidArgumentError, OutOfRangeError
from tensorlet.core.spec import Opaque

_CHUNK = 128


class ListIndexError(OutOfRangeError, InvalidArgumentError):
    """TensorFlow raises the first class eagerly, and the second in a graph."""


class Slots(Opaque):
    """An immutable list with gaps. A gap counts as zero, so the gradient of a list is a list.

    Items are kept in chunks that copies share, so a write costs far less than a copy of the list.
    A `size` of `None` allows any index.
    """

    __slots__ = ("_chunks", "size")
    dtype = dtypes.variant

    def __init__(self, size: int | None = None) -> None:
        self.size = size
        self._chunks: dict[int, dict[int, Any]] = {}

    def get(self, index: int) -> Any:
        chunk = self._chunks.get(index // _CHUNK)
        return None if chunk is None else chunk.get(index)

    def items(self) -> Iterator[tuple[int, Any]]:
        slots = (slot for chunk in self._chunks.values() for slot in chunk.items())
        return ((index, value) for index, value in slots if value is not None)

    def updated(self, items: Iterable[tuple[int, Any]], size: int | None) -> Slots:
        changes: dict[int, dict[int, Any]] = {}
        for index, value in items:
            number = index // _CHUNK
            if number not in changes:
                changes[number] = self._chunks.get(number, {}).copy()
            changes[number][index] = value
        result = Slots(size)
        result._chunks = {**self._chunks, **changes}
        return result

    def plus(self, items: Iterable[tuple[int, Any]]) -> Slots:
        sums: dict[int, Any] = {}
        for index, value in items:
            present = sums.get(index, self.get(index))
            total = value if present is None else present + value
            sums[index] = np.asarray(total) if isinstance(total, np.generic) else total
        return self.updated(sums.items(), None)

    def zeros_like(self) -> Slots:
        return EMPTY

    def __add__(self, other: Slots) -> Slots:
        if not isinstance(other, Slots):
            return NotImplemented
        if len(other._chunks) > len(self._chunks):
            return other.plus(self.items())
        return self.plus(other.items())


class Frame(Opaque):
    """The intermediate values of one run of a function, for its gradient to read."""

    __slots__ = ("_positions", "_values")
    dtype = dtypes.variant
    size = None

    def __init__(self, positions: Mapping[int, int], values: Sequence[Any]) -> None:
        self._positions = positions
        self._values = values

    def get(self, slot: int) -> Any:
        return self._values[self._positions[slot]]

    def zeros_like(self) -> Slots:
        return EMPTY


EMPTY = Slots()
