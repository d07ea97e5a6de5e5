# SPDX-License-Identifier: Apache-2.0
"""Matches a checkpoint to a program's objects, and assigns nothing unless all of it fits."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tensorlet.checkpoint.file_format import Snapshot
from tensorlet.checkpoint.objects import SLOT, TRACKABLE, ObjectGraph, below, child_key, slot_key
from tensorlet.core import errors, shapes
from tensorlet.core.context import scoped
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.variable import Variable
from tensorlet.training.module import Module
from tensorlet.training.optimizers import Optimizer

COUNTER = "save_counter"
_PROBLEMS_SHOWN = 8
_PARTIAL_HINT = "; pass allow_partial=True to restore only what both have"


class CheckpointMismatchError(errors.InvalidArgumentError, ValueError):
    """A checkpoint is sound, but of other objects. TensorFlow raises either base for that."""


class Restoration:
    """The status of a restore, which goes on while a module has yet to make its variables."""

    def __init__(self, path: str | None, snapshot: Snapshot, allow_partial: bool = False) -> None:
        self._path = path
        self._saved = snapshot
        self._allow_partial = allow_partial
        self._unused = set(snapshot.values)
        self._unmatched: list[str] = []
        self._optimizers: list[tuple[str, Optimizer]] = []

    def assert_consumed(self) -> Restoration:
        """Fails unless each saved value has been restored, and each variable has had one."""
        if self._unused:
            raise AssertionError(f"{self._path} has unused values: {_some(sorted(self._unused))}")
        return self.assert_existing_objects_matched()

    def assert_existing_objects_matched(self) -> Restoration:
        """Fails unless each variable has had a value."""
        if self._unmatched:
            raise AssertionError(f"{self._path} has no values for {_some(self._unmatched)}")
        return self.assert_nontrivial_match()

    def assert_nontrivial_match(self) -> Restoration:
        if self._path is None:
            raise AssertionError("No checkpoint was given, so nothing was restored")
        return self

    def expect_partial(self) -> Restoration:
        """For TensorFlow's programs: tensorlet has no warning about unused values to silence."""
        return self

    def _restore(self, roots: Sequence[tuple[str, Any]], whole: Iterable[str]) -> None:
        """Restores below `roots`. Each saved value at or below a key in `whole` must be used."""
        graph = ObjectGraph(roots, self._saved.aliases)
        unbuilt = _unbuilt_modules(graph)
        unmatched = [key for key, _ in graph.variables if key not in self._saved.values]
        gaps = [f"{key} is not in the checkpoint" for key in unmatched]
        gaps += [f"{key} is only in the checkpoint" for key in self._extra(graph, whole, unbuilt)]
        conflicts = list(self._conflicts(graph))
        if conflicts or (gaps and not self._allow_partial):
            self._refuse(_some(conflicts) if conflicts else _some(gaps) + _PARTIAL_HINT)
        self._unmatched += unmatched
        self._optimizers += [each for each in graph.optimizers if each[0] in self._saved.optimizers]
        with scoped(graph=None, device=None, recorders=()):
            for key, variable in graph.variables:
                if key in self._saved.values:
                    self._assign(key, variable)
                    self._assign_slots(key, variable)
        for key, module in graph.modules:
            self._listen(key, module, key in unbuilt)

    def _refuse(self, reason: str) -> None:
        raise CheckpointMismatchError(f"{self._path} does not fit what it is to restore: {reason}")

    def _conflicts(self, graph: ObjectGraph) -> Iterator[str]:
        for key, variable in graph.variables:
            if key in self._saved.values:
                saved = Spec.of(self._saved.values[key])
                fits = shapes.compatible(saved.shape, variable._dims)
                if saved.dtype is not variable.dtype or not fits:
                    yield f"{key} was saved as {saved}, but is {variable._spec}"
        for key, optimizer in graph.optimizers:
            slots = list(optimizer.slot_names)
            if self._saved.optimizers.get(key, slots) != slots:
                yield f"{key} was saved with slots {self._saved.optimizers[key]}, but has {slots}"

    def _extra(self, graph: ObjectGraph, whole: Iterable[str], unbuilt: set[str]) -> list[str]:
        """The saved values that should have a variable, and that no module can yet make one for."""
        wanted = tuple(map(below, whole))
        modules = dict(graph.modules)
        spare = self._unused.difference(key for key, _ in graph.variables)
        return sorted(
            key
            for key in spare
            if SLOT not in key
            and below(key).startswith(wanted)
            and not any(_may_make(modules[owner], owner, key) for owner in unbuilt)
        )

    def _assign(self, key: str, variable: Variable) -> None:
        variable.assign(EagerTensor(self._saved.values[key]))
        self._unused.discard(key)

    def _assign_slots(self, key: str, variable: Variable) -> None:
        for optimizer_key, optimizer in self._optimizers:
            for name in optimizer.slot_names:
                saved_as = slot_key(key, optimizer_key, name)
                if saved_as in self._saved.values:
                    self._assign(saved_as, optimizer.get_slot(variable, name))
                elif optimizer.has_slots(variable):  # It was saved before its first step.
                    optimizer.get_slot(variable, name).assign(zeros_like(variable))

    def _listen(self, key: str, module: Module, is_unbuilt: bool) -> None:
        """Has a module report its new attributes while saved values wait for them."""
        vars(module).pop("_on_new_attribute", None)
        waiting = (each for each in self._unused if SLOT not in each)
        if is_unbuilt and any(_may_make(module, key, each) for each in waiting):
            vars(module)["_on_new_attribute"] = functools.partial(self._restore_late, key, module)

    def _restore_late(self, owner: str, module: Module, name: str, value: Any) -> None:
        path = child_key(owner, name)
        key = self._saved.aliases.get(path, path)
        is_new = getattr(module, name, None) is None
        if is_new and isinstance(value, TRACKABLE):
            self._restore([(path, value)], whole=[key])
            self._listen(owner, module, is_unbuilt=True)


def restore(
    path: str, snapshot: Snapshot, roots: Sequence[tuple[str, Any]], allow_partial: bool
) -> Restoration:
    """Restores some of the objects that were saved. Each of those must match as a whole."""
    restoration = Restoration(path, snapshot, allow_partial)
    held = {key.partition("/")[0] for key in (*snapshot.values, *snapshot.aliases)} - {COUNTER}
    keys = [key for key, _ in roots if key != COUNTER]
    if held and keys and all(key and key.partition("/")[0] not in held for key in keys):
        restoration._refuse(f"it holds {_some(sorted(held))}, not {_some(keys)}")
    restoration._restore(roots, whole=[snapshot.aliases.get(key, key) for key in keys])
    return restoration


def _unbuilt_modules(graph: ObjectGraph) -> set[str]:
    """The keys of the modules that have no variable yet."""
    built = {""} if any(key != COUNTER for key, _ in graph.variables) else set()
    for key, _ in graph.variables:
        while key := key.rpartition("/")[0]:
            built.add(key)
    return {key for key, _ in graph.modules} - built


def _may_make(module: Module, owner: str, key: str) -> bool:
    """Whether `key` is below an attribute that the module has not set yet."""
    name = key.removeprefix(below(owner)).partition("/")[0]
    return key.startswith(below(owner)) and vars(module).get(name) is None


def _some(items: Sequence[str]) -> str:
    more = len(items) - _PROBLEMS_SHOWN
    return ", ".join(items[:_PROBLEMS_SHOWN]) + (f" and {more} more" if more > 0 else "")
