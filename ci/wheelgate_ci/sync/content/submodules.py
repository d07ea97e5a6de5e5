# SPDX-License-Identifier: Apache-2.0
"""Finds the sections of a .gitmodules file that give an excluded submodule's name and address."""

from __future__ import annotations

import posixpath
import re

from wheelgate.git.objects import SUBMODULE, decode_path
from wheelgate_ci.sync.patterns import PathPatterns

_SECTION = re.compile(rb"(\xef\xbb\xbf)?\s*\[")
_PATH = re.compile(rb'(?im)(?:^|\])[ \t]*path[ \t]*=[ \t]*(?:"([^"]*)"|([^#;\r\n]*))')


def is_listing(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitmodules"


def excluded_lines(exclude: PathPatterns, path: str, lines: list[bytes]) -> set[int]:
    """The indices of the lines that describe excluded submodules, in the .gitmodules at `path`."""
    starts = [index for index, line in enumerate(lines) if _SECTION.match(line)]
    excluded: set[int] = set()
    for start, end in zip(starts, [*starts[1:], len(lines)]):
        if found := _PATH.search(b"".join(lines[start:end])):
            place = decode_path(found[1] or (found[2] or b"").strip())
            place = posixpath.normpath(posixpath.join(posixpath.dirname(path), place))
            if exclude.covers(place, SUBMODULE):
                excluded.update(range(start, end))
    return excluded
