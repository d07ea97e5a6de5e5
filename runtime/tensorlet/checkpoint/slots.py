# SPDX-License-Identifier: Apache-2.0
"""Restores an optimizer's slots: by their variable's key, or by its position if it has none."""

from __future__ import annotations

import collections
from collections.abc import Collection, Container

from tensorlet.checkpoint.keys import POSITION, SLOT, slot_key
from tensorlet.checkpoint.matching import misfit
from tensorlet.checkpoint.saved_tree import PARTIAL_HINT, SavedTree
from tensorlet.core.context import scoped
from tensorlet.core.dtypes import Array
from tensorlet.core.tensor import EagerTensor, Reference
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.variable import Variable
from tensorlet.training.optimizer import Optimizer


class SavedSlots:
    """One saved optimizer's slots, on their way into an optimizer of the program.

    The slots of a variable that this restore does not reach are orphans. They go, in order, to the
    variables that the optimizer is given and that this restore does not reach either.
    """

    def __init__(self, saved: SavedTree, key: str, optimizer: Optimizer, unused: set[str]) -> None:
        self.saved, self._key, self._optimizer, self._unused = saved, key, optimizer, unused
        trained = saved.snapshot.trained.get(key)
        self._is_ordered = trained is not None
        if trained is None:  # Version 1 did not record the order.
            slots = [each.partition(SLOT)[0] for each in saved.snapshot.values if SLOT in each]
            trained = [each for each in dict.fromkeys(slots) if self.values(each)]
        self.pending = {variable: position for position, variable in enumerate(trained)}
        self.orphans: collections.deque[str] = collections.deque()
        self._by_position: list[tuple[str, Variable]] = []
        self._by_key: Container[Reference] = ()

    def values(self, variable_key: str) -> dict[str, Array]:
        """Returns the saved slots of one variable, by name."""
        saved = self.saved.snapshot.values
        keys = {
            name: slot_key(variable_key, self._key, name) for name in self._optimizer.slot_names
        }
        return {name: saved[key] for name, key in keys.items() if key in saved}

    def plan(
        self, reached: Collection[str], by_key: Container[Reference], allow_partial: bool
    ) -> None:
        """Finds the orphans, and pairs them with the variables that the optimizer already has."""
        self._by_key = by_key
        self.orphans.extend(key for key in self.pending if key not in reached)
        if allow_partial:  # A position means little once the two sides may differ.
            self.orphans = collections.deque(key for key in self.orphans if POSITION in key)
        positions = self._optimizer._positions
        for reference in sorted(positions, key=positions.__getitem__):
            if self.orphans and reference not in by_key:
                self._by_position.append((self._take_orphan(reference.deref()), reference.deref()))

    def start(self) -> None:
        """Forgets the optimizer's own progress, and assigns what `plan` has paired."""
        optimizer = self._optimizer
        for slots in optimizer._slots.values():
            for slot in slots.values():
                slot.assign(zeros_like(slot))
        for key, variable in self._by_position:
            self.assign(key, variable)
        optimizer._before_new_variable = self if self.pending else None

    def assign(self, key: str, variable: Variable) -> None:
        optimizer = self._optimizer
        if key in self.pending:
            optimizer._positions[variable.ref()] = self.pending.pop(key)
        for name, value in self.values(key).items():
            optimizer._positions.setdefault(variable.ref(), len(optimizer._positions))
            optimizer.get_slot(variable, name).assign(EagerTensor(value))
            self._unused.discard(slot_key(key, self._key, name))
        if not self.pending:
            optimizer._before_new_variable = None

    def __call__(self, variable: Variable) -> None:
        """Gives a variable that is new to the optimizer the next orphan's slots."""
        _ = variable.handle  # Its first use may yet restore it by its key.
        while self.orphans and self.orphans[0] not in self.pending:
            self.orphans.popleft()
        if self.orphans and variable.ref() not in self._by_key:
            with scoped(graph=None, device=None, recorders=()):
                self.assign(self._take_orphan(variable), variable)

    def _take_orphan(self, variable: Variable) -> str:
        key = self.orphans[0]
        if not self._is_ordered:
            problem = f"the slots of {self._key} need {key} in the same restore"
            self.saved.refuse([problem], PARTIAL_HINT)
        for name, value in self.values(key).items():
            if problems := list(misfit(slot_key(key, self._key, name), value, variable)):
                self.saved.refuse(problems)
        return self.orphans.popleft()
