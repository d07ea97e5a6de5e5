# SPDX-License-Identifier: Apache-2.0
"""Commits, tree entries and file changes, as plain values."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Optional

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
SYMLINK = "120000"
SUBMODULE = "160000"

_SIGNATURE = re.compile(rb"([^<>]*)<([^<>]*)>\s*(\d+ [+-]\d+)?")
_BLANK_LINE = re.compile(r"\n\s*\n")


class TreeEntry(NamedTuple):
    """A file, a symbolic link or a submodule, as a tree records it."""

    mode: str
    id: str


#: The new entry for each path. None deletes the path.
Edits = Mapping[str, Optional[TreeEntry]]


class FileChange(NamedTuple):
    """How one file differs between two trees. `old` is None if it is added, `new` if deleted."""

    path: str
    old: TreeEntry | None
    new: TreeEntry | None
    #: Where `old` was, if the file was renamed.
    renamed_from: str | None = None


class Signature(NamedTuple):
    """A commit's author or committer."""

    #: `Name <address>`.
    identity: bytes
    #: Seconds and time zone, as git stores them.
    date: bytes = b"0 +0000"

    @classmethod
    def parse(cls, line: bytes) -> Signature:
        found = _SIGNATURE.match(line)
        name, address, date = found.groups() if found else (b"", b"", None)
        return cls(b"%s <%s>" % (name.strip(), address), date or b"0 +0000")

    @property
    def name(self) -> str:
        return decode_text(self.identity.rpartition(b"<")[0]).strip()

    @property
    def address(self) -> str:
        return decode_text(self.identity.rpartition(b"<")[2]).removesuffix(">")

    def __bytes__(self) -> bytes:
        return b"%s %s" % self


@dataclass(frozen=True)
class Commit:
    """A commit. Its message and names stay bytes, so that they can be copied without loss."""

    id: str
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: bytes

    @classmethod
    def parse(cls, commit_id: str, data: bytes) -> Commit:
        """Read a commit object, converting it to UTF-8 if it declares another encoding."""
        head = data.partition(b"\n\n")[0]
        if declared := _header(head, b"encoding"):
            with suppress(LookupError, ValueError):
                data = data.decode(declared.decode()).encode()
        head, _, message = data.partition(b"\n\n")
        return cls(
            commit_id,
            _header(head, b"tree").decode(),
            tuple(parent.decode() for parent in re.findall(rb"(?m)^parent (.*)", head)),
            Signature.parse(_header(head, b"author")),
            Signature.parse(_header(head, b"committer")),
            message,
        )

    @property
    def text(self) -> str:
        """The whole message."""
        return decode_text(self.message)

    @property
    def subject(self) -> str:
        return subject(self.message)

    @property
    def body(self) -> str:
        """The message without its subject."""
        return "".join(_BLANK_LINE.split(self.text.lstrip(), maxsplit=1)[1:])

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


@dataclass(frozen=True)
class CommitDraft:
    """A commit that is yet to be written, described as edits to its first parent."""

    author: Signature
    committer: Signature
    message: bytes
    edits: Edits
    #: The parents after the first.
    merges: Sequence[str] = ()


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def subject(message: bytes) -> str:
    """The first paragraph of a message on one line, as `git log --oneline` shows it."""
    paragraph = _BLANK_LINE.split(decode_text(message).strip(), maxsplit=1)[0]
    return " ".join(line.rstrip() for line in paragraph.split("\n"))


def short(commit_id: str) -> str:
    return commit_id[:12]


def decode_text(data: bytes) -> str:
    # git takes the byte order mark of a message or a .mailmap for part of its first word.
    return data.decode(errors="replace").replace("\ufeff", "")


def decode_path(path: bytes) -> str:
    return path.decode(errors="surrogateescape")


def encode_path(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def _header(head: bytes, name: bytes) -> bytes:
    found = re.search(rb"(?m)^%s (.*)" % name, head)
    return found[1] if found else b""
