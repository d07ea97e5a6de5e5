# SPDX-License-Identifier: Apache-2.0
"""Notices the variables that a module makes after a restore.

A module reports each attribute that is set. A list or dict cannot report anything, so while one
is waited for, it is looked at just before any new variable is used.
"""

from __future__ import annotations

import collections
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from tensorlet.checkpoint.matching import Owner, Path, Site
from tensorlet.checkpoint.objects import ObjectGraph, descend, is_tracked
from tensorlet.checkpoint.saved_tree import SavedTree
from tensorlet.core.tensor import Reference
from tensorlet.ops.variable import FIRST_USE_HOOKS, Variable
from tensorlet.training.module import Module


class Restorer(Protocol):
    """The restore that a listener belongs to."""

    saved: SavedTree
    found: dict[Reference, str]
    allow_partial: bool

    def restore_late(self, site: Site) -> None: ...

    def check_complete(self, owner: Owner) -> None: ...


_lock = threading.RLock()
_is_restoring = False
# By their module's id. A module keeps its listener alive, so this need not keep either.
_polled: collections.OrderedDict[int, Callable[[], Listener | None]] = collections.OrderedDict()
_USES_WATCHED = 16  # A variable that is in no awaited list after so many uses is someone else's.


@contextmanager
def restoring() -> Iterator[None]:
    """Keeps other threads out, and the restore's own use of variables from starting another."""
    global _is_restoring
    with _lock:
        outer, _is_restoring = _is_restoring, True
        try:
            yield
        finally:
            _is_restoring = outer


def listen(module: Module, listener: Listener | None) -> None:
    """Replaces whatever an earlier restore has left on a module."""
    vars(module).pop("_restore_listener", None)
    _polled.pop(id(module), None)
    if listener is not None:
        vars(module)["_restore_listener"] = listener
        listener.update_polling()


class Listener:
    """Restores what one module makes, as the module makes it."""

    def __init__(self, restorer: Restorer, owner: Owner) -> None:
        self.restorer, self.owner = restorer, owner

    def before_assignment(self, name: str, value: Any) -> None:
        if not is_tracked(value) or not self._expects(name, value):
            return
        waiting, key = self.owner.waiting, self.restorer.saved.child(self.owner.key, name)
        with restoring():
            replaced = waiting.pop(name, {})
            try:
                self.restorer.restore_late(Site(key, value, self.owner, (name,)))
            except BaseException:
                waiting[name] = replaced
                raise
            self.update_polling()

    def _expects(self, name: str, value: Any) -> bool:
        owner = self.owner
        if owner.waiting.get(name):
            return True
        if ObjectGraph([(name, vars(owner.module).get(name))]).stateful():
            return False  # The program replaces what was restored.
        if owner.is_checkpoint:
            return name in self.restorer.saved.children(owner.key)
        # A new head on a module that has all its values is no sign of a wrong checkpoint.
        is_addition = isinstance(value, Module) and not any(owner.waiting.values())
        return owner.is_unbuilt and not is_addition

    def catch_up(self, until: Variable | None = None) -> bool:
        """Restores what has appeared. Stops, and returns true, once that includes `until`."""
        with restoring():
            while arrived := next(self._arrivals(), None):
                path, key, item = arrived
                group = self.owner.waiting[path[0]]
                del group[path]
                try:
                    self.restorer.restore_late(Site(key, item, self.owner, path))
                except BaseException:
                    group[path] = key
                    raise
                if until is not None and until.ref() in self.restorer.found:
                    break
            self.update_polling()
            return until is not None and until.ref() in self.restorer.found

    def _arrivals(self) -> Iterator[tuple[Path, str, Any]]:
        for path, key in self.owner.awaited():
            item = descend(self.owner.module, path)
            if is_tracked(item):
                yield path, key, item

    def finish(self) -> None:
        self.catch_up()
        self.restorer.check_complete(self.owner)
        listen(self.owner.module, None)

    def update_polling(self) -> None:
        """Has the module looked at while it waits for more than plain attributes."""
        module = id(self.owner.module)
        if any(len(path) > 1 or not path[0].isidentifier() for path, _ in self.owner.awaited()):
            # A program may keep a list, and drop the `Checkpoint` that it was restored through.
            _polled[module] = (lambda: self) if self.owner.is_checkpoint else weakref.ref(self)
            _polled.move_to_end(module, last=False)
        else:
            _polled.pop(module, None)


def catch_up(roots: list[tuple[str, Any]]) -> ObjectGraph:
    """Restores all that has appeared below some roots, and returns the objects there."""
    graph = ObjectGraph(roots)
    for listener in filter(None, [each() for each in _polled.values()]):
        if listener.owner.is_checkpoint or id(listener.owner.module) in graph.keys:
            listener.catch_up()
    return graph


def _before_first_use(variable: Variable) -> None:
    if not _polled:
        return
    with _lock:
        if _is_restoring:
            return
        # Unless it is restored now, it may be put into a list later: its next use must look again.
        uses = vars(variable)["_uses"] = vars(variable).get("_uses", 0) + 1
        if uses < _USES_WATCHED:
            vars(variable).pop("handle", None)
        for _ in range(len(_polled)):
            module, reference = next(iter(_polled.items()))
            if (listener := reference()) is None:
                del _polled[module]
            elif listener.catch_up(until=variable):
                return
            elif module in _polled:  # Modules tend to be built in order, so the next goes first.
                _polled.move_to_end(module)
            if not _polled:
                return


FIRST_USE_HOOKS.append(_before_first_use)
