# SPDX-License-Identifier: Apache-2.0
"""Internal blocks: the lines from one marker to the other."""

from __future__ import annotations

import re

MARKER = re.compile(r"(BEGIN|END)-INTERNAL")
_MARKER_BYTES = re.compile(MARKER.pattern.encode())


class UnbalancedBlock(ValueError):
    """Where a block ends or begins is unknown, so none of the text may leave."""


def has_marker(data: bytes) -> bool:
    return b"BEGIN-INTERNAL" in data or b"END-INTERNAL" in data


def public_lines(lines: list[bytes]) -> list[int]:
    """The indices of the lines outside every block. Blocks may nest."""
    public = []
    opened: list[int] = []
    for index, line in enumerate(lines):
        markers = _MARKER_BYTES.findall(line)
        if not markers and not opened:
            public.append(index)
        for marker in markers:
            if marker == b"BEGIN":
                opened.append(index)
            elif opened:
                opened.pop()
            else:
                raise UnbalancedBlock(f"has END-INTERNAL on line {index + 1}, outside any block")
    if opened:
        raise UnbalancedBlock(f"has an unclosed BEGIN-INTERNAL on line {opened[0] + 1}")
    return public


def strip(data: bytes) -> bytes:
    if not has_marker(data):
        return data
    lines = data.splitlines(keepends=True)
    return b"".join(lines[index] for index in public_lines(lines))
