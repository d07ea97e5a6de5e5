# SPDX-License-Identifier: Apache-2.0
"""Finds what must not be public, in data that is about to be."""

from __future__ import annotations

import codecs
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from wheelgate.git.objects import SYMLINK, decode_path, encode_path
from wheelgate_ci.sync.config import Config
from wheelgate_ci.sync.content import blocks


class Leak(NamedTuple):
    rule: str
    #: Says where it is and what it is.
    message: str
    path: str | None = None


def in_text(config: Config, place: str, data: bytes, path: str | None = None) -> list[Leak]:
    """The first leak in `data`, if there is one. `place` names the data."""
    for text in _readings(data):
        for pattern in config.forbid:
            if found := pattern.search(text):
                where = f" on line {text.count(chr(10), 0, found.start()) + 1}" * ("\n" in text)
                message = f"{place} holds the forbidden text {found[0][:80]!r}{where}"
                return [Leak("forbidden-text", message, path)]
        if "-INTERNAL" in text and (found := blocks.MARKER.search(text)):
            return [Leak("internal-block", f"{place} holds the marker {found[0]}", path)]
    return []


def in_file(config: Config, path: str, mode: str, data: bytes) -> list[Leak]:
    leaks = in_text(config, f"the path {path}", encode_path(path), path)
    leaks += in_text(config, path, data, path)
    if mode == SYMLINK and config.path:
        target = posixpath.join(posixpath.dirname(path), decode_path(data))
        if posixpath.normpath(target).partition("/")[0] == "..":
            message = f"{path} links to {decode_path(data)}, outside the project's folder"
            leaks.append(Leak("outside-link", message, path))
    return leaks


def _readings(data: bytes) -> Iterator[str]:
    """Each way that someone could read `data` as text, with plain line ends."""
    for text in _decodings(data):
        yield text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decodings(data: bytes) -> Iterator[str]:
    text = data.decode("utf-8-sig", errors="replace")
    yield text
    if "\ufffd" in text:
        yield data.decode("cp1252", errors="replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield data.decode("utf-16", errors="replace")
    if b"\0" in data:
        # Latin text in UTF-16 of either byte order and at any offset, and then in UTF-32.
        yield data.replace(b"\0\0", b"\n").replace(b"\0", b"").decode("latin-1")
        yield data.replace(b"\0\0\0", b"").decode("latin-1")
