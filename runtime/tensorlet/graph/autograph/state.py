# SPDX-License-Identifier: Apache-2.0
"""The state of one call of a converted function, and how that of two paths is joined."""

from __future__ import annotations

import copy
import re
import traceback
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tensorlet.core.context import executing_eagerly
from tensorlet.core.tensor import Operand
from tensorlet.graph.autograph.journal import Journal, function_journal, mark_born, recording
from tensorlet.graph.autograph.places import (
    Attribute,
    Contents,
    Place,
    Wanted,
    items_of,
    same_items,
)
from tensorlet.graph.control_flow.merging import Absent, Merger, MismatchError, Rebuild
from tensorlet.graph.control_flow.tensor_array import TensorArray
from tensorlet.graph.ir.origin import Origin, extend_message, is_ours, user_line
from tensorlet.graph.tracing.graph import current_graph
from tensorlet.graph.tracing.symbolic import SymbolicTensor

Block = Callable[[], object]


class BlockVariables(NamedTuple):
    """The variables of a function that one of its blocks uses."""

    assigned: Sequence[Place] = ()
    private: Sequence[Place] = ()
    """Locals that the block only reads, and that no closure can read after a `return`."""


Places = Callable[[], BlockVariables]


def is_staged(value: Any) -> bool:
    """Whether a condition is the graph's to decide, rather than Python's."""
    return isinstance(value, Operand) and not executing_eagerly()


class Jumps(NamedTuple):
    """Each flag is a bool or a tensor, and implies the one before it."""

    skipping: Any = False  # The rest of this iteration: after continue, break or return.
    leaving: Any = False  # The innermost loop: after break or return.
    returned: Any = False
    result: Any = Absent.UNWANTED

    def given(self, true: Any) -> Jumps:
        """Returns the flags on a path where the tensor `true` is known to be true."""
        return Jumps(*[flag is true or flag for flag in self[:3]], self.result)  # type: ignore[call-arg]

    def may_read(self) -> Wanted:
        """Returns the points at which the function may still read its variables."""
        if self.returned is True:
            return Wanted.AFTER_RETURN
        wanted = Wanted.AFTER_RETURN
        if self.skipping is not True:
            wanted |= Wanted.AFTER
        if self.skipping is not self.returned:
            wanted |= Wanted.AFTER_JUMP
        return wanted


class Seen:
    """A value at the end of a path, with a copy of its lists and dicts as they were then."""

    def __init__(self, value: Any, changed: Mapping[Hashable, Seen] | None = None) -> None:
        """`changed` gives what the path left in containers that have been put back, by their id."""
        self.value = value
        self._items: dict[Any, Seen] = {}
        if changed and id(value) in changed:
            self._items = changed[id(value)]._items
        else:
            self._items = {index: Seen(item, changed) for index, item in items_of(value).items()}

    def join(self, other: Seen, merger: Merger) -> Rebuild:
        if self.value is other.value:
            return lambda _: self.value
        kind = type(self.value)
        is_alike = kind is type(other.value) and self._items.keys() == other._items.keys()
        if not is_alike or kind not in (list, dict, tuple):
            return merger.merge(self._as_it_was(), other._as_it_was())
        # Item by item, so that a container that both paths hold stays the same object.
        items = {key: item.join(other._items[key], merger) for key, item in self._items.items()}
        if kind is dict:
            return lambda chosen: {key: item(chosen) for key, item in items.items()}
        return lambda chosen: kind([item(chosen) for item in items.values()])

    def container_ids(self) -> Iterator[int]:
        if isinstance(self.value, (list, dict)):
            yield id(self.value)
        for item in self._items.values():
            yield from item.container_ids()

    def _as_it_was(self) -> Any:
        value, items = self.value, {key: item._as_it_was() for key, item in self._items.items()}
        if isinstance(value, dict) and not same_items(value, items):
            restored = copy.copy(value)
            Contents("", restored).set(items)
            return restored
        if isinstance(value, (list, tuple)) and not same_items(list(value), list(items.values())):
            make = getattr(value, "_make", type(value))
            return make(items.values())
        return value


def held_twice(values: Iterable[Seen]) -> set[int]:
    """Returns the ids of the lists and dicts that a path leaves in more than one place."""
    counts = Counter(each for value in values for each in value.container_ids())
    return {each for each, count in counts.items() if count > 1}


