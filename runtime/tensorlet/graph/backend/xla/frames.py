# SPDX-License-Identifier: Apache-2.0
"""Frames in XLA, where every array has a fixed shape.

Each is a *pytree*, which jax can pass into and out of compiled code. The numpy kernels read frames
through `get`, so a gradient can run on numpy after its function ran on XLA.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.spec import Opaque
from tensorlet.graph.ir.slots import EMPTY, Slots

LARGEST_STATIC = 64
"""The most elements that a value may have to be kept as a numpy array while compiling."""


class Variant(Opaque):
    """What the values of this module share."""

    __slots__ = ()
    dtype = dtypes.variant

    def zeros_like(self) -> Any:
        return EMPTY

    def to_host(self) -> Opaque:
        return self


class XlaFrame(Variant):
    """The intermediate values of one run of a function, by slot.

    The frame of a whole call has the size of the `longest_list`, which bounds their gradients too.
    """

    __slots__ = ("longest_list", "values")
    size = None

    def __init__(self, values: Mapping[int, Any], longest_list: int = 0) -> None:
        self.values, self.longest_list = values, longest_list

    def read(self, slot: Any) -> Any:
        return self.values[int(slot)]

    def get(self, slot: int) -> Any:
        return to_host(self.read(slot))

    def tree_flatten(self) -> tuple[Any, Any]:
        """Known values, which a gradient may need as shapes, are part of the structure."""
        arrays, known = {}, []
        for slot, x in sorted(self.values.items()):
            if isinstance(x, np.ndarray) and x.size <= LARGEST_STATIC and x.dtype != object:
                known.append((slot, x.dtype, x.shape, x.tobytes()))
            else:
                arrays[slot] = x
        return (arrays,), (tuple(known), self.longest_list)

    @classmethod
    def tree_unflatten(cls, structure: Any, children: Any) -> XlaFrame:
        known = {slot: np.frombuffer(x, kind).reshape(dims) for slot, kind, dims, x in structure[0]}
        return cls({**known, **children[0]}, structure[1])


class StackedFrames(Variant):
    """The frames of a loop's iterations. Each leaf that differs between them has a row for each."""

    __slots__ = ("count", "is_stacked", "leaves", "tree")

    def __init__(
        self, tree: Any, is_stacked: tuple[bool, ...], leaves: Sequence[Any], count: Any
    ) -> None:
        self.tree, self.is_stacked, self.leaves, self.count = tree, is_stacked, leaves, count

    @property
    def size(self) -> int:
        return int(self.count)

    def read(self, index: Any) -> Any:
        pairs = zip(self.leaves, self.is_stacked)
        return self.tree.unflatten([x[index] if is_stacked else x for x, is_stacked in pairs])

    def get(self, index: int) -> Any:
        leaves = list(map(np.asarray, self.leaves))
        return StackedFrames(self.tree, self.is_stacked, leaves, self.count).read((index, ...))

    def tree_flatten(self) -> tuple[Any, Any]:
        return (list(self.leaves), self.count), (self.tree, self.is_stacked)

    @classmethod
    def tree_unflatten(cls, structure: Any, children: Any) -> StackedFrames:
        return cls(*structure, *children)


def to_host(value: Any) -> Any:
    """Returns a value as the numpy kernels take it."""
    if not isinstance(value, Opaque):
        return np.asarray(value)
    if isinstance(value, Slots):
        return EMPTY.updated([(index, to_host(item)) for index, item in value.items()], value.size)
    return value.to_host() if isinstance(value, Variant) else value
