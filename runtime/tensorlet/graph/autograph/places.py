# SPDX-License-Identifier: Apache-2.0
"""Places that a block of Python may change: variables, attributes and containers.

Tracing runs both branches of an `if`, so each place is put back before the second one, and
afterwards given the result of the `cond`.
"""

from __future__ import annotations

import contextlib
import enum
import operator
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorlet.graph.control_flow.merging import Absent

Getter = Callable[[], Any]


class Wanted(enum.Flag):
    """When the value of a place may be read again."""

    NEVER = 0
    AFTER = enum.auto()
    AFTER_JUMP = enum.auto()
    AFTER_RETURN = enum.auto()
    ON_ENTRY = enum.auto()
    BY_OTHERS = enum.auto()
    UNTIL_RETURN = AFTER | AFTER_JUMP | ON_ENTRY
    ALWAYS = UNTIL_RETURN | AFTER_RETURN
    OUTSIDE = ALWAYS | BY_OTHERS


class Place:
    label: str
    wanted = Wanted.OUTSIDE

    def get(self) -> Any:
        raise NotImplementedError

    def set(self, value: Any) -> None:
        raise NotImplementedError


class Name(Place):
    """A variable, reached through `lambda: variable`: by its closure cell, or else as a global."""

    def __init__(self, label: str, getter: Getter, wanted: int) -> None:
        self.label = label
        self.wanted = Wanted(wanted)
        self._getter = getter

    def get(self) -> Any:
        try:
            return self._getter()
        except NameError:
            return Absent.UNDEFINED

    def set(self, value: Any) -> None:
        cells = self._getter.__closure__
        if cells and isinstance(value, Absent):
            del cells[0].cell_contents
        elif cells:
            cells[0].cell_contents = value
        elif isinstance(value, Absent):
            self._getter.__globals__.pop(self._getter.__code__.co_names[0], None)
        else:
            self._getter.__globals__[self._getter.__code__.co_names[0]] = value


class Attribute(Place):
    """`owner.name`. The name is taken from a lambda's code, where Python has mangled it."""

    def __init__(self, label: str, owner: Getter, name: Getter) -> None:
        self._owner = _evaluate(owner)
        self._name = name.__code__.co_names[0]
        self.label = f"{label}.{self._name}"

    def get(self) -> Any:
        return getattr(self._owner, self._name, Absent.UNDEFINED)

    def set(self, value: Any) -> None:
        if value is self.get():
            return
        if isinstance(value, Absent):
            delattr(self._owner, self._name)
        else:
            setattr(self._owner, self._name, value)


class Contents(Place):
    """What a container holds, as a new list or dict; the container keeps its identity."""

    def __init__(self, label: str, container: Getter, wanted: int) -> None:
        self.label = label
        self.wanted = Wanted(wanted)
        self._container = _evaluate(container)
        self._array = self._container.copy() if isinstance(self._container, np.ndarray) else None

    def get(self) -> Any:
        container = self._container
        if isinstance(container, dict):
            return dict(container)
        if isinstance(container, (list, set, deque)):
            return list(container)
        if self._array is not None and self._array.tobytes() != container.tobytes():
            return Absent.UNDEFINED  # A numpy array cannot hold the result of a `cond`.
        return None

    def set(self, value: Any) -> None:
        container = self._container
        if value is Absent.UNWANTED or same_items(value, self.get()):
            return
        if isinstance(container, (dict, list, set, deque)):
            container.clear()
            (container.update if isinstance(container, (dict, set)) else container.extend)(value)
        else:
            container[...] = self._array


class Watched(Contents):
    """A container that is not assigned into, and that a loop therefore must leave as it is."""


def same_items(first: Any, second: Any) -> bool:
    """Whether two values are one object, or lists or dicts of the same objects."""
    if isinstance(first, dict) and isinstance(second, dict):
        first, second = [*first, *first.values()], [*second, *second.values()]
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(operator.is_, first, second))
    return first is second


def _evaluate(getter: Getter) -> Any:
    with contextlib.suppress(NameError, AttributeError, LookupError, TypeError):
        return getter()
    return Absent.UNDEFINED
