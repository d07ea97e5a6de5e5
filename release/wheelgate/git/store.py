# SPDX-License-Identifier: Apache-2.0
"""Reads a repository's commits, trees, diffs and files, in batches.

Only git's objects are read. The working tree and the index have no say, and no filter or line-end
conversion touches the content.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.git import diffs
from wheelgate.git.diffs import LineCount
from wheelgate.git.objects import (
    EMPTY_TREE,
    SUBMODULE,
    Commit,
    FileChange,
    TreeEntry,
    decode_path,
    encode_path,
)
from wheelgate.git.runner import Git

#: About this much file content is read from git at once.
BATCH_BYTES = 16 << 20
_CACHE_BYTES = 32 << 20
# Asking for sizes costs a process, which is not worth it for so few objects.
_UNMEASURED_OBJECTS = 4
_DIFF_TREE = ["diff-tree", "-r", "-z", "--ignore-submodules=none"]


class ObjectStore:
    """The objects of one repository. Paths start at the repository's root."""

    def __init__(self, git: Git) -> None:
        #: Runs in the repository's git directory. `ObjectStore.of` finds that for a checkout.
        self.git = git
        self._cache: dict[str, bytes] = {}
        self._cached_bytes = 0

    @staticmethod
    def of(checkout: Git) -> ObjectStore:
        """The store of the repository that `checkout` is in."""
        printed = checkout.read("rev-parse", "--absolute-git-dir")
        folder = Path(os.fsdecode(printed.removesuffix(b"\n")))
        # git would take attributes, which decide what counts as a line, from the checkout or index.
        apart = {"GIT_DIR": str(folder), "GIT_INDEX_FILE": str(folder / "no-index")}
        return ObjectStore(Git(folder, apart))

    def has(self, commit: str) -> bool:
        return self.git.run("cat-file", "-e", f"{commit}^{{commit}}").ok

    def contains(self, descendant: str, commit: str) -> bool:
        """Whether `commit` is `descendant` or one of its ancestors."""
        same = commit == descendant
        return same or self.git.run("merge-base", "--is-ancestor", commit, descendant).ok

    def merge_base(self, one: str, other: str) -> str | None:
        return self.git.run("merge-base", one, other).text.strip() or None

    def commit(self, commit_id: str) -> Commit:
        return Commit.parse(commit_id, self.git.read("cat-file", "commit", commit_id))

    def commits(self, ids: Sequence[str]) -> list[Commit]:
        return [Commit.parse(each, data) for each, data in zip(ids, self._objects(ids))]

    def log(self, *args: str) -> list[Commit]:
        """The commits that `git rev-list` lists for these arguments."""
        return self.commits(self.git.words("rev-list", *args))

    def trees(self, commits: Sequence[str], path: str = "") -> list[str]:
        """The tree at `path` in each commit, or the empty tree where there is no such folder."""
        found = self._describe([f"{commit}:{path}" for commit in commits])
        return [words[0].decode() if words[1] == b"tree" else EMPTY_TREE for words in found]

    def entries(self, tree: str, *folders: str) -> dict[str, TreeEntry]:
        """Every file, link and submodule of a tree or a commit, or of these folders in it."""
        entries = {}
        for record in self.git.read("ls-tree", "-r", "-z", tree, "--", *folders).split(b"\0")[:-1]:
            description, _, path = record.partition(b"\t")
            mode, _, object_id = description.decode().split()
            entries[decode_path(path)] = TreeEntry(mode, object_id)
        return entries

    def grep(self, tree: str, text: str) -> list[str]:
        """The paths of the files in a tree that hold `text`."""
        done = self.git.run("grep", "--files-with-matches", "-z", "-F", "-e", text, tree, "--")
        if done.returncode != 1:
            done.require("git grep")
        return [decode_path(name.partition(b":")[2]) for name in done.stdout.split(b"\0")[:-1]]

    def diffs(
        self, pairs: Sequence[tuple[str, str]], renames: bool = False
    ) -> list[list[FileChange]]:
        """The changed files between each pair of trees."""
        if not pairs:
            return []
        options = ["-M" if renames else "--no-renames", "--stdin"]
        requests = _lines(f"{old} {new}" for old, new in pairs)
        found = diffs.parse_raw(self.git.read(*_DIFF_TREE, *options, stdin=requests))
        if len(found) != len(pairs):
            raise self._damaged()
        return found

    def diff(self, old: str, new: str, renames: bool = False) -> list[FileChange]:
        return self.diffs([(old, new)], renames)[0]

    def line_counts(self, old: str, new: str) -> dict[str, LineCount]:
        """The lines added and deleted in each changed text file, with renames followed."""
        return diffs.parse_numstat(self.git.read(*_DIFF_TREE, "-M", "--numstat", old, new))

    def contents(self, entries: Sequence[TreeEntry | None]) -> Iterator[bytes]:
        """Each entry's content, read in bounded batches. It is empty for a submodule or None."""
        ids = [entry.id if entry and entry.mode != SUBMODULE else None for entry in entries]
        known = {each: self._cache[each] for each in ids if each and each in self._cache}
        blobs = self._blobs([each for each in ids if each and each not in known])
        for each in ids:
            if not each:
                yield b""
            else:
                yield known[each] if each in known else self._keep(each, next(blobs))

    def sizes(self, ids: Sequence[str]) -> dict[str, int]:
        """The size in bytes of each of these objects that is a blob."""
        described = zip(ids, self._describe(ids))
        return {each: int(words[2]) for each, words in described if words[1] == b"blob"}

    def files(self, commit: str, paths: Sequence[str]) -> dict[str, bytes]:
        """The content of those `paths` that are files in `commit`, or links to one of its files."""
        found = self._cat([f"{commit}:{path}" for path in paths], "--follow-symlinks")
        return {path: content for path, (kind, content) in zip(paths, found) if kind == b"blob"}

    def _keep(self, blob: str, content: bytes) -> bytes:
        """Keep the first blobs that are read, since a second pass over them is common."""
        if self._cached_bytes + len(content) <= _CACHE_BYTES:
            self._cache[blob] = content
            self._cached_bytes += len(content)
        return content

    def _blobs(self, ids: Sequence[str]) -> Iterator[bytes]:
        start = total = 0
        if len(ids) > _UNMEASURED_OBJECTS:
            sizes = self.sizes(ids)
            for index, each in enumerate(ids):
                total += sizes.get(each, 0)
                if total > BATCH_BYTES:
                    yield from self._objects(ids[start : index + 1])
                    start, total = index + 1, 0
        yield from self._objects(ids[start:])

    def _describe(self, names: Sequence[str]) -> list[list[bytes]]:
        """The id, kind and size of each object. One that does not exist has the kind `missing`."""
        if not names:
            return []
        output = self.git.read("cat-file", "--batch-check", "--buffer", stdin=_lines(names))
        return [line.split() for line in output.splitlines()]

    def _objects(self, ids: Sequence[str]) -> Iterator[bytes]:
        for kind, content in self._cat(ids):
            if not kind:
                raise self._damaged()
            yield content

    def _cat(self, names: Sequence[str], *options: str) -> Iterator[tuple[bytes, bytes]]:
        """The kind and content of each object. Both are empty for one that does not exist."""
        if not names:
            return
        output = self.git.read("cat-file", "--batch", "--buffer", *options, stdin=_lines(names))
        position = 0
        for _ in names:
            start = output.index(b"\n", position) + 1
            *_, kind, size = output[position:start].split()
            if size.isdigit():
                position = start + int(size) + 1
                yield kind, output[start : position - 1]
            else:
                position = start
                yield b"", b""

    def _damaged(self) -> Refusal:
        return Refusal(f"an object is missing from {self.git.root}", hint="run `git fsck`")


def _lines(names: Iterable[str]) -> bytes:
    return encode_path("".join(f"{name}\n" for name in names))
