# SPDX-License-Identifier: Apache-2.0
"""Git's objects, as values."""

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


class Entry(NamedTuple):
    """What a tree holds at one path."""

    mode: str
    id: str


#: New entries by path. None deletes.
Edits = Mapping[str, Optional[Entry]]


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None
    #: Where `old` was, if the file was renamed.
    renamed_from: str | None = None


class Signature(NamedTuple):
    #: `Name <address>`.
    identity: bytes
    #: Seconds and time zone, as git stores them.
    date: bytes

    @classmethod
    def parse(cls, line: bytes) -> Signature:
        found = _SIGNATURE.match(line)
        name, address, date = found.groups() if found else (b"", b"", None)
        return cls(b"%s <%s>" % (name.strip(), address), date or b"0 +0000")

    def __bytes__(self) -> bytes:
        return b"%s %s" % self


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: bytes

    @classmethod
    def parse(cls, commit_id: str, data: bytes) -> Commit:
        """The commit in UTF-8, without its signature or any other header."""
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
    def subject(self) -> str:
        return subject(self.message)


@dataclass(frozen=True)
class Draft:
    """A commit to be written, as edits to its first parent."""

    author: Signature
    committer: Signature
    message: bytes
    edits: Edits
    #: The parents after the first.
    merges: Sequence[str] = ()


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def subject(message: bytes) -> str:
    return message.strip().partition(b"\n")[0].decode(errors="replace")


def short(commit_id: str) -> str:
    return commit_id[:12]


def decode_path(path: bytes) -> str:
    return path.decode(errors="surrogateescape")


def encode_path(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def _header(head: bytes, name: bytes) -> bytes:
    found = re.search(rb"(?m)^%s (.*)" % name, head)
    return found[1] if found else b""
