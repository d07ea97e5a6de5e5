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
_SETTINGS = re.compile(rb"(?im)^[ \t]*GitOrigin-Settings:[ \t]*([0-9a-f]{32})\s*?$")
_ANY = re.compile(rb"(?i)\W*GitOrigin-(RevId|Ref|Settings)\s*:")
_ENDS_IN_TRAILERS = re.compile(rb"\n(\n[\w-]+: .*)+\Z")


class Imported(NamedTuple):
    """A public ref, and the commit that it was at."""

    ref: str
    head: str


def origin(message: bytes) -> str | None:
    """The commit of the other repository that this one came from."""
    found = _REVISION.search(message)
    return found[1].decode().lower() if found else None


def fingerprint(message: bytes) -> str | None:
    """The fingerprint of the settings that an export was made with, if it carries one."""
    found = _SETTINGS.search(message)
    return found[1].decode().lower() if found else None


def imported(message: bytes) -> Imported | None:
    """What an internal commit imports, if it is an import."""
    ref, head = _REF.search(message), origin(message)
    try:
        return Imported(full_ref(decode_path(ref[1])), head) if ref and head else None
    except ValueError:
        return None


def without_origin(message: bytes) -> bytes:
    """`message` without any of our trailers."""
    lines = message.replace(b"\0", b"").splitlines(keepends=True)
    return b"".join(line for line in lines if not _ANY.match(line)).strip()


def append(message: bytes, lines: str) -> bytes:
    """`message` with `lines` in place of any trailers of ours.

    They join the message's other trailers, since git only reads those of the last paragraph.
    """
    text = without_origin(message)
    gap = b"\n" if _ENDS_IN_TRAILERS.search(text) else b"\n\n"
    return text + gap + encode_path(lines) + b"\n"


def for_export(origin: str, settings: str) -> str:
    return f"GitOrigin-Settings: {settings}\nGitOrigin-RevId: {origin}"


def for_import(ref: str, head: str) -> str:
    return f"GitOrigin-Ref: {ref}\nGitOrigin-RevId: {head}"
