# SPDX-License-Identifier: Apache-2.0
"""Parses what `git diff-tree -z` prints."""

from __future__ import annotations

import re
from typing import NamedTuple

from wheelgate.git.objects import FileChange, TreeEntry, decode_path

_RAW_RECORD = re.compile(
    rb"(?P<pair>\w+ \w+)\n"
    rb"|:(\d+) (\d+) (\w+) (\w+) (?:R\d+\0(?P<source>[^\0]+)|[A-Z])\0(?P<path>[^\0]+)\0"
)
# A rename has an empty path, which its old and its new path follow.
_NUMSTAT_RECORD = re.compile(rb"(\d+|-)\t(\d+|-)\t(?:\0[^\0]+\0)?([^\0]+)\0")


class LineCount(NamedTuple):
    added: int
    deleted: int


def parse_raw(output: bytes) -> list[list[FileChange]]:
    """The changes between each pair of trees that `--stdin` was given."""
    diffs: list[list[FileChange]] = []
    for found in _RAW_RECORD.finditer(output):
        if found["pair"]:
            diffs.append([])
            continue
        old, new = _entry(found[2], found[4]), _entry(found[3], found[5])
        source = decode_path(found["source"]) if found["source"] else None
        diffs[-1].append(FileChange(decode_path(found["path"]), old, new, source))
    return diffs


def parse_numstat(output: bytes) -> dict[str, LineCount]:
    """The line counts of each text file. git counts none for a binary file."""
    return {
        decode_path(path): LineCount(int(added), int(deleted))
        for added, deleted, path in _NUMSTAT_RECORD.findall(output)
        if added != b"-"
    }


def _entry(mode: bytes, object_id: bytes) -> TreeEntry | None:
    return TreeEntry(mode.decode(), object_id.decode()) if int(mode) else None
