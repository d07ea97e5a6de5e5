# SPDX-License-Identifier: Apache-2.0
"""Unique names for the nodes of a graph."""

from __future__ import annotations

from collections.abc import Iterable


class NodeNames:
    """Makes names unique as TensorFlow does: `x`, `x_1`, `x_2`, whatever the letter case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._next_suffix = {name.lower(): 1 for name in taken}

    def unique(self, wanted: str) -> str:
        name, base = wanted, wanted.lower()
        while name.lower() in self._next_suffix:
            name = f"{wanted}_{self._next_suffix[base]}"
            self._next_suffix[base] += 1
        self._next_suffix[name.lower()] = 1
        return name
