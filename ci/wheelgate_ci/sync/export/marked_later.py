# SPDX-License-Identifier: Apache-2.0
"""Finds content that one waiting commit would publish, although a later one keeps it internal.

Somebody commits a line, sees the mistake, and wraps it in a block or moves its file to an excluded
folder. The newest tree is then clean, but an export commit by commit would publish the mistake.
Only short-lived content is in question, and only if no public file holds it anyway.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property

from wheelgate.git.objects import EMPTY_TREE, encode_path
from wheelgate_ci.sync.content.leaks import Leak
from wheelgate_ci.sync.export import short_lived
from wheelgate_ci.sync.export.kept_inside import KeptInside
from wheelgate_ci.sync.export.short_lived import Revision
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.history.view import Difference
from wheelgate_ci.sync.history.waiting import WaitingCommit

_RULE = "marked-later"
# Excluded files share lines such as `import sys` with public ones by chance. Shared lines count if
# they have a word that no public file has, or this many characters together.
_TELLING_LENGTH = 40
# Lines that were in an excluded file before they were public need at least this many.
_SHORTEST_COPY = 16
# A line that is edited as it is wrapped is found by likeness, which is slow for many pairs.
_LIKENESS, _MOST_PAIRS = 0.75, 10_000


def find(
    pair: Pair,
    parent: str | None,
    waiting: Sequence[WaitingCommit],
    differences: Sequence[Difference],
) -> Iterator[tuple[int, Leak]]:
    """One such leak for each file, with the position of the commit that would publish it."""
    by_path = short_lived.revisions(pair, differences)
    every = [revision for revisions in by_path.values() for revision in revisions]
    if not any(revision.added or not revision.change.new for revision in every):
        return
    kept, public = KeptInside(pair, waiting, differences, every), _PublicAnyway(pair, parent)
    for path, revisions in by_path.items():
        if pair.config.allows(_RULE, path):
            continue
        lines = public.new_among(_surely_hidden(kept, revisions))
        for shared in _shared_with_excluded(kept, revisions):
            lines |= public.telling_among(shared)
        for revision in revisions:
            lines |= public.sharing_a_new_word(revision.removed, revision.wrapped)
        if lines:
            line = max(sorted(lines), key=len)
            revision = next((each for each in revisions if line in each.added), revisions[0])
            yield revision.index, Leak(_RULE, _describe(revision, line), path)


def _surely_hidden(kept: KeptInside, revisions: Sequence[Revision]) -> set[bytes]:
    """The short-lived lines of one file that go into a block, or out of sight with the file."""
    found: set[bytes] = set()
    so_far: set[bytes] = set()
    for revision in revisions:
        path, old, new, _ = revision.change
        is_moved = not new and posixpath.basename(path) in kept.new_names[revision.index]
        if is_moved:
            found.add(encode_path(path))
        if is_moved or (old and kept.excluded_ids.get(old.id, -1) >= revision.index):
            found |= so_far
        so_far |= revision.added
        found.update(x for x in revision.added if kept.in_block.get(x, -1) > revision.index)
        found.update(_edited_into_block(revision))
    return found


def _edited_into_block(revision: Revision) -> Iterator[bytes]:
    if 0 < len(revision.removed) * len(revision.wrapped) <= _MOST_PAIRS:
        wrapped = [line.decode("latin-1") for line in revision.wrapped]
        for line in revision.removed:
            if get_close_matches(line.decode("latin-1"), wrapped, 1, _LIKENESS):
                yield line


def _shared_with_excluded(kept: KeptInside, revisions: Sequence[Revision]) -> Iterator[set[bytes]]:
    """Groups of one file's short-lived lines that seem to be moved to excluded files, or copied."""
    added_by: dict[bytes, int] = {}
    for revision in revisions:
        yield {
            line
            for line in revision.removed & kept.excluded_lines
            if any(added_by.get(line, -1) < i <= revision.index for i in kept.written_by[line])
        }
        added_by.update(dict.fromkeys(revision.added, revision.index))
        copied = revision.added & kept.excluded_lines
        if 2 * len(copied) > len(revision.added) and sum(map(len, copied)) >= _SHORTEST_COPY:
            yield copied


def _describe(revision: Revision, line: bytes) -> str:
    path, _, entry, _ = revision.change
    if line in (encode_path(path), entry and entry.id.encode()):
        return f"{path} is a file that a later commit keeps internal"
    shown = line.decode(errors="replace")[:80]
    return f"{path} has a line that a later commit keeps internal, with the words {shown!r}"


class _PublicAnyway:
    """The paths and lines of the last export and of the newest tree, read when first needed."""

    def __init__(self, pair: Pair, parent: str | None) -> None:
        self._pair, self._parent = pair, parent

    def new_among(self, lines: set[bytes]) -> set[bytes]:
        """Those of the lines that no public file has."""
        return lines - self._lines if lines else set()

    def telling_among(self, lines: set[bytes]) -> set[bytes]:
        """The same, unless they are so short and common that two files may share them by chance."""
        new = self.new_among(lines)
        is_long = sum(map(len, new)) >= _TELLING_LENGTH
        return new if is_long else {line for line in new if set(line.split()) - self._words}

    def sharing_a_new_word(self, lines: set[bytes], others: set[bytes]) -> set[bytes]:
        """The lines that share a word with `others` that no public file has."""
        shared = _words_of(lines) & _words_of(others)
        new = shared - self._words if shared else shared
        return {line for line in lines if new.intersection(line.split())}

    @cached_property
    def _lines(self) -> set[bytes]:
        pair = self._pair
        (newest,) = pair.view.between([(EMPTY_TREE, pair.tip_folder)])
        files = {*newest.edits.items()}
        if self._parent:
            files.update(pair.public.entries(self._parent).items())
        found = {encode_path(path) for path, _ in files}
        for data in pair.public.contents([entry for _, entry in files]):
            found |= short_lived.words(pair.config, short_lived.split(data).public)
        return found

    @cached_property
    def _words(self) -> set[bytes]:
        return _words_of(self._lines)


def _words_of(lines: set[bytes]) -> set[bytes]:
    return {word for line in lines for word in line.split()}
