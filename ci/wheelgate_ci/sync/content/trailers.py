# SPDX-License-Identifier: Apache-2.0
"""The trailers that tie the two histories together. They are stored data: see docs/sync.md."""

from __future__ import annotations

import re
from typing import NamedTuple

from wheelgate.git.objects import decode_path, encode_path
from wheelgate_ci.sync.config import full_ref

#: Makes `git rev-list` list only commits that may have an origin.
GREP = ("--regexp-ignore-case", "--fixed-strings", "--grep=GitOrigin-RevId")

# `git merge --squash` indents the messages that it joins, newest first.
_REVISION = re.compile(rb"(?im)^[ \t]*GitOrigin-RevId:[ \t]*([0-9a-f]{40})\s*?$")
_REF = re.compile(rb"(?im)^[ \t]*GitOrigin-Ref:[ \t]*(\S+)\s*?$")
_EITHER = re.compile(rb"(?i)\W*GitOrigin-(RevId|Ref)\s*:")
_ENDS_IN_TRAILERS = re.compile(rb"\n(\n[\w-]+: .*)+\Z")


class Imported(NamedTuple):
    """A public ref, and the commit that it was at."""

    ref: str
    head: str


def origin(message: bytes) -> str | None:
    """The commit of the other repository that this one came from."""
    found = _REVISION.search(message)
    return found[1].decode().lower() if found else None


def imported(message: bytes) -> Imported | None:
    ref, head = _REF.search(message), origin(message)
    try:
        return Imported(full_ref(decode_path(ref[1])), head) if ref and head else None
    except ValueError:
        return None


def without_origin(message: bytes) -> bytes:
    lines = message.replace(b"\0", b"").splitlines(keepends=True)
    return b"".join(line for line in lines if not _EITHER.match(line)).strip()


def with_origin(message: bytes, commit: str, ref: str | None = None) -> bytes:
    """`message` with this origin alone, joined to any other trailers so that git finds them all."""
    text = without_origin(message)
    gap = b"\n" if _ENDS_IN_TRAILERS.search(text) else b"\n\n"
    return text + gap + encode_path(spelled(commit, ref)) + b"\n"


def spelled(commit: str, ref: str | None) -> str:
    return (f"GitOrigin-Ref: {ref}\n" if ref else "") + f"GitOrigin-RevId: {commit}"
