# SPDX-License-Identifier: Apache-2.0
"""Walks a program's objects beside a saved tree, to see what each side has. It changes nothing."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tensorlet.checkpoint.keys import COUNTER
from tensorlet.checkpoint.objects import children, is_iterator, is_stateful
from tensorlet.checkpoint.saved_tree import SavedTree
from tensorlet.core import shapes
from tensorlet.core.dtypes import Array
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Reference
from tensorlet.ops.variable import Variable
from tensorlet.training.module import Module
from tensorlet.training.optimizer import Optimizer

Path = tuple[str, ...]
"""The name of a module's attribute, then any positions or keys in the containers there."""


@dataclass(eq=False)
class Owner:
    """A module that a restore has reached, and the saved objects that it has still to make."""

    module: Module
    key: str
    parent: Owner | None = None
    is_checkpoint: bool = False
    """A `Checkpoint` only picks some of what was saved, so nothing is missing from it."""
    has_variables: bool = False
    is_unbuilt: bool = False
    waiting: dict[str, dict[Path, str]] = field(default_factory=dict)
    """The saved key for each path that leads to nothing yet, grouped by attribute."""

    def awaited(self) -> Iterator[tuple[Path, str]]:
        for group in self.waiting.values():
            yield from group.items()


class Site(NamedTuple):
    """An object of the program, the key that it would be saved under, and where it is held."""

    key: str
    item: Any
    owner: Owner
    path: Path


class Absence(NamedTuple):
    """A saved object that the program lacks."""

    key: str
    owner: Owner
    path: Path
    has_siblings: bool
    """Whether its list or dict holds other objects, and so looks complete."""


class Match:
    """Pairs objects with saved keys. Objects in `known` were paired by an earlier match."""

    def __init__(
        self, saved: SavedTree, sites: Iterable[Site], known: Mapping[Reference, str]
    ) -> None:
        self._saved = saved
        self.found: dict[Reference, str] = {}
        self.stateful: list[tuple[str, Any]] = []
        self.optimizers: list[tuple[str, Optimizer]] = []
        self.owners: list[Owner] = []
        self.unsaved: list[Site] = []
        self.absent: list[Absence] = []
        self.surplus: list[str] = []  # Saved objects whose place the program has filled otherwise.
        self._visited = collections.ChainMap[Reference, str]({}, known)  # type: ignore[arg-type]
        # Paths that the checkpoint has go first, since an object may also have others.
        self._in_both: collections.deque[Site] = collections.deque()
        self._in_program: collections.deque[Site] = collections.deque()
        self._enqueue(sites)
        while self._in_both or self._in_program:
            self._visit((self._in_both or self._in_program).popleft())
        for owner in self.owners:
            owner.is_unbuilt = owner.module._is_unbuilt(owner.has_variables)

    def _enqueue(self, sites: Iterable[Site]) -> None:
        for site in sites:
            (self._in_both if site.key in self._saved else self._in_program).append(site)

    def _visit(self, site: Site) -> None:
        key, item, reference = site.key, site.item, Reference(site.item)
        holder: Owner | None = site.owner
        while isinstance(item, Variable) and holder is not None and not holder.has_variables:
            holder.has_variables, holder = True, holder.parent
        if reference in self._visited:
            if self._visited[reference] != key:
                self.surplus.append(key)
        elif is_stateful(item):
            self._visited[reference] = key
            self._pair(site)
        else:
            self._enter(site)

    def _pair(self, site: Site) -> None:
        saved = self._saved.states if is_iterator(site.item) else self._saved.snapshot.values
        if site.key in saved:
            self.found[Reference(site.item)] = site.key
            self.stateful.append((site.key, site.item))
        else:
            self.unsaved.append(site)
            self.surplus.append(site.key)

    def _enter(self, site: Site) -> None:
        key, item, owner, path = site
        present, saved = children(item), self._saved
        if present:  # Python shares one empty tuple, which ties no two places together.
            self._visited[Reference(item)] = key
        if isinstance(item, (Module, Optimizer)):
            self._visited[Reference(item)] = self.found[Reference(item)] = key
        missing = {
            name: child for name, child in saved.children(key).items() if name not in present
        }
        if isinstance(item, Module):
            if owner.is_checkpoint and key == owner.key:  # A root shares its key with a checkpoint.
                own = {COUNTER, *vars(owner.module), *saved.snapshot.optimizers}
                missing = {name: child for name, child in missing.items() if name not in own}
            owner, path = Owner(item, key, owner), ()
            self.owners.append(owner)
        if isinstance(item, Optimizer):
            self.optimizers.append((key, item))
            self.surplus += missing.values()
        else:
            # Positions go in the order in which a list is filled: 9 before 10.
            for name, child in sorted(missing.items(), key=lambda pair: len(pair[0])):
                if not f"{key}/".startswith(f"{child}/") and child:  # Not a link back to a parent.
                    self.absent.append(Absence(child, owner, (*path, name), bool(path and present)))
        if saved.values(key):
            self.surplus.append(key)
        self._enqueue(
            Site(saved.child(key, name), child, owner, (*path, name))
            for name, child in present.items()
        )

    def conflicts(self) -> Iterator[str]:
        """Yields a sentence for each pair whose two sides disagree."""
        snapshot = self._saved.snapshot
        for key, item in self.stateful:
            if isinstance(item, Variable):
                yield from misfit(key, snapshot.values[key], item)
        for key, optimizer in self.optimizers:
            slots = list(optimizer.slot_names)
            if snapshot.optimizers.get(key, slots) != slots:
                yield f"{key} was saved with slots {snapshot.optimizers[key]}, but has {slots}"


def misfit(key: str, value: Array, variable: Variable) -> Iterator[str]:
    """Yields a sentence if the variable cannot take the value."""
    saved = Spec.of(value)
    if saved.dtype is not variable.dtype or not shapes.compatible(saved.shape, variable._dims):
        yield f"{key} was saved as {saved}, but is {variable._spec}"
