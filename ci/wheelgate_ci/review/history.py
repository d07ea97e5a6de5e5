# SPDX-License-Identifier: Apache-2.0
"""Reads commits, changes and files from git's objects. No working tree has a say."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelgate.errors import Refusal, UsageError
from wheelgate.git.runner import Git

_ABSENT = "000000"


@dataclass(frozen=True)
class Commit:
    id: str
    name: str
    address: str
    message: str


@dataclass(frozen=True)
class Version:
    """A file on one side of a change."""

    path: str
    mode: str
    blob: str


@dataclass(frozen=True)
class Change:
    old: Version | None
    new: Version | None
    added: int
    deleted: int
    is_binary: bool

    @property
    def versions(self) -> list[Version]:
        return [version for version in (self.old, self.new) if version]

    @property
    def path(self) -> str:
        return self.versions[-1].path


class History:
    def __init__(self, git_dir: Path) -> None:
        self._git = Git(git_dir)
        # git would take attributes, which decide what counts as a line, from the checkout or index.
        self._apart = {"GIT_DIR": str(git_dir), "GIT_INDEX_FILE": str(git_dir / "no-index")}

    @classmethod
    def of(cls, checkout: Git) -> History:
        printed = checkout.read("rev-parse", "--absolute-git-dir")
        return cls(Path(os.fsdecode(printed.removesuffix(b"\n"))))

    def fork_point(self, base: str, head: str) -> str:
        found = self._git.run("merge-base", base, head, env=self._apart)
        if found.ok:
            return found.text.strip()
        message = "the pull request shares no commit with its base"
        if self._read("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise UsageError(f"{message} in this shallow clone", hint="run `git fetch --unshallow`")
        raise Refusal(message, hint="start the branch from the base")

    def commits(self, base: str, head: str) -> list[Commit]:
        """What `head` adds to `base`, oldest first, without merges."""
        options = [
            "--no-merges",
            "--reverse",
            "--encoding=UTF-8",
            "--format=%x00%an%x00%ae%x00%B%x00",
        ]
        fields = self._read("rev-list", *options, head, f"^{base}").decode(errors="replace")
        return [
            Commit(header.split()[-1], name, address, message)
            for header, name, address, message in zip(*[iter(fields.split("\0"))] * 4)
        ]

    def changes(self, old: str, new: str) -> list[Change]:
        options = ["-r", "-z", "-M", "--raw", "--numstat", "--ignore-submodules=none"]
        return list(_parse_changes(self._read("diff-tree", *options, old, new)))

    def paths(self, commit: str) -> list[str]:
        listed = self._read("ls-tree", "-r", "-z", "--name-only", commit)
        return [os.fsdecode(path) for path in listed.split(b"\0") if path]

    def files(self, commit: str, paths: Sequence[str]) -> dict[str, bytes]:
        """The content of those `paths` that are files in `commit`."""
        contents = self._contents([f"{commit}:{path}" for path in paths])
        return {path: content for path, content in zip(paths, contents) if content is not None}

    def blobs(self, ids: Sequence[str], largest: int) -> dict[str, bytes]:
        """The content of those blobs that have at most `largest` bytes."""
        listed = self._read("cat-file", "--batch-check", stdin=_lines(ids)).decode()
        headers = [line.split() for line in listed.splitlines()]
        small = [each[0] for each in headers if each[1] == "blob" and int(each[2]) <= largest]
        return {blob: content or b"" for blob, content in zip(small, self._contents(small))}

    def _contents(self, names: Sequence[str]) -> Iterator[bytes | None]:
        listed = self._read("cat-file", "--batch", "--follow-symlinks", stdin=_lines(names))
        stream = io.BytesIO(listed)
        for _ in names:
            *_, kind, size = stream.readline().split()
            content = stream.read(int(size) + 1)[:-1] if size.isdigit() else None
            yield content if kind == b"blob" else None

    def _read(self, *args: str, stdin: bytes = b"") -> bytes:
        return self._git.run(*args, stdin=stdin, env=self._apart).require(f"git {args[0]}").stdout


def _lines(names: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\n" for name in names)


def _parse_changes(listing: bytes) -> Iterator[Change]:
    """`--raw` lists every file, then `--numstat` lists them again in the same order."""
    fields = iter(map(os.fsdecode, listing.split(b"\0")[:-1]))
    pairs: list[tuple[Version | None, Version | None]] = []
    counts: list[tuple[str, str]] = []
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old_blob, new_blob, status = field[1:].split()
            old_path = next(fields)
            new_path = next(fields) if status.startswith("R") else old_path
            old = None if old_mode == _ABSENT else Version(old_path, old_mode, old_blob)
            new = None if new_mode == _ABSENT else Version(new_path, new_mode, new_blob)
            pairs.append((old, new))
        else:
            added, deleted, path = field.split("\t", 2)
            counts.append((added, deleted))
            if not path:  # A rename's two paths follow as fields of their own.
                next(fields), next(fields)
    for (old, new), (added, deleted) in zip(pairs, counts):
        is_binary = added == "-"
        yield Change(old, new, *((0, 0) if is_binary else (int(added), int(deleted))), is_binary)
