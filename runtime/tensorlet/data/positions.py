# SPDX-License-Identifier: Apache-2.0
"""An iterator's position as named arrays, which is what a checkpoint can hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlet.core.dtypes import Array
from tensorlet.core.errors import FailedPreconditionError

Element = Sequence[Array]
"""The leaves of one element of a dataset."""


class Position:
    """The arrays of one stage, under a prefix among those of the whole pipeline."""

    def __init__(self, arrays: dict[str, Array], prefix: str = "") -> None:
        self._arrays, self._prefix = arrays, prefix

    def part(self, name: object) -> Position:
        return Position(self._arrays, f"{self._prefix}{name}.")

    def put(self, name: str, value: Any) -> None:
        array = np.array(value, np.int64) if isinstance(value, int) else value
        self._arrays[self._prefix + name] = array

    def get(self, name: str) -> Array:
        if self._prefix + name not in self._arrays:
            raise FailedPreconditionError(
                "The checkpoint holds the position of an iterator over a different pipeline: "
                f"it has no {self._prefix + name!r}"
            )
        return self._arrays[self._prefix + name]

    def put_elements(self, name: str, elements: Sequence[Element]) -> None:
        """Stores elements in three arrays for each leaf, however many there are."""
        columns = list(zip(*elements))
        self.put(name, len(columns))
        for index, arrays in enumerate(columns):
            column = self.part(name).part(index)
            column.put("ranks", np.array([array.ndim for array in arrays], np.int64))
            column.put("dims", np.array([n for array in arrays for n in array.shape], np.int64))
            column.put("values", np.concatenate([array.ravel() for array in arrays]))

    def get_elements(self, name: str) -> list[Element]:
        columns = []
        for index in range(int(self.get(name))):
            column = self.part(name).part(index)
            shapes = [x.tolist() for x in _split(column.get("dims"), column.get("ranks").tolist())]
            pieces = _split(column.get("values"), list(map(math.prod, shapes)))
            columns.append([piece.reshape(shape) for piece, shape in zip(pieces, shapes)])
        return list(zip(*columns))


def _split(array: Array, sizes: Sequence[int]) -> list[Array]:
    return np.split(array, np.cumsum(sizes[:-1], dtype=np.int64))
