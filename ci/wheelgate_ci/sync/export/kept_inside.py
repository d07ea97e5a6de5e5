# SPDX-License-Identifier: Apache-2.0
"""Collects what the waiting commits and the newest tree keep out of the public's sight."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from wheelgate.git.objects import EMPTY_TREE, FileChange, TreeEntry, blob_id
from wheelgate_ci.sync.content import blocks
from wheelgate_ci.sync.export.short_lived import Revision, is_excluded, split, words
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.history.view import Difference
from wheelgate_ci.sync.history.waiting import WaitingCommit

_EMPTY_FILE = blob_id(b"")
# A larger excluded file is compared whole, and not line by line.
_LARGEST_SPLIT = 1 << 20


class KeptInside:
    """Lines are given by their words, and commits by their position among those that wait."""

    def __init__(
        self,
        pair: Pair,
        waiting: Sequence[WaitingCommit],
        differences: Sequence[Difference],
        revisions: Sequence[Revision],
    ) -> None:
        self._pair, self._config = pair, pair.config
        self._short_lived = set().union(*(revision.added for revision in revisions))
        #: The last commit that has a line in a block, and the last that has a file excluded.
        self.in_block: dict[bytes, int] = {}
        self.excluded_ids: dict[str, int] = {}
        #: The short-lived lines that the newest tree has in excluded files.
        self.excluded_lines: set[bytes] = set()
        #: The commits that write a short-lived line out of sight, and the names of the new files.
        self.written_by: dict[bytes, list[int]] = defaultdict(list)
        self.new_names: dict[int, set[str]] = defaultdict(set)
        for revision in sorted(revisions, key=lambda revision: revision.index):
            self.in_block.update(dict.fromkeys(revision.wrapped, revision.index))
        deleting = {revision.index for revision in revisions if not revision.change.new}
        self._read_changes(_hidden_changes(pair, waiting, differences, deleting))
        self._read_newest_tree(len(waiting), was_read=waiting[0].trees[0] == EMPTY_TREE)

    def _read_changes(self, changes: Sequence[tuple[int, FileChange, bool]]) -> None:
        lines = self._lines([entry for _, c, _ in changes for entry in (c.old, c.new)])
        for index, change, is_outside in changes:
            before, after = next(lines), next(lines)
            for line in words(self._config, after - before) & self._short_lived:
                self.written_by[line].append(index)
                # The rest of the repository is not read again, so the line is taken to stay.
                if is_outside:
                    self.excluded_lines.add(line)
            self._note_file(index, change.new)
            if not change.old:
                self.new_names[index].add(posixpath.basename(change.path))

    def _read_newest_tree(self, index: int, was_read: bool) -> None:
        """`was_read` says that this export has read every file, so git need not search them."""
        store, tree = self._pair.internal, self._pair.tip_folder
        entries = store.entries(tree)
        excluded = [e for path, e in entries.items() if self._config.exclude.covers(path, e.mode)]
        for entry, lines in zip(excluded, self._lines(excluded)):
            self.excluded_lines |= words(self._config, lines) & self._short_lived
            self._note_file(index, entry)
        paths = entries if was_read else store.grep(tree, "BEGIN-INTERNAL")
        marked = filter(blocks.has_marker, store.contents([entries[path] for path in paths]))
        in_blocks = set().union(*(split(data).in_blocks for data in marked))
        self.in_block.update(dict.fromkeys(words(self._config, in_blocks), index))

    def _note_file(self, index: int, entry: TreeEntry | None) -> None:
        if entry and entry.id != _EMPTY_FILE:
            self.excluded_ids[entry.id] = index

    def _lines(self, entries: Sequence[TreeEntry | None]) -> Iterator[set[bytes]]:
        store = self._pair.internal
        sizes = store.sizes([entry.id for entry in entries if entry])
        small = [e if e and sizes.get(e.id, 0) <= _LARGEST_SPLIT else None for e in entries]
        return (split(data).public for data in store.contents(small))


def _hidden_changes(
    pair: Pair,
    waiting: Sequence[WaitingCommit],
    differences: Sequence[Difference],
    deleting: set[int],
) -> list[tuple[int, FileChange, bool]]:
    """What each commit writes where the public cannot see it, and if that is outside the project.

    The commits in `deleting` may move a file out of the project's folder, so their new files in
    the rest of the internal repository count too.
    """
    found = [
        (index, change, False)
        for index, difference in enumerate(differences)
        for change in difference.internal
        if index and change.new and is_excluded(pair.config, change)
    ]
    if pair.config.path:
        indices = sorted(deleting - {0})
        commits = [waiting[index].commit for index in indices]
        before = pair.internal.trees([commit.parents[0] for commit in commits])
        diffs = pair.internal.diffs([(old, new.tree) for old, new in zip(before, commits)])
        inside = f"{pair.config.path}/"
        for index, diff in zip(indices, diffs):
            found += [(index, c, True) for c in diff if not c.old and not c.path.startswith(inside)]
    return sorted(found, key=lambda item: item[0])
