# SPDX-License-Identifier: Apache-2.0
"""Finds content that one waiting commit would publish, although a later one keeps it internal.

Somebody commits a line, sees the mistake, and wraps it in a block or moves its file to an excluded
folder. The newest tree is then clean, but an export commit by commit would publish the mistake.
Only short-lived content is in question, and only if no public file holds it anyway.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property

from wheelgate.git.objects import EMPTY_TREE, FileChange, TreeEntry, blob_id, encode_path
from wheelgate_ci.sync.content.leaks import Leak
from wheelgate_ci.sync.export.short_lived import Revision, is_excluded, revisions, split, words
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.history.view import Difference
from wheelgate_ci.sync.history.waiting import WaitingCommit

_RULE = "marked-later"
_EMPTY_FILE = blob_id(b"")
# Excluded files share lines such as `import os` with public ones by chance. Unless a commit moves
# them there, shared lines count if they are most of what was added, and have this many characters.
_TELLING_LENGTH = 16
# A line that is edited as it is wrapped is found by likeness, which is slow for many pairs.
_LIKENESS, _MOST_PAIRS = 0.75, 10_000
# A larger excluded file is compared whole, and not line by line.
_LARGEST_SPLIT = 1 << 20


def find(
    pair: Pair,
    parent: str | None,
    waiting: Sequence[WaitingCommit],
    differences: Sequence[Difference],
) -> Iterator[tuple[int, Leak]]:
    """The first such leak in each file, with the position of the commit that would publish it."""
    by_path = revisions(pair, differences)
    if not any(each.added or not each.change.new for found in by_path.values() for each in found):
        return
    kept = _KeptInside(pair, waiting, differences, by_path)
    public = _PublicAnyway(pair, parent)
    for path, found in by_path.items():
        if pair.config.allows(_RULE, path):
            continue
        for revision, line in kept.suspects(found):
            if line not in public.lines:
                yield revision.index, Leak(_RULE, _describe(revision, line), path)
                break


def _describe(revision: Revision, line: bytes) -> str:
    path, _, entry, _ = revision.change
    if line in (encode_path(path), entry and entry.id.encode()):
        return f"{path} is a file that a later commit keeps internal"
    shown = line.decode(errors="replace")[:80]
    return f"{path} has a line that a later commit keeps internal, with the words {shown!r}"


class _KeptInside:
    """What the later commits keep internal, each with the position of the last commit that does."""

    def __init__(
        self,
        pair: Pair,
        waiting: Sequence[WaitingCommit],
        differences: Sequence[Difference],
        by_path: dict[str, list[Revision]],
    ) -> None:
        self._pair, self._config = pair, pair.config
        every = [revision for found in by_path.values() for revision in found]
        self._sought = set().union(*(revision.added for revision in every))
        self._in_blocks: dict[bytes, int] = {}
        self._in_excluded: dict[bytes, int] = {}
        self._excluded_ids: dict[str, int] = {}
        #: The lines and the file names that each commit adds where the public cannot see them.
        self._moved_lines: dict[int, set[bytes]] = defaultdict(set)
        self._moved_names: dict[int, set[str]] = defaultdict(set)
        for revision in sorted(every, key=lambda revision: revision.index):
            self._in_blocks.update(dict.fromkeys(revision.wrapped, revision.index))
        deleting = {revision.index for revision in every if not revision.change.new}
        self._read_changes(_hidden_changes(pair, waiting, differences, deleting))
        self._read_tip(len(waiting))

    def suspects(self, found: Sequence[Revision]) -> Iterator[tuple[Revision, bytes]]:
        """One file's short-lived lines that are kept internal, with the revision adding each."""
        moved = set().union(*map(self._moved_by, found))
        hidden_until = max((each.index for each in found if self._hides_file(each)), default=-1)
        for revision in found:
            index, added = revision.index, revision.added
            shared = {line for line in added if self._in_excluded.get(line, -1) > index}
            is_copy = 2 * len(shared) > len(added) and sum(map(len, shared)) >= _TELLING_LENGTH
            for line in sorted(added, key=lambda line: (-len(line), line)):
                is_wrapped = self._in_blocks.get(line, -1) > index
                if (
                    is_wrapped
                    or line in moved
                    or index < hidden_until
                    or (is_copy and line in shared)
                ):
                    yield revision, line
        if any(map(self._moves_file, found)):
            yield found[0], encode_path(found[0].change.path)

    def _moved_by(self, revision: Revision) -> set[bytes]:
        """The lines that a commit moves from this file to an excluded one, or into a block."""
        moved = revision.removed & self._moved_lines[revision.index]
        if 0 < len(revision.removed) * len(revision.wrapped) <= _MOST_PAIRS:
            wrapped = [line.decode("latin-1") for line in revision.wrapped]
            for line in revision.removed:
                if get_close_matches(line.decode("latin-1"), wrapped, 1, _LIKENESS):
                    moved.add(line)
        return moved

    def _hides_file(self, revision: Revision) -> bool:
        """Whether the file, as it was before this revision, lives on in an excluded place."""
        old = revision.change.old
        is_copied = old and self._excluded_ids.get(old.id, -1) >= revision.index
        return bool(is_copied) or self._moves_file(revision)

    def _moves_file(self, revision: Revision) -> bool:
        name = posixpath.basename(revision.change.path)
        return not revision.change.new and name in self._moved_names[revision.index]

    def _read_changes(self, changes: Sequence[tuple[int, FileChange]]) -> None:
        lines = self._lines([entry for _, change in changes for entry in (change.old, change.new)])
        for index, change in changes:
            before, after = next(lines), next(lines)
            added = words(self._config, after - before) & self._sought
            self._moved_lines[index] |= added
            self._note_excluded(index, change.new, added)
            if not change.old:
                self._moved_names[index].add(posixpath.basename(change.path))

    def _read_tip(self, index: int) -> None:
        store, tree = self._pair.internal, self._pair.tip_folder
        entries = store.entries(tree)
        excluded = [e for path, e in entries.items() if self._config.exclude.covers(path, e.mode)]
        for entry, lines in zip(excluded, self._lines(excluded)):
            self._note_excluded(index, entry, words(self._config, lines) & self._sought)
        marked = [entries[path] for path in store.grep(tree, "BEGIN-INTERNAL")]
        in_blocks = set().union(*(split(data).in_blocks for data in store.contents(marked)))
        self._in_blocks.update(dict.fromkeys(words(self._config, in_blocks), index))

    def _note_excluded(self, index: int, entry: TreeEntry | None, lines: set[bytes]) -> None:
        self._in_excluded.update(dict.fromkeys(lines, index))
        if entry and entry.id != _EMPTY_FILE:
            self._excluded_ids[entry.id] = index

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
) -> list[tuple[int, FileChange]]:
    """What each commit writes where the public cannot see it.

    The commits in `deleting` may move a file out of the project's folder, so their new files in
    the rest of the internal repository count too.
    """
    found = [
        (index, change)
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
            found += [(index, c) for c in diff if not c.old and not c.path.startswith(inside)]
    return sorted(found, key=lambda item: item[0])


class _PublicAnyway:
    """The paths and lines of the last export and of the newest tree, read when first needed."""

    def __init__(self, pair: Pair, parent: str | None) -> None:
        self._pair, self._parent = pair, parent

    @cached_property
    def lines(self) -> set[bytes]:
        pair = self._pair
        (newest,) = pair.view.between([(EMPTY_TREE, pair.tip_folder)])
        files = {*newest.edits.items()}
        if self._parent:
            files.update(pair.public.entries(self._parent).items())
        found = {encode_path(path) for path, _ in files}
        for data in pair.public.contents([entry for _, entry in files]):
            found |= words(pair.config, split(data).public)
        return found
