# SPDX-License-Identifier: Apache-2.0
"""Internal blocks: the lines from a BEGIN-INTERNAL marker to its END-INTERNAL."""

from __future__ import annotations

import re

# BACKEND-INTERNAL is a word of its own, and must not end a block early.
MARKER = re.compile(r"(BEGIN|(?<![A-Z])END)-INTERNAL")
_MARKER_BYTES = re.compile(MARKER.pattern.encode())

# Spaces, underscores, any kind of dash, and the invisible characters that editors slip in.
_GAP = r"(?:[^\S\n]|[-_\u00ad\u200b-\u2015\u2060\u2212]){1,5}"
_NEAR_MISS = re.compile(
    r"(?<![^\W_])(?<![^\W_][-_])"
    rf"(?:(?i:(?:begin|end){_GAP}internal)|INTERNAL-(?:BEGIN|END))"
    r"(?!_*[^\W_])"
)
# Each starts with plain text, which makes it many times faster to search for.
_CLUES = [re.compile(f"{word}{_GAP}internal") for word in ("begin", "end")]
_CLUES.append(re.compile("internal-(?:begin|end)"))
_MID_SENTENCE = re.compile(r"(?<=[a-z] )(begin|end) internal [a-z]")


class UnbalancedBlock(ValueError):
    """Where a block ends or begins is unknown, so none of the text may leave."""


def has_marker(data: bytes) -> bool:
    return b"-INTERNAL" in data and bool(_MARKER_BYTES.search(data))


def may_have_marker(lowered: str) -> bool:
    """A quick test of a text in lower case. If it fails, there is no marker and no near miss."""
    return any(clue.search(lowered) for clue in _CLUES)


def near_miss(text: str) -> re.Match[str] | None:
    """The first words that were probably meant as a marker, such as `begin_internal`."""
    found = list(_NEAR_MISS.finditer(text))
    in_prose = [_MID_SENTENCE.match(text, each.start()) for each in found]
    # "We begin internal testing" marks nothing, unless other words answer it.
    is_prose = all(in_prose) and len({each[1] for each in in_prose if each}) < 2
    return None if is_prose else found[0]


def public_lines(lines: list[bytes]) -> list[int]:
    """The indices of the lines outside every block. Blocks may nest. Raises UnbalancedBlock."""
    public = []
    opened: list[int] = []
    for index, line in enumerate(lines):
        markers = _MARKER_BYTES.findall(line) if b"-INTERNAL" in line else []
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
    """The text without its blocks. Raises UnbalancedBlock."""
    if not has_marker(data):
        return data
    lines = data.splitlines(keepends=True)
    return b"".join(lines[index] for index in public_lines(lines))
