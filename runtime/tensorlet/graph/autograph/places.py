# SPDX-License-Identifier: Apache-2.0
"""Places where Python keeps a value: variables, attributes, items and whole containers.

Tracing runs both branches of an `if`, so each place that the first one changed is put back before
the second runs, and afterwards it is given the result of the `cond`.
"""

from __future__ import annotations

import array
import enum
import operator
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from types import CellType, MemberDescriptorType
from typing import Any, NamedTuple

import numpy as np

from tensorlet.graph.control_flow.merging import Absent

Getter = Callable[[], Any]
CONTAINERS = (list, dict, set, deque, bytearray, array.array)


class Wanted(enum.Flag):
    """When the value of a place may be read again."""

    NEVER = 0
    AFTER = enum.auto()  # By the statements that follow the block.
    AFTER_JUMP = enum.auto()  # After a `break` or `continue`.
    AFTER_RETURN = enum.auto()
    ON_ENTRY = enum.auto()  # By the next iteration of a loop.
    BY_OTHERS = enum.auto()  # By code outside this function.
    UNTIL_RETURN = AFTER | AFTER_JUMP | ON_ENTRY
    ALWAYS = UNTIL_RETURN | AFTER_RETURN
    OUTSIDE = ALWAYS | BY_OTHERS


class Change(NamedTuple):
    place: Place
    before: Any


class Place:
    """Somewhere to get and set a value. Two places with one `key` are the same place."""

    wanted = Wanted.OUTSIDE

    def __init__(self, label: str, owner: Any, key: Hashable) -> None:
        self.label = label
        self.owner = owner
        self.key = key

    def get(self) -> Any:
        raise NotImplementedError

    def set(self, value: Any) -> None:
        raise NotImplementedError

    def changes_since(self, before: Any) -> Iterator[Change]:
        """Yields what differs from `before`, an earlier result of `get`."""
        if self.get() is not before:
            yield Change(self, before)


class Cell(Place):
    """A local or enclosing variable that nested functions share."""

    def __init__(self, label: str, cell: CellType) -> None:
        super().__init__(label, cell, id(cell))

    def get(self) -> Any:
        try:
            return self.owner.cell_contents
        except ValueError:
            return Absent.UNDEFINED

    def set(self, value: Any) -> None:
        if isinstance(value, Absent):
            del self.owner.cell_contents
        else:
            self.owner.cell_contents = value


class Item(Place):
    """One entry of a dict or list. A global variable is an entry of its module's dict."""

    def __init__(self, label: str, container: Any, index: Any) -> None:
        super().__init__(label, container, (id(container), index))
        self._index = index

    def get(self) -> Any:
        if isinstance(self.owner, dict):
            return dict.get(self.owner, self._index, Absent.UNDEFINED)
        return self.owner[self._index] if self._index < len(self.owner) else Absent.UNDEFINED

    def set(self, value: Any) -> None:
        if value is Absent.UNDEFINED:
            self.owner.pop(self._index, None)
        elif value is not Absent.UNWANTED and value is not self.get():
            self.owner[self._index] = value


def variable(label: str, getter: Getter, wanted: int = Wanted.OUTSIDE.value) -> Place:
    """Returns the place of the variable that `getter`, a `lambda: variable`, reads."""
    cells = getter.__closure__
    place: Place
    if cells:
        place = Cell(label, cells[0])
    else:
        place = Item(label, getter.__globals__, getter.__code__.co_names[0])
    place.wanted = Wanted(wanted)
    return place


class Attribute(Place):
    """What an object itself stores under a name. Its properties and hooks are not run."""

    def __init__(self, owner_label: str, owner: Any, name: str) -> None:
        store = getattr(owner, "__dict__", None)  # The same place as the `Item` of this dict.
        key = id(store if isinstance(store, dict) else owner), name
        super().__init__(f"{owner_label}.{name}", owner, key)
        self._name = name
        slot = getattr(type(owner), name, None)
        self._slot = slot if isinstance(slot, MemberDescriptorType) else None

    def get(self) -> Any:
        if self._slot:
            return getattr(self.owner, self._name, Absent.UNDEFINED)
        return getattr(self.owner, "__dict__", {}).get(self._name, Absent.UNDEFINED)

    def default(self) -> Any:
        """Returns the value that the class supplies while the object has none of its own."""
        value = getattr(type(self.owner), self._name, Absent.UNDEFINED)
        return Absent.UNDEFINED if hasattr(value, "__get__") else value

    def set(self, value: Any) -> None:
        if value is Absent.UNWANTED or value is self.get():
            return
        base: Any = type if isinstance(self.owner, type) else object
        if self._slot is None and base is object:
            Item(self.label, vars(self.owner), self._name).set(value)
        elif value is Absent.UNDEFINED:
            base.__delattr__(self.owner, self._name)
        else:
            base.__setattr__(self.owner, self._name, value)


