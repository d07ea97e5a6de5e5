# SPDX-License-Identifier: Apache-2.0
"""Restores a checkpoint into a program's objects, and assigns nothing unless all of it fits."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from tensorlet.checkpoint import deferred
from tensorlet.checkpoint.keys import COUNTER
from tensorlet.checkpoint.matching import Absence, Match, Owner, Site
from tensorlet.checkpoint.objects import children, is_iterator
from tensorlet.checkpoint.roots import CheckpointBase, picks
from tensorlet.checkpoint.saved_tree import PARTIAL_HINT, SavedTree
from tensorlet.checkpoint.slots import SavedSlots
from tensorlet.core.context import scoped
from tensorlet.core.tensor import EagerTensor, Reference
from tensorlet.ops.variable import Variable


class Restorer:
    """One restore, which goes on for as long as a module has saved variables left to make."""

    def __init__(self, saved: SavedTree, allow_partial: bool) -> None:
        self.saved = saved
        self.found: dict[Reference, str] = {}
        self.unused = set(saved.snapshot.values)
        self.owners: list[Owner] = []
        self.allow_partial = allow_partial
        self._used: set[str] = set()
        self._slots: list[SavedSlots] = []

    def start(self, checkpoint: CheckpointBase) -> None:
        owners, sites = picks(checkpoint, self.saved.child)
        held = {unquote(key.partition("/")[0]) for key in self.saved.unbuilt}
        held = held.union(self.saved.children("")) - {COUNTER}
        asked = [name for name in children(checkpoint) if name != COUNTER]
        has_root = any(not site.key for site in sites)
        if held and asked and not has_root and held.isdisjoint(asked):
            self.saved.refuse([f"it holds {', '.join(sorted(held))}, not {', '.join(asked)}"])
        self._restore(owners, sites, is_late=False)

    def restore_late(self, site: Site) -> None:
        if site.owner.is_checkpoint and isinstance(site.item, CheckpointBase):
            self._restore(*picks(site.item, self.saved.child, site.key), is_late=False)
        else:
            self._restore([], [site], is_late=True)

    def check_complete(self, owner: Owner) -> None:
        """Refuses a finished module that lacks a saved variable, or has one that was not saved."""
        sites = [
            Site(self.saved.child(owner.key, name), child, owner, (name,))
            for name, child in children(owner.module).items()
        ]
        if not self.allow_partial:
            others = (each for each in self.owners if each is not owner)
            missing = [key for _, key in owner.awaited()]
            self._refuse_gaps(Match(self.saved, sites, self.found), missing, others, ())
        owner.waiting.clear()

    def _restore(self, checkpoints: list[Owner], sites: list[Site], is_late: bool) -> None:
        match = Match(self.saved, sites, self.found)
        if conflicts := list(match.conflicts()):
            self.saved.refuse(conflicts)
        if not self.allow_partial:
            expected = [each for each in match.absent if self._is_expected(each, is_late)]
            missing = [each.key for each in match.absent if not self._is_expected(each, is_late)]
            self._refuse_gaps(match, missing, self.owners, expected)
        waits = [each for each in match.absent if self._may_come(each, is_late)]
        new_slots = self._plan_slots(match, waits)
        with deferred.restoring(), scoped(graph=None, device=None, recorders=()):
            self._assign(match, new_slots)
            for key, owner, path, _ in waits:
                owner.waiting.setdefault(path[0], {})[path] = key
            for owner in (*match.owners, *checkpoints):
                self.owners.append(owner)
                listener = deferred.Listener(self, owner) if self._has_more_to_do(owner) else None
                deferred.listen(owner.module, listener)

    def _is_expected(self, absence: Absence, is_late: bool) -> bool:
        """Returns whether the program looks as if it is still going to make this object."""
        if absence.has_siblings:  # A list that is being filled as we look may grow further.
            return is_late
        owner, is_in_empty_list = absence.owner, len(absence.path) > 1
        return owner.is_unbuilt or owner.is_checkpoint or (is_in_empty_list and _may_grow(owner))

    def _may_come(self, absence: Absence, is_late: bool) -> bool:
        return self._is_expected(absence, is_late) or _may_grow(absence.owner)

    def _has_more_to_do(self, owner: Owner) -> bool:
        if owner.is_checkpoint and set(self.saved.children(owner.key)) - set(vars(owner.module)):
            return True
        return bool(owner.waiting) or (owner.is_unbuilt and self._must_match(owner))

    def _must_match(self, owner: Owner) -> bool:
        """Returns whether each variable that a module makes later must be in the checkpoint."""
        if self.allow_partial or owner.key in self.saved.unbuilt:
            return False
        # Version 1 does not say which modules were saved before they were built.
        return self.saved.snapshot.version > 1 or owner.key in self.saved

    def _awaited(self, owners: Iterable[Owner], waits: Iterable[Absence]) -> set[str]:
        keys = [key for owner in owners for _, key in owner.awaited()]
        keys += [absence.key for absence in waits]
        return {leaf for key in keys for leaf in self.saved.leaves(key)}

    def _refuse_gaps(
        self, match: Match, missing: list[str], owners: Iterable[Owner], waits: Iterable[Absence]
    ) -> None:
        spare = {leaf for key in missing + match.surplus for leaf in self.saved.leaves(key)}
        spare = spare.difference(key for key, _ in match.stateful) - self._used
        if spare:
            spare -= self._awaited(owners, waits)
        gaps = [
            f"{site.key} is not in the checkpoint"
            for site in match.unsaved
            if self._needs_value(site, match)
        ]
        gaps += [f"{key} is only in the checkpoint" for key in sorted(spare)]
        if gaps:
            self.saved.refuse(gaps, PARTIAL_HINT)

    def _needs_value(self, site: Site, match: Match) -> bool:
        is_new_in_version_2 = is_iterator(site.item) or not site.path[0].isidentifier()
        if is_new_in_version_2 and self.saved.snapshot.version == 1:
            return False
        owner: Owner | None = site.owner
        while owner in match.owners:  # Up to the module that is being built, if there is one.
            owner = owner.parent
        return owner is None or owner.is_checkpoint or self._must_match(owner)

    def _plan_slots(self, match: Match, waits: Sequence[Absence]) -> list[SavedSlots]:
        saved, planned = self.saved, []
        for key, optimizer in match.optimizers:
            if key in saved.snapshot.optimizers:
                reached = self._awaited(self.owners, waits) | self._used
                reached.update(key for key, _ in match.stateful)
                planned.append(SavedSlots(saved, key, optimizer, self.unused))
                planned[-1].plan(reached, ChainMap(match.found, self.found), self.allow_partial)
        return planned

    def _assign(self, match: Match, new_slots: list[SavedSlots]) -> None:
        # Iterators go first, since only they can still fail.
        for key, item in sorted(match.stateful, key=lambda pair: isinstance(pair[1], Variable)):
            if isinstance(item, Variable):
                item.assign(EagerTensor(self.saved.snapshot.values[key]))
                for slots in self._slots:
                    slots.assign(key, item)
            else:
                item._restore_state(self.saved.states[key])
            self._used.add(key)
            self.unused.difference_update(key + suffix for suffix in self.saved.values(key))
        self.found.update(match.found)
        for slots in new_slots:
            slots.start()
            self._slots.append(slots)
            for reference, key in self.found.items():
                if isinstance(reference.deref(), Variable):
                    slots.assign(key, reference.deref())


def _may_grow(owner: Owner) -> bool:
    """A layer is complete after its first call. Nothing tells when a plain module is."""
    return owner.module._is_unbuilt(has_variables=False)
