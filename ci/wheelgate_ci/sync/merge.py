# SPDX-License-Identifier: Apache-2.0
"""Three-way merges and line differences, which git works out."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from wheelgate_ci.sync.objects import SUBMODULE, SYMLINK, Entry, decode_path
from wheelgate_ci.sync.store import Store

_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_NOBODY = ["-c", "user.name=wheelgate", "-c", "user.email=sync@wheelgate.invalid"]


class Merged(NamedTuple):
    tree: str
    conflicts: Sequence[str] = ()


def commits(store: Store, ours: str, theirs: str) -> Merged:
    done = store.run(
        "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs
    )
    if done.returncode != 1 or not done.stdout:
        done.require("git merge-tree", hint="import needs git 2.38 or later")
    tree, *paths = (decode_path(word) for word in done.stdout.split(b"\0") if word)
    # Git has conflicts, such as a folder renamed two ways, that it lays at no file's door.
    return Merged(tree, paths if paths or done.ok else ["a renamed folder"])


def trees(store: Store, base: str, ours: str, theirs: str) -> Merged:
    if base in (ours, theirs):
        return Merged(theirs if base == ours else ours)
    # Before git 2.40 the base cannot be given, so it is made the only ancestor.
    root = _commit(store, base)
    return commits(store, _commit(store, ours, root), _commit(store, theirs, root))


def _commit(store: Store, tree: str, *parents: str) -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    return store.words(*_NOBODY, "commit-tree", "-m", "Scratch", *options, tree)[0]


def files(
    store: Store, base: Entry | None, ours: Entry | None, theirs: Entry | None
) -> Entry | None:
    """The merged file, or None unless all three are text and merge cleanly."""
    if not (base and ours and theirs) or {base.mode, ours.mode, theirs.mode} & {SYMLINK, SUBMODULE}:
        return None
    with _on_disk(list(store.contents([ours, base, theirs]))) as paths:
        done = store.run("merge-file", "--stdout", *paths)
    mode = ours.mode if theirs.mode == base.mode else theirs.mode
    return Entry(mode, store.add_blob(done.stdout)) if done.ok else None


def hunks(store: Store, old: list[bytes], new: list[bytes]) -> Iterator[tuple[range, range]]:
    """The indices of each run of old lines, with those of the new lines that take its place."""
    # Git ends a line at LF alone, and here CR may end one too.
    texts = [b"".join(line.replace(b"\n", b"\0") + b"\n" for line in each) for each in (old, new)]
    with _on_disk(texts) as paths:
        done = store.run("diff", "--no-index", "--text", "--unified=0", "--", *paths)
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
