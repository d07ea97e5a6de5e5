# SPDX-License-Identifier: Apache-2.0
"""Collects a program's state into a snapshot."""

from __future__ import annotations

import functools
from typing import Any, Optional

from tensorlet.checkpoint.deferred import Listener, Restorer, catch_up
from tensorlet.checkpoint.file_format import Snapshot
from tensorlet.checkpoint.keys import COUNTER, POSITION, STATE, child_key, slot_key
from tensorlet.checkpoint.objects import ObjectGraph, is_tracked
from tensorlet.checkpoint.saved_tree import SavedTree
from tensorlet.checkpoint.slots import SavedSlots
from tensorlet.core import errors
from tensorlet.core.dtypes import Array
from tensorlet.core.tensor import Reference
from tensorlet.ops.variable import Variable
from tensorlet.training.module import Module
from tensorlet.training.optimizer import Optimizer

_Trained = tuple[int, Optional[str], dict[str, Array]]
"""A variable's position among those of an optimizer, its key if it is saved too, and its slots."""


def take_snapshot(roots: list[tuple[str, Any]]) -> Snapshot:
    return _Collector(catch_up(roots)).snapshot


class _Collector:
    """Besides the program's variables, it takes the restored values that still wait for theirs.

    Otherwise a save between a restore and the model's first call would lose the model.
    """

    def __init__(self, graph: ObjectGraph) -> None:
        self._graph = graph
        self.snapshot = Snapshot(aliases=dict(graph.aliases))
        self._new_keys: dict[SavedTree, dict[str, str]] = {}
        self._refuse_sets()
        self._add_stateful()
        self._add_modules()
        for key, optimizer in graph.of_type(Optimizer):
            self._add_optimizer(key, optimizer)

    def _refuse_sets(self) -> None:
        for key, members in self._graph.of_type((set, frozenset)):
            items = [each.deref() if isinstance(each, Reference) else each for each in members]
            inside = ObjectGraph((key, item) for item in items if is_tracked(item))
            if any(id(item) not in self._graph.keys for _, item in inside.stateful()):
                raise ValueError(f"{key} is a set, which has no order to save in: use a list")

    def _add_stateful(self) -> None:
        values, seen = self.snapshot.values, set()
        for key, item in self._graph.stateful():
            if key in seen:
                raise ValueError(f"{key} names both an attribute of root and another object")
            seen.add(key)
            if isinstance(item, Variable):
                values[key] = item._fetch()
            else:
                values.update(
                    (key + STATE + name, x) for name, x in item._checkpoint_state().items()
                )

    def _add_modules(self) -> None:
        with_variables = set()
        for key, _ in self._graph.of_type(Variable):
            while key and key != COUNTER:
                with_variables.add(key := key.rpartition("/")[0])
        for key, module in self._graph.of_type(Module):
            listener, awaited = module._restore_listener, []
            if isinstance(listener, Listener):
                # What a built module lacks under `allow_partial` was passed over on purpose.
                if listener.owner.is_unbuilt or not listener.restorer.allow_partial:
                    awaited = list(listener.owner.awaited())
                for path, saved_key in awaited:
                    new_key = functools.reduce(child_key, path, key)
                    self._carry_over(listener.restorer, saved_key, new_key)
            if not awaited and module._is_unbuilt(key in with_variables):
                self.snapshot.unbuilt.append(key)

    def _carry_over(self, restorer: Restorer, saved_key: str, key: str) -> None:
        saved, keys = restorer.saved, self._graph.keys
        if saved not in self._new_keys:
            restored = [(old, id(each.deref())) for each, old in restorer.found.items()]
            self._new_keys[saved] = {old: keys[each] for old, each in restored if each in keys}
        if (first := self._new_keys[saved].setdefault(saved_key, key)) != key:
            self.snapshot.aliases[key] = first
            return
        if saved_key in saved.snapshot.optimizers:
            raise errors.FailedPreconditionError(f"The optimizer {key} must be made before a save")
        self.snapshot.values.update((key + end, x) for end, x in saved.values(saved_key).items())
        for name, child in saved.children(saved_key).items():
            self._carry_over(restorer, child, child_key(key, name))

    def _add_optimizer(self, key: str, optimizer: Optimizer) -> None:
        trained = self._slots_of(optimizer) + self._waiting_slots_of(optimizer)
        self.snapshot.optimizers[key] = list(optimizer.slot_names)
        order = self.snapshot.trained[key] = []
        for _, variable_key, slots in sorted(trained, key=lambda each: each[0]):
            order.append(variable_key or f"{key}{POSITION}{len(order)}")
            self.snapshot.values.update(
                (slot_key(order[-1], key, name), x) for name, x in slots.items()
            )

    def _slots_of(self, optimizer: Optimizer) -> list[_Trained]:
        trained = []
        for variable, position in optimizer._positions.items():
            slots = {
                name: slot._fetch() for name, slot in optimizer._slots.get(variable, {}).items()
            }
            trained.append((position, self._graph.keys.get(id(variable.deref())), slots))
        return trained

    def _waiting_slots_of(self, optimizer: Optimizer) -> list[_Trained]:
        waiting = optimizer._before_new_variable
        if not isinstance(waiting, SavedSlots):
            return []
        new_keys, orphans = self._new_keys.get(waiting.saved, {}), set(waiting.orphans)
        return [
            (position, new_keys.get(old), waiting.values(old))
            for old, position in waiting.pending.items()
            if old in new_keys or old in orphans
        ]
