# SPDX-License-Identifier: Apache-2.0
"""Keeps an import out of the public history when a later one of the same ref replaces it.

The contributor may have force-pushed a password away. The commits between the two imports are
therefore exported without the first, and the second carries what is left of both.
"""

from __future__ import annotations

from collections.abc import Sequence

from wheelgate.git import merge
from wheelgate.git.objects import FileChange, TreeEntry
from wheelgate.git.writing import WritableStore
from wheelgate_ci.sync.history.waiting import WaitingCommit


def release_points(waiting: Sequence[WaitingCommit]) -> list[int]:
    """For each waiting commit, the index of the one whose export carries its changes."""
    points = list(range(len(waiting)))
    last: dict[str, int] = {}
    for index in reversed(range(len(waiting))):
        refs = [origin.ref for origin in waiting[index].imports]
        points[index] = max((points[last.setdefault(ref, index)] for ref in refs), default=index)
    return points


class DeferredChanges:
    """The changes of replaced imports, held back until the last import of their ref."""

    def __init__(self, public: WritableStore) -> None:
        self._public = public
        self._releases: set[int] = set()
        #: For each held path, the commit that releases it and what the public sees until then.
        self._until: dict[str, int] = {}
        self._shown: dict[str, TreeEntry | None] = {}
        #: The newest entry of every path that has changed since holding began.
        self._latest: dict[str, TreeEntry | None] = {}

    def hold(self, changes: Sequence[FileChange], until: int) -> None:
        self._releases.add(until)
        for path, old, new, _ in changes:
            self._until[path] = max(until, self._until.get(path, until))
            self._shown.setdefault(path, old)
            self._latest[path] = new

    def releases_at(self, index: int) -> bool:
        return index in self._releases

    def edits(self, index: int, changes: Sequence[FileChange]) -> dict[str, TreeEntry | None]:
        """The edits that the export of the waiting commit `index` makes, given its changes."""
        edits = {change.path: change.new for change in changes}
        if not self._until:
            return edits
        self._latest.update(edits)
        if self.releases_at(index):
            self._until = {path: until for path, until in self._until.items() if until > index}
            self._shown = {path: self._shown[path] for path in self._until}
            # Not the released paths alone: deleting one deletes a folder that took its name.
            edits = dict(self._latest)
        edits = {path: entry for path, entry in edits.items() if path not in self._until}
        for path, old, new, _ in changes:
            if path in self._until:
                merged = merge.files(self._public, old, self._shown[path], new)
                # A change that builds on the held one waits with it.
                if merged:
                    edits[path] = self._shown[path] = merged
        if not self._until:
            self._latest.clear()
        return edits
