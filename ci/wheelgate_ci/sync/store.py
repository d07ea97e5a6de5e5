# SPDX-License-Identifier: Apache-2.0
"""A bare repository of our own, read and written in batches by git's plumbing.

No working tree is involved and none of the user's configuration is read, so no hook, attribute,
filter or line-end conversion can touch what passes through.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.host.process import Argument, Completed
from wheelgate_ci.sync.objects import (
    EMPTY_TREE,
    SUBMODULE,
    Change,
    Commit,
    Draft,
    Entry,
    blob_id,
    decode_path,
    encode_path,
)

_BATCH_BYTES = 16 << 20
# Sizes cost a process of their own, which so few objects do not repay.
_UNMEASURED_OBJECTS = 4
_RAW_DIFF = re.compile(
    rb"(?P<pair>\w{40} \w{40})\n"
    rb"|:(\d+) (\d+) (\w+) (\w+) (?:R\d+\0(?P<source>[^\0]+)|[A-Z])\0(?P<path>[^\0]+)\0"
)
_SCRATCH_REF = b"refs/scratch"


def plain_git_environment() -> dict[str, str | None]:
    """Variables under which git follows none of the user's configuration."""
    ours = [name for name in os.environ if name.startswith("GIT_") and name != "GIT_EXEC_PATH"]
    return {
        **dict.fromkeys(ours),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "core.attributesFile",
        "GIT_CONFIG_VALUE_0": os.devnull,
        # Deflating is the largest cost of a long export.
        "GIT_CONFIG_KEY_1": "pack.compression",
        "GIT_CONFIG_VALUE_1": "1",
    }


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._environment = {**plain_git_environment(), "GIT_DIR": str(folder)}
        self._unwritten: dict[str, bytes] = {}
        self._unwritten_bytes = 0

    def run(self, *args: Argument, stdin: bytes = b"") -> Completed:
        return Git(self.folder).run(*args, stdin=stdin, env=self._environment)

    def read(self, *args: Argument, stdin: bytes = b"") -> bytes:
        return self.run(*args, stdin=stdin).require(f"git {args[0]}").stdout

    def words(self, *args: Argument) -> list[str]:
        return self.read(*args).decode().split()

    def has(self, commit: str) -> bool:
        return self.run("cat-file", "-e", f"{commit}^{{commit}}").ok

    def contains(self, descendant: str, commit: str) -> bool:
        """Whether `commit` is `descendant` or one of its ancestors."""
        same = commit == descendant
        return same or self.run("merge-base", "--is-ancestor", commit, descendant).ok

    def merge_base(self, one: str, other: str) -> str | None:
        return self.run("merge-base", one, other).text.strip() or None

    def commit(self, commit_id: str) -> Commit:
        return Commit.parse(commit_id, self.read("cat-file", "commit", commit_id))

    def commits(self, ids: Sequence[str]) -> list[Commit]:
        return [Commit.parse(each, data) for each, data in zip(ids, self._objects(ids))]

    def log(self, *args: str) -> list[Commit]:
        """The commits that `git rev-list` lists."""
        return self.commits(self.words("rev-list", *args))

    def trees(self, commits: Sequence[str], path: str = "") -> list[str]:
        """The tree at `path` in each commit; the empty tree where there is no such folder."""
        found = self._describe([f"{commit}:{path}" for commit in commits])
        return [words[0].decode() if words[1] == b"tree" else EMPTY_TREE for words in found]

    def diffs(self, pairs: Sequence[tuple[str, str]], renames: bool = False) -> list[list[Change]]:
        """The changed files between each pair of trees."""
        if not pairs:
            return []
        options = ["-r", "-z", "--ignore-submodules=none", "-M" if renames else "--no-renames"]
        requests = _lines(f"{old} {new}" for old, new in pairs)
        diffs: list[list[Change]] = []
        for found in _RAW_DIFF.finditer(
            self.read("diff-tree", *options, "--stdin", stdin=requests)
        ):
            if found["pair"]:
                diffs.append([])
                continue
            old, new = _entry(found[2], found[4]), _entry(found[3], found[5])
            source = decode_path(found["source"]) if found["source"] else None
            diffs[-1].append(Change(decode_path(found["path"]), old, new, source))
        if len(diffs) != len(pairs):
            raise self._damaged()
        return diffs

    def diff(self, old: str, new: str, renames: bool = False) -> list[Change]:
        return self.diffs([(old, new)], renames)[0]

    def contents(self, entries: Sequence[Entry | None]) -> Iterator[bytes]:
        """Each file's content, read in bounded batches; empty for a submodule or no file."""
        ids = [entry.id if entry and entry.mode != SUBMODULE else None for entry in entries]
        blobs = self._blobs([each for each in ids if each])
        return (next(blobs) if each else b"" for each in ids)

    def add_blob(self, data: bytes) -> str:
        """The id of a blob that later commits may use."""
        blob = blob_id(data)
        self._unwritten[blob] = data
        self._unwritten_bytes += len(data)
        self._write_if(self._unwritten_bytes > _BATCH_BYTES)
        return blob

    def add_commits(self, parent: str | None, drafts: Sequence[Draft]) -> list[str]:
        """Write a chain of commits on top of `parent`. No ref moves."""
        stream = [b"reset %s\n" % _SCRATCH_REF, b"from %s\n" % parent.encode() if parent else b""]
        for draft in drafts:
            stream += _commit_commands(draft)
        stream.append(b"reset %s\n" % _SCRATCH_REF)
        return self._fast_import(stream).decode().split()

    def _write_if(self, needed: bool) -> None:
        if needed:
            self._fast_import([])

    def _fast_import(self, commands: Sequence[bytes]) -> bytes:
        blobs = [b"blob\n" + _data(data) for data in self._unwritten.values()]
        self._unwritten, self._unwritten_bytes = {}, 0
        stream = b"".join([*blobs, *commands, b"done\n"])
        options = ["--quiet", "--done", "--date-format=raw-permissive"]
        return self.read("fast-import", *options, stdin=stream)

    def _blobs(self, ids: Sequence[str]) -> Iterator[bytes]:
        self._write_if(any(each in self._unwritten for each in ids))
        start = total = 0
        if len(ids) > _UNMEASURED_OBJECTS:
            for index, words in enumerate(self._describe(ids)):
                total += int(words[2]) if words[1] == b"blob" else 0
                if total > _BATCH_BYTES:
                    yield from self._objects(ids[start : index + 1])
                    start, total = index + 1, 0
        yield from self._objects(ids[start:])

    def _describe(self, names: Sequence[str]) -> list[list[bytes]]:
        if not names:
            return []
        output = self.read("cat-file", "--batch-check", "--buffer", stdin=_lines(names))
        return [line.split() for line in output.splitlines()]

    def _objects(self, ids: Sequence[str]) -> Iterator[bytes]:
        output = self.read("cat-file", "--batch", "--buffer", stdin=_lines(ids)) if ids else b""
        position = 0
        for _ in ids:
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            if not size.isdigit():
                raise self._damaged()
            position = start + int(size) + 1
            yield output[start : position - 1]

    def _damaged(self) -> Refusal:
        return Refusal(f"an object is missing from {self.folder}", hint="delete that cache folder")


def _lines(names: Iterable[str]) -> bytes:
    return encode_path("".join(f"{name}\n" for name in names))


def _entry(mode: bytes, object_id: bytes) -> Entry | None:
    return Entry(mode.decode(), object_id.decode()) if int(mode) else None


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _commit_commands(draft: Draft) -> Iterator[bytes]:
    yield b"commit %s\nmark :1\n" % _SCRATCH_REF
    yield b"author %s\ncommitter %s\n" % (bytes(draft.author), bytes(draft.committer))
    yield _data(draft.message)
    for parent in draft.merges:
        yield b"merge %s\n" % parent.encode()
    # Deletions go first, since a folder may take a deleted file's name.
    for path, entry in sorted(draft.edits.items(), key=lambda edit: edit[1] is not None):
        command = f"M {entry.mode} {entry.id}" if entry else "D"
        quoted = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        yield encode_path(f'{command} "{quoted}"\n')
    yield b"\nget-mark :1\n"
