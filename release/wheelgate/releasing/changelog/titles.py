# SPDX-License-Identifier: Apache-2.0
"""Writes a release's heading by copying an earlier one, with the new version and date."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from packaging.version import Version

from wheelgate.releasing.changelog import dates
from wheelgate.releasing.changelog.headings import Heading, without_links

_COMPARISON = re.compile(r"(?<=/compare/)\S+?(\.\.\.?)([^\s)>]+)")
#: What closes the markup that a title has opened. Any other text at its end was that release's own.
_CLOSING = re.compile(r"(\]\([^)]*\)| *<\w+://[^>]*>|[\])*_`])*(:$| +[#=]+$)?")
_CODE_NAME = re.compile(r"""[ :,-]*["“][^"”]*["”]""")


@dataclass(frozen=True)
class NewRelease:
    version: Version
    day: date
    #: Whether the changelog writes a date in figures with the day before the month.
    day_first: bool = False


def copy_heading(lines: Sequence[str], model: Heading, release: NewRelease) -> list[str]:
    """The model's lines, from its label to its date line, rewritten for the new release."""
    assert model.number
    old, title = model.number[0], _title(model, release)
    copied: list[str] = []
    for number in range(model.start, model.end):
        line = lines[number]
        if number == model.title_line:
            copied.append(title)
        elif abs(number - model.title_line) == 1 and len(set(line.strip())) == 1:
            # A rule of fixed length keeps it, unless the title has outgrown it.
            fixed = len(line) if len(line) > len(model.title) else 0
            copied.append(line[0] * max(len(title), fixed))
        elif number < model.title_line:
            label = _relabelled(line, old, str(release.version))
            # A label that does not hold the version would be there twice.
            if label != line or (copied and not line.strip()):
                copied.append(label)
        elif found := dates.find(line):
            copied.append(line.replace(found[0], dates.like(found, release.day, release.day_first)))
        else:
            copied.append(line and f"Released {release.day}")
    return copied


def plain_heading(level: str, text: str) -> list[str]:
    """A heading at one of the levels that `headings.parse` gives."""
    if level.startswith("#"):
        return [f"{level} {text}"]
    rule = level[-1] * max(len(text), 3)
    return {"over": [rule, text, rule], "under": [text, rule]}.get(level.split()[0], [text])


def relinked(text: str, old: str, new: Version) -> str:
    """A link to a release, or to its comparison with the one before, moved on to `new`."""

    def compare(found: re.Match[str]) -> str:
        return f"{found[2]}{found[1]}{found[2].replace(old, str(new))}"

    moved, count = _COMPARISON.subn(compare, text)
    return moved if count else text.replace(old, str(new))


def _title(model: Heading, release: NewRelease) -> str:
    assert model.number
    title, (start, end) = model.title, model.number.span()
    edits = [(start, end, str(release.version))]
    visible = without_links(title)
    if found := dates.find(visible[:start] + " " * (end - start) + visible[end:]):
        edits.append((*found.span(), dates.like(found, release.day, release.day_first)))
    pieces, position = [], 0
    for start, end, text in sorted(edits):
        pieces += [_CODE_NAME.sub("", title[position:start]), text]
        position = end
    closing = _CLOSING.match(title, position)
    pieces.append(closing[0] if closing else "")
    pieces[::2] = [relinked(piece, model.number[0], release.version) for piece in pieces[::2]]
    return "".join(pieces)


def _relabelled(line: str, old: str, new: str) -> str:
    for separator in (".", "-", "_", ""):
        if (spelling := old.replace(".", separator)) in line:
            return line.replace(spelling, new.replace(".", separator))
    return line
