# SPDX-License-Identifier: Apache-2.0
"""A checkpoint that has been read, as the tree of objects that it was saved from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NoReturn
from urllib.parse import unquote

from tensorlet.checkpoint.file_format import Snapshot
from tensorlet.checkpoint.keys import SLOT, STATE, child_key
from tensorlet.core import errors
from tensorlet.core.dtypes import Array

PARTIAL_HINT = "; pass allow_partial=True to restore only what both have"
_PROBLEMS_SHOWN = 8


class CheckpointMismatchError(errors.InvalidArgumentError, ValueError):
    """A checkpoint is sound, but of other objects. TensorFlow raises either base for that."""


class SavedTree:
    """Answers what is saved below a key. The leaves are variables and iterators."""

    def __init__(self, path: str | None, snapshot: Snapshot) -> None:
        self.path, self.snapshot = path, snapshot
        self.unbuilt = set(snapshot.unbuilt)
        self.states: dict[str, dict[str, Array]] = {}
        self._leaves: set[str] = set()
        self._children: dict[str, dict[str, str]] = {}
        for key, value in snapshot.values.items():
            if SLOT not in key:
                leaf, is_state, name = key.partition(STATE)
                if is_state:
                    self.states.setdefault(leaf, {})[name] = value
                self._leaves.add(leaf)
                self._link(leaf, leaf)
        # An alias counts if it leads to a value, which it may do through another alias.
        unlinked = dict(snapshot.aliases)
        while useful := [path for path, target in unlinked.items() if target in self]:
            for alias in useful:
                self._link(alias, unlinked.pop(alias))

    def _link(self, path: str, target: str) -> None:
        while path:
            parent, _, name = path.rpartition("/")
            is_known = parent in self._children
            self._children.setdefault(parent, {})[unquote(name)] = target
            path = target = "" if is_known else parent

    def __contains__(self, key: str) -> bool:
        return key in self._leaves or key in self._children

    def children(self, key: str) -> dict[str, str]:
        """Returns the key of each child that has values, by the child's name."""
        return self._children.get(key, {})

    def child(self, key: str, name: str) -> str:
        """Returns the key that a child has, or would have."""
        path = child_key(key, name)
        return self.snapshot.aliases.get(path, path)

    def leaves(self, key: str) -> Iterator[str]:
        """Yields the variables and iterators at or below a key, without following aliases."""
        if key in self._leaves:
            yield key
        for name, child in self.children(key).items():
            if child == child_key(key, name):
                yield from self.leaves(child)

    def values(self, key: str) -> dict[str, Array]:
        """Returns the arrays of one leaf, by what follows the leaf's key in theirs."""
        if key in self.snapshot.values:
            return {"": self.snapshot.values[key]}
        return {STATE + name: value for name, value in self.states.get(key, {}).items()}

    def refuse(self, problems: Sequence[str], hint: str = "") -> NoReturn:
        reason = some(problems) + hint
        raise CheckpointMismatchError(f"{self.path} does not fit what it is to restore: {reason}")


def some(items: Sequence[str]) -> str:
    """Joins the first few items for a message."""
    more = len(items) - _PROBLEMS_SHOWN
    return ", ".join(items[:_PROBLEMS_SHOWN]) + (f" and {more} more" if more > 0 else "")