class CallState:
    """The pending jumps of one call, and its variables that have no single value."""

    def __init__(self) -> None:
        self.jumps = Jumps()
        self.lost: dict[str, str] = {}
        """Why each variable that has no single value was unbound, in case it is read."""

    def join(self, place: Place, first: Seen, second: Seen, merger: Merger) -> Rebuild:
        """Returns the value of a place after two paths."""
        if Absent.UNDEFINED is not first.value and Absent.UNDEFINED is not second.value:
            self.lost.pop(place.label, None)
        if isinstance(place, Attribute):
            return _join_attribute(place, first, second, merger)
        try:
            return first.join(second, merger)
        except MismatchError as error:
            message = _mismatch(f"`{place.label}`", error)
            if Wanted.BY_OTHERS in place.wanted:
                raise MismatchError(message) from None
            self.lost.setdefault(place.label, message)
            return lambda _: Absent.UNDEFINED

    def explained(self, error: BaseException | None) -> MismatchError | None:
        """Returns the real cause of a `NameError` that comes of reading a lost variable."""
        name = re.search(r"variable '(\w+)'", str(error)) if isinstance(error, NameError) else None
        if error is None or name is None or name[1] not in self.lost:
            return None
        return MismatchError(f"{self.lost[name[1]]}\n  read at {_raised_at(error)}")


def _join_attribute(place: Attribute, first: Seen, second: Seen, merger: Merger) -> Rebuild:
    """Layers often keep a tensor in an attribute that nothing reads, so that need not agree.

    Such an attribute is left with a tensor that is out of scope, and any use of it is an error.
    """
    sides = [Seen(place.default()) if x.value is Absent.UNDEFINED else x for x in (first, second)]
    traced = [leaf for side in sides for leaf in traced_leaves(side.value)]
    unusable = [leaf for leaf in traced if not merger.can_carry(leaf)]
    if not unusable:
        try:
            return sides[0].join(sides[1], merger)
        except MismatchError as error:
            unusable = [leaf for leaf in traced if merger.is_inside(leaf)]
            if not unusable:
                raise MismatchError(_mismatch(f"`{place.label}`", error)) from None
    return lambda _: unusable[0]


def traced_leaves(value: Any) -> list[SymbolicTensor]:
    """Returns the symbolic tensors in a nested value."""
    if isinstance(value, (dict, list, tuple, deque)):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in traced_leaves(item)]
    leaf = value._flow if isinstance(value, TensorArray) else value
    return [leaf] if isinstance(leaf, SymbolicTensor) else []


def mark_copy(copy: Any, originals: Sequence[Any]) -> None:
    """Notes that the containers in a value are new, but for those that it shares with another."""
    if isinstance(copy, (list, dict, tuple)) and all(copy is not each for each in originals):
        mark_born(copy)
        parts = list(map(items_of, originals))
        for index, item in items_of(copy).items():
            mark_copy(item, [part.get(index) for part in parts])


def is_stale(value: Any) -> bool:
    """Whether a value is a tensor of a branch, loop body or function whose trace has ended."""
    graph = current_graph()
    return isinstance(value, SymbolicTensor) and graph is not None and not graph.can_capture(value)


def without_writes(control_flow: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls `tf.cond` or its like, whose functions may pass values out only by returning them."""
    journal, own = Journal(), function_journal().born
    with recording(journal):
        result = control_flow(*args, **kwargs)
    journal.forget(journal.initialisers())
    for place, _ in journal.changes():
        # A traced tensor fails when it is used. Writes outside the function only count traces.
        if id(place.owner) in own and not traced_leaves(place.get()):
            raise MismatchError(
                f"`{place.label}` is changed by a function that is traced once, whatever the "
                "tensors' values. Return the new value instead, or use an `if`, `while` or `for` "
                f"statement.\n  at {journal.lines[id(place.owner)]}"
            )
    return result


def join_jumps(
    first: Jumps, second: Jumps, results: tuple[Seen, Seen], merger: Merger
) -> Callable[[Sequence[Any]], Jumps]:
    flags = list(map(merger.merge, first[:3], second[:3]))
    try:
        result = results[0].join(results[1], merger)
    except MismatchError as error:
        raise MismatchError(_mismatch("The return value", error)) from None
    return lambda chosen: Jumps(*[part(chosen) for part in (*flags, result)])


def _mismatch(what: str, error: MismatchError) -> str:
    return (
        f"{what} {error} through a statement that depends on a tensor. It must have one "
        f"structure and dtype on every path.\n  at {user_line()}"
    )


@contextmanager
def staging() -> Iterator[None]:
    """Surrounds a statement that depends on a tensor, and that an error would leave half traced."""
    graph, statement = current_graph(), user_line()
    try:
        yield
    except Exception as error:
        if not is_ours(_raised_at(error).filename) and not hasattr(error, "_staged_at"):
            vars(error)["_staged_at"] = statement
            extend_message(
                error,
                f"raised at {_raised_at(error)}\n  while tracing {statement}\n  That depends on a "
                "tensor, so every path through it is traced, whatever the tensor's value. To fail "
                "only for some values, use `assert` or tf.Assert.",
            )
        if graph is not None:
            graph.failure = error
        raise


def _raised_at(error: BaseException) -> Origin:
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return Origin(frame.f_code.co_filename, line)
