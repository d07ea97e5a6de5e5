# SPDX-License-Identifier: Apache-2.0
"""Finds the variables, modules and optimizers below an object, and gives each a key."""

from __future__ import annotations

import collections
import warnings
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from tensorlet.checkpoint.file_format import Snapshot
from tensorlet.core.context import scoped
from tensorlet.ops.variable import Variable
from tensorlet.training.module import Module
from tensorlet.training.optimizers import Optimizer

SLOT = "/@slot/"  # No attribute's name gives this, as `child_key` escapes "@" and "/".
TRACKABLE = (Variable, Module, Optimizer, list, tuple, Mapping)


def child_key(key: str, name: object) -> str:
    return below(key) + quote(str(name), safe="")


def below(key: str) -> str:
    """How the keys of all that is below an object start."""
    return f"{key}/" if key else ""


def slot_key(variable: str, optimizer: str, slot: str) -> str:
    return f"{variable}{SLOT}{child_key(optimizer, slot)}"


class ObjectGraph:
    """What can be reached from some roots, each under the shortest path to it.

    `renames` are a checkpoint's aliases, so that the keys come out as that checkpoint has them.
    """

    def __init__(self, roots: Iterable[tuple[str, Any]], renames: Mapping[str, str]) -> None:
        self.variables: list[tuple[str, Variable]] = []
        self.modules: list[tuple[str, Module]] = []
        self.optimizers: list[tuple[str, Optimizer]] = []
        self.aliases: dict[str, str] = {}
        keys: dict[int, str] = {}
        pending = collections.deque(roots)
        while pending:
            path, item = pending.popleft()
            key = renames.get(path, path)
            if id(item) in keys:
                self.aliases[path] = keys[id(item)]
                continue
            keys[id(item)] = key
            pending.extend(self._visit(key, item))

    def _visit(self, key: str, item: Any) -> Iterable[tuple[str, Any]]:
        children: Mapping[Any, Any] = {}
        if isinstance(item, Variable):
            self.variables.append((key, item))
        elif isinstance(item, Optimizer):
            self.optimizers.append((key, item))
            # Its slots are in containers, and are keyed by their variables instead.
            own = vars(item).items()
            children = {name.lstrip("_"): each for name, each in own if isinstance(each, Variable)}
        elif isinstance(item, Module):
            self.modules.append((key, item))
            children = vars(item)
        else:
            children = item if isinstance(item, Mapping) else dict(enumerate(item))
        tracked = [(name, each) for name, each in children.items() if isinstance(each, TRACKABLE)]
        keyed = {child_key(key, name): each for name, each in tracked}
        if len(keyed) < len(tracked):
            raise ValueError(f"{key} has keys that are spelled alike, such as 1 and '1'")
        return sorted(keyed.items())


def take_snapshot(roots: Iterable[tuple[str, Any]]) -> Snapshot:
    graph = ObjectGraph(roots, {})
    variables = dict(graph.variables)
    snapshot = Snapshot(aliases=graph.aliases)
    for optimizer_key, optimizer in graph.optimizers:
        snapshot.optimizers[optimizer_key] = list(optimizer.slot_names)
        for key, variable in graph.variables:
            for name in optimizer.slot_names if optimizer.has_slots(variable) else ():
                variables[slot_key(key, optimizer_key, name)] = optimizer.get_slot(variable, name)
        _warn_of_lost_slots(optimizer_key, optimizer, variables.values())
    for key, module in graph.modules:
        if module._on_new_attribute is not None:
            message = f"{key or 'root'} is not built yet, so what was restored to it is not saved"
            warnings.warn(message, stacklevel=2)
    with scoped(device=None, recorders=()):
        snapshot.values = {key: variable._fetch() for key, variable in variables.items()}
    return snapshot


def _warn_of_lost_slots(key: str, optimizer: Optimizer, saved: Iterable[Variable]) -> None:
    lost = set(map(id, optimizer.variables)) - set(map(id, saved))
    if lost:
        message = f"{len(lost)} slots of {key} are not saved, as their variables are not"
        warnings.warn(message, stacklevel=2)
