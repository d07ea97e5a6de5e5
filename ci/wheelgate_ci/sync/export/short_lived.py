# SPDX-License-Identifier: Apache-2.0
"""Finds short-lived content: what a waiting commit shows, and a later one takes away again.

Lines are compared by their words, so that indentation, quotes and comment signs do not matter.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelgate.git.objects import FileChange, TreeEntry, blob_id
from wheelgate_ci.sync.config import Config
from wheelgate_ci.sync.content import blocks, scrub
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.history.view import Difference

_WORD = re.compile(rb"[\w\x80-\xff]+")


class FileLines(NamedTuple):
    """A file's lines. A binary file counts as one public line, which is its id."""

    public: set[bytes]
    in_blocks: set[bytes]


@dataclass
class Revision:
    """What one waiting commit does to a file that several of them change."""

    #: The commit's position among those that wait.
    index: int
    change: FileChange
    #: The words of the short-lived lines that it adds, and of those that it takes away.
    added: set[bytes] = field(default_factory=set)
    removed: set[bytes] = field(default_factory=set)
    #: The words of the lines that it puts into the file's internal blocks.
    wrapped: set[bytes] = field(default_factory=set)


def revisions(pair: Pair, differences: Sequence[Difference]) -> dict[str, list[Revision]]:
    """The revisions of each public file that more than one waiting commit changes, oldest first."""
    config = pair.config
    by_path: dict[str, list[Revision]] = defaultdict(list)
    for index, difference in enumerate(differences):
        for change in difference.internal:
            if not is_excluded(config, change):
                by_path[change.path].append(Revision(index, change))
    by_path = {path: found for path, found in by_path.items() if len(found) > 1}
    # The first and the last state of each file come first: they say which of its lines last.
    entries: list[TreeEntry | None] = []
    for found in by_path.values():
        entries += [found[0].change.old, found[-1].change.new]
        entries += [revision.change.new for revision in found[:-1]]
    contents = pair.internal.contents(entries)
    for found in by_path.values():
        _compare(config, found, (split(next(contents)) for _ in range(len(found) + 1)))
    return by_path


def _compare(config: Config, found: Sequence[Revision], states: Iterator[FileLines]) -> None:
    before, final = next(states), next(states)
    lasting = before.public | final.public
    for revision in found:
        after = next(states, final)
        revision.added = words(config, after.public - before.public - lasting)
        revision.removed = words(config, before.public - after.public - lasting)
        revision.wrapped = words(config, after.in_blocks - before.in_blocks)
        before = after


def is_excluded(config: Config, change: FileChange) -> bool:
    entry = change.new or change.old
    return config.exclude.covers(change.path, entry.mode if entry else "")


def split(data: bytes) -> FileLines:
    if b"\0" in data:
        return FileLines({blob_id(data).encode()}, set())
    lines = data.splitlines()
    if not blocks.has_marker(data):
        return FileLines(set(lines), set())
    try:
        public = set(blocks.public_lines(lines))
    except blocks.UnbalancedBlock:
        # The export is refused for that already.
        return FileLines(set(), set())
    hidden = (line for index, line in enumerate(lines) if index not in public)
    return FileLines({lines[index] for index in public}, set(map(_without_markers, hidden)))


def words(config: Config, lines: Iterable[bytes]) -> set[bytes]:
    """The words of each line that has any, with every `replace` rule applied."""
    return {b" ".join(_WORD.findall(scrub.replace(config.replace, x))) for x in lines} - {b""}


def _without_markers(line: bytes) -> bytes:
    return line.replace(b"BEGIN-INTERNAL", b"").replace(b"END-INTERNAL", b"")
