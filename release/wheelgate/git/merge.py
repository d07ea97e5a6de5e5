# SPDX-License-Identifier: Apache-2.0
"""Three-way merges of commits, trees and files, and line differences, with no working tree."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from wheelgate.git.objects import SUBMODULE, SYMLINK, TreeEntry, decode_path
from wheelgate.git.writing import WritableStore

_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_NOBODY = ["-c", "user.name=wheelgate", "-c", "user.email=sync@wheelgate.invalid"]


class Merged(NamedTuple):
    tree: str
    conflicts: Sequence[str] = ()


def commits(store: WritableStore, ours: str, theirs: str) -> Merged:
    done = store.git.run(
        "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs
    )
    if done.returncode != 1 or not done.stdout:
        done.require("git merge-tree", hint="this needs git 2.38 or later")
    tree, *paths = (decode_path(word) for word in done.stdout.split(b"\0") if word)
    # Git has conflicts, such as a folder renamed two ways, for which it names no file.
    return Merged(tree, paths if paths or done.ok else ["a renamed folder"])


def trees(store: WritableStore, base: str, ours: str, theirs: str) -> Merged:
    if base in (ours, theirs):
        return Merged(theirs if base == ours else ours)
    # Before git 2.40 the base cannot be given, so it is made the only ancestor.
    root = _commit(store, base)
    return commits(store, _commit(store, ours, root), _commit(store, theirs, root))


def _commit(store: WritableStore, tree: str, *parents: str) -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    return store.git.words(*_NOBODY, "commit-tree", "-m", "Scratch", *options, tree)[0]


def files(
    store: WritableStore, base: TreeEntry | None, ours: TreeEntry | None, theirs: TreeEntry | None
) -> TreeEntry | None:
    """The merged file, or None unless all three are text and merge cleanly."""
    if not (base and ours and theirs) or {base.mode, ours.mode, theirs.mode} & {SYMLINK, SUBMODULE}:
        return None
    with _on_disk(list(store.contents([ours, base, theirs]))) as paths:
        done = store.git.run("merge-file", "--stdout", *paths)
    mode = ours.mode if theirs.mode == base.mode else theirs.mode
    return TreeEntry(mode, store.add_blob(done.stdout)) if done.ok else None


def hunks(
    store: WritableStore, old: list[bytes], new: list[bytes]
) -> Iterator[tuple[range, range]]:
    """The indices of each run of old lines, with those of the new lines that take its place."""
    # Git ends a line at LF alone, and here CR may end one too.
    texts = [b"".join(line.replace(b"\n", b"\0") + b"\n" for line in each) for each in (old, new)]
    with _on_disk(texts) as paths:
        done = store.git.run("diff", "--no-index", "--text", "--unified=0", "--", *paths)
    if done.returncode != 1:
        done.require("git diff")
    for found in _HUNK.finditer(done.stdout):
        yield _span(found[1], found[2]), _span(found[3], found[4])


def _span(line: bytes, count: bytes | None) -> range:
    length = int(count or 1)
    # An empty run is numbered by the line before it.
    start = int(line) - 1 if length else int(line)
    return range(start, start + length)


@contextmanager
def _on_disk(contents: Sequence[bytes]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(index)) for index in range(len(contents))]
        for path, content in zip(paths, contents):
            path.write_bytes(content)
        yield paths
