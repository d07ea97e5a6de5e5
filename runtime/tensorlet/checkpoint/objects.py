# SPDX-License-Identifier: Apache-2.0
"""Finds the variables, iterators, modules and optimizers below an object."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Mapping
from typing import Any

from tensorlet.checkpoint.keys import child_key
from tensorlet.core import nest
from tensorlet.ops.variable import Variable
from tensorlet.training.module import Module
from tensorlet.training.optimizer import Optimizer

_OPTIMIZER_BOOKKEEPING = ("_slots", "_positions", "_undecayed")


def is_iterator(item: Any) -> bool:
    """Returns whether this is a dataset's iterator, which saves and restores its own position."""
    return hasattr(type(item), "_checkpoint_state")


def is_stateful(item: Any) -> bool:
    return isinstance(item, Variable) or is_iterator(item)


def is_tracked(item: Any) -> bool:
    """Returns whether a checkpoint saves this object, or looks inside it."""
    kinds = (Module, Optimizer, set, frozenset)
    return nest.is_nested(item) or isinstance(item, kinds) or is_stateful(item)


def children(item: Any) -> dict[str, Any]:
    """Returns the tracked objects directly below one, in order of name. A set has no names."""
    named: Iterable[tuple[Any, Any]] = ()
    if isinstance(item, Module):
        named = item._saved_attributes().items()
    elif isinstance(item, Optimizer):
        own = vars(item).items()
        named = [(name.lstrip("_"), x) for name, x in own if name not in _OPTIMIZER_BOOKKEEPING]
    elif nest.is_nested(item):
        named = item.items() if isinstance(item, Mapping) else enumerate(item)
    tracked = [(str(name), child) for name, child in named if is_tracked(child)]
    by_name = dict(tracked)
    if len(by_name) < len(tracked):
        raise ValueError(
            f"A {type(item).__name__} has keys that are spelled alike, such as 1 and '1'"
        )
    return dict(sorted(by_name.items()))


def descend(item: Any, path: Iterable[str]) -> Any:
    """Returns what a path of names leads to, or `None`, without listing the objects beside it."""
    for name in path:
        if isinstance(item, Module):
            item = item._saved_attribute(name)
        elif isinstance(item, Mapping):
            item = _entry(item, name)
        elif isinstance(item, (list, tuple, collections.deque)) and name.isdecimal():
            item = item[int(name)] if int(name) < len(item) else None
        else:
            return None
    return item


def _entry(mapping: Mapping[Any, Any], name: str) -> Any:
    if name in mapping or isinstance(next(iter(mapping), ""), str):
        return mapping.get(name)
    return next((value for key, value in mapping.items() if str(key) == name), None)


class ObjectGraph:
    """What can be reached from some roots, each under the shortest path to it."""

    def __init__(self, roots: Iterable[tuple[str, Any]]) -> None:
        self.objects: list[tuple[str, Any]] = []
        self.keys: dict[int, str] = {}  # By the object's id.
        self.aliases: dict[str, str] = {}
        pending = collections.deque(roots)
        while pending:
            key, item = pending.popleft()
            if id(item) in self.keys:
                self.aliases[key] = self.keys[id(item)]
                continue
            self.keys[id(item)] = key
            self.objects.append((key, item))
            pending.extend((child_key(key, name), child) for name, child in children(item).items())

    def of_type(self, kind: Any) -> list[tuple[str, Any]]:
        return [(key, item) for key, item in self.objects if isinstance(item, kind)]

    def stateful(self) -> list[tuple[str, Any]]:
        return [(key, item) for key, item in self.objects if is_stateful(item)]
