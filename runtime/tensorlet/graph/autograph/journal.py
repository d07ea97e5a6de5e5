# SPDX-License-Identifier: Apache-2.0
"""Journals: what converted code changed while a block or a whole function was traced.

Converted code names each place just before it may write there, and every open journal notes the
value that the place had. Objects that were made inside a block are left out of its journal: they
do not exist on the other path, so there is nothing to put back.
"""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from tensorlet.core import nest
from tensorlet.core.context import executing_eagerly, variable_creator_scope
from tensorlet.core.tensor import Operand
from tensorlet.graph.autograph.aliases import Aliases
from tensorlet.graph.autograph.places import Attribute, Change, Contents, Elements, Place
from tensorlet.graph.control_flow.merging import Absent
from tensorlet.graph.ir.origin import Origin, user_line

_IMMUTABLE = (Operand, bool, int, float, str, bytes, type(None))


class Journal:
    """The first value of each place that a block may have changed."""

    def __init__(self) -> None:
        self.born: set[int] = set()
        """The ids of objects made in the block. An id that is used again names a newer object."""
        self.explored: set[int] = set()
        self.unshared: dict[Hashable, set[int]] = {}
        """By the key of a place, what `unshared_containers` gave before it changed."""
        self.lines: dict[int, Origin] = {}
        """For each object that was about to change, by id, the first line that touched it."""
        self._entries: dict[Hashable, Change] = {}

    def record(self, place: Place) -> None:
        owner = id(place.owner)
        is_known = place.key in self._entries or (
            isinstance(place, Attribute) and owner in self._entries
        )
        if not is_known and owner not in self.born:
            before = place.get()
            if isinstance(before, dict) and isinstance(place, Contents):
                before = self._as_first_seen(owner, before)
            self._entries[place.key] = Change(place, before)
            self.lines.setdefault(owner, user_line())

    def _as_first_seen(self, owner: int, items: dict[Any, Any]) -> dict[Any, Any]:
        """Returns a dict's items, with the first value of those that were recorded on their own."""
        known = {key: self._entries.get((owner, key)) for key in items}
        first = {key: entry.before if entry else items[key] for key, entry in known.items()}
        return {key: value for key, value in first.items() if value is not Absent.UNDEFINED}

    def changes(self) -> list[Change]:
        """Returns the places that now hold something else, each with its first value."""
        found: dict[Hashable, Change] = {}
        for entry in self._entries.values():
            for change in entry.place.changes_since(entry.before):
                if change.place is entry.place or change.place.key not in self._entries:
                    found.setdefault(change.place.key, change)
        return list(found.values())

    def __len__(self) -> int:
        return len(self._entries)

    def initialisers(self, start: int = 0) -> list[Hashable]:
        """Returns the keys of the entries, from `start` on, that were given a new variable."""
        return [
            entry.place.key
            for entry in islice(self._entries.values(), start, None)
            if any(map(self._is_new_state, _new_values(entry)))
        ]

    def _is_new_state(self, value: Any) -> bool:
        holds_variables = hasattr(type(value), "variables") or hasattr(type(value), "assign_add")
        return holds_variables and id(value) in self.born

    def keys_from(self, start: int) -> list[Hashable]:
        return list(islice(self._entries, start, None))

    def forget(self, keys: list[Hashable]) -> None:
        """Accepts what these places hold now as if they had held it before the block."""
        for key in keys:
            del self._entries[key]
        self.explored.clear()


def _new_values(entry: Change) -> Iterator[Any]:
    pending = [change.place.get() for change in entry.place.changes_since(entry.before)]
    while pending:
        value = pending.pop()
        if nest.is_nested(value):
            pending += value.values() if hasattr(value, "values") else value
        else:
            yield value


class FunctionJournal(Journal):
    """The outermost journal of a trace, which also keeps what its statements find out."""

    def __init__(self, converts: bool = False, is_probe: bool = False) -> None:
        super().__init__()
        self.converts = converts
        """Whether AutoGraph is on."""
        self.is_probe = is_probe
        """Whether this trace is only a check, which the user should not notice."""
        self.aliases = Aliases()
        self.overrun: dict[int, Any] = {}
        """Python iterators that were read to their end, although the loop may stop earlier."""
        self.none_unless: dict[int, tuple[Any, Any]] = {}
        """Results of loops, by id, that would be `None` unless the tensor beside them is true."""

    def record(self, place: Place) -> None:
        if not isinstance(place, Elements):  # No tensor can be left in one, so spare the copy.
            super().record(place)


class _Open(threading.local):
    journals: tuple[Journal, ...] = ()


_open = _Open()


def open_journals() -> tuple[Journal, ...]:
    """Returns this thread's journals, outermost first. Under `init_scope` there are none."""
    return () if executing_eagerly() else _open.journals


def block_journals() -> tuple[Journal, ...]:
    """Returns the journals of the staged statements that are being traced."""
    return tuple([each for each in open_journals() if not isinstance(each, FunctionJournal)])


def function_journal() -> FunctionJournal:
    """Returns the journal of the trace; outside `tf.function`, one that nobody will read."""
    first = next(iter(open_journals()), None)
    return first if isinstance(first, FunctionJournal) else FunctionJournal()


@contextmanager
def recording(journal: Journal) -> Iterator[None]:
    """Opens a journal. A function's own journal hides those of its caller."""
    outer = _open.journals
    _open.journals = (journal,) if isinstance(journal, FunctionJournal) else (*outer, journal)
    try:
        with variable_creator_scope(_note_variable):
            yield
    finally:
        _open.journals = outer


def _note_variable(create: Callable[..., Any], **options: Any) -> Any:
    variable = create(**options)
    for journal in _open.journals:
        journal.born.add(id(variable))
    return variable


def record(place: Place) -> None:
    blocks = [each for each in block_journals() if place.key not in each.unshared]
    if blocks and isinstance(place, (Attribute, Contents)):
        unshared = unshared_containers(place)
        for journal in blocks:
            journal.unshared[place.key] = unshared
    for journal in open_journals():
        journal.record(place)


def mark_born(value: Any) -> None:
    """Notes that an object is new, and so is whatever only it refers to."""
    journals, pending = open_journals(), [value]
    while journals and pending:
        value = pending.pop()
        for journal in journals:
            journal.born.add(id(value))
        pending += _unshared_parts(value)


def mark_if_new(box: list[Any]) -> None:
    """Notes whether the value of an expression, given in a list, is a new object.

    Any call may return either a new object or one that existed before. One that nothing else
    refers to yet cannot be seen from outside the block, which is all that matters.
    """
    if _is_unshared(box, 0, holders=1):
        mark_born(box[0])


def is_unshared(place: Place) -> bool:
    """Whether nothing but this place refers to the object in it."""
    return _is_unshared([place.get()], 0, holders=2)


def unshared_containers(place: Place) -> set[int]:
    """Returns the ids of the nested lists and dicts that can be reached only through a place."""
    found: set[int] = set()
    pending = [place.owner] if isinstance(place, Contents) else []
    if not pending and is_unshared(place):
        pending.append(place.get())
    while pending:
        value = pending.pop()
        if isinstance(value, (list, dict, tuple)):
            found.add(id(value))
            pending += _unshared_parts(value)
    return found


def _unshared_parts(value: Any) -> list[Any]:
    parts = gc.get_referents(value)
    return [parts[i] for i in range(len(parts)) if _is_unshared(parts, i, holders=2)]


def _is_unshared(values: list[Any], index: int, holders: int) -> bool:
    if isinstance(values[index], _IMMUTABLE):
        return False
    return sys.getrefcount(values[index]) == holders + 1  # One more is the argument itself.