class Attributes(Place):
    """All the attributes of an object, for when it is not known which of them will change."""

    def __init__(self, label: str, owner: Any) -> None:
        super().__init__(label, owner, id(owner))

    def get(self) -> dict[str, Any]:
        if isinstance(self.owner, type):
            return dict(vars(self.owner))
        members = [each for base in type(self.owner).__mro__ for each in vars(base).items()]
        slots = [name for name, member in members if isinstance(member, MemberDescriptorType)]
        values = {name: getattr(self.owner, name, Absent.UNDEFINED) for name in slots}
        values.pop("__dict__", None)
        return {**values, **getattr(self.owner, "__dict__", {})}

    def changes_since(self, before: Any) -> Iterator[Change]:
        for name in {**before, **self.get()}:
            place = Attribute(self.label, self.owner, name)
            yield from place.changes_since(before.get(name, Absent.UNDEFINED))


class Contents(Place):
    """What a container holds, as a new list or dict. The container keeps its identity."""

    def __init__(self, label: str, container: Any) -> None:
        super().__init__(label, container, id(container))

    def get(self) -> Any:
        return dict(self.owner) if isinstance(self.owner, dict) else list(self.owner)

    def set(self, value: Any) -> None:
        if value is Absent.UNWANTED or same_items(value, self.get()):
            return
        if isinstance(self.owner, array.array):
            del self.owner[:]
        else:
            self.owner.clear()
        if isinstance(self.owner, dict):
            for key, item in value.items():  # A Counter's `update` would add, not assign.
                self.owner[key] = item
        else:
            (self.owner.update if isinstance(self.owner, set) else self.owner.extend)(value)

    def changes_since(self, before: Any) -> Iterator[Change]:
        if not same_items(before, self.get()):
            yield Change(self, before)

    def changed_items(self, before: Any) -> list[Change] | None:
        """Returns the items that were replaced, or `None` if some were added or removed."""
        now = self.get()
        if isinstance(self.owner, set) or len(now) != len(before):
            return None
        if isinstance(now, dict) and list(now) != list(before):
            return None
        indices = now if isinstance(now, dict) else range(len(now))
        return [
            Change(Item(f"{self.label}[{index!r}]", self.owner, index), before[index])
            for index in indices
            if now[index] is not before[index]
        ]


class _ArrayCopy:
    """Hides an array from merging, since numpy's memory cannot take the result of a `cond`."""

    def __init__(self, elements: Any) -> None:
        self.array = elements.copy()

    def __repr__(self) -> str:
        return f"the numpy array {np.array2string(self.array, threshold=8)}"


class Elements(Place):
    """The elements of a numpy array."""

    def __init__(self, label: str, elements: Any) -> None:
        super().__init__(label, elements, id(elements))
        self._latest: _ArrayCopy | None = None

    def get(self) -> _ArrayCopy:
        if self._latest is None or self._latest.array.tobytes() != self.owner.tobytes():
            self._latest = _ArrayCopy(self.owner)
        return self._latest

    def set(self, value: Any) -> None:
        if value is not Absent.UNWANTED and value is not self.get():
            self.owner[...], self._latest = value.array, value


def items_of(value: Any) -> dict[Any, Any]:
    """Returns the items of a dict, list or tuple by key or index, and of anything else none."""
    if isinstance(value, dict):
        return value
    return dict(enumerate(value)) if isinstance(value, (list, tuple)) else {}


def same_items(first: Any, second: Any) -> bool:
    """Whether two values are one object, or lists or dicts of the same objects."""
    if isinstance(first, dict) and isinstance(second, dict):
        first, second = [*first, *first.values()], [*second, *second.values()]
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(operator.is_, first, second))
    return first is second
