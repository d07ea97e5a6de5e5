# SPDX-License-Identifier: Apache-2.0
"""Reads a changelog's headings: where each is, its level, and the release that it names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.version import Version

from wheelgate.releasing.changelog import dates
from wheelgate.releasing.markup import MARKDOWN, REST, Markup
from wheelgate.versions import literals

_NUMBER = r"\d+(?:[.!]\d+)+(?:[-.]?(?:alpha|beta|rc|a|b|c|post|dev)\.?\d*)*(?!\w|\.\w)"
_VERSION = re.compile(rf"(?:(?<![\w.])|(?<=\b[vV])){_NUMBER}")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}|\d{4}\.\d\d\.\d\d")
_LINK_TARGET = re.compile(r"(?<=\])\([^)]*\)|<\w+://[^>]*>")
_HASHES = re.compile(r"(#{1,6})[ \t]+\S")
_UNDERLINE = re.compile(r"""([-=~^*+#"'_.:])\1{2,}[ \t]*""")
_LABEL = re.compile(r"\.\. _[^:]+:\s*|\([\w.-]+\)=\s*|<a (id|name)=[^>]*>\s*</a>\s*")
_NOT_TEXT = re.compile(r"(?ms)^(```|~~~(?!~)).*?^\1|<!--.*?-->")
_UNRELEASED = re.compile(
    r"(?i)unreleased|not (yet )?released|(in|under) development|upcoming|\bTB[AD]\b"
    r"|\d{4}-[\d?x]*[?x]|^\W*(next( release| version)?|dev(elopment)?|main|master|pending)\W*$"
)
#: A line that serves as a heading in a file without markup, such as `Version 1.0 released ...`.
_PLAIN = re.compile(
    rf"(?i)(\*\*|\[|=+ )?(([\w/-]+[ ,:-]+){{0,3}}\(?v?{_NUMBER}(.{{0,70}}[^.])?|unreleased\W*)"
)
_DATE_LINE = re.compile(r"(?i)[\W_]*(release[sd]?( on| date)?|date)?[\W_]*")


@dataclass(frozen=True)
class Heading:
    """The numbers count lines from 0."""

    title: str
    #: Equal for headings of one rank: the hashes, or the character of the underline and overline.
    level: str
    #: The first line, which may be a label for links or an overline.
    start: int
    title_line: int
    #: The line after the heading, and after a line below it that gives only the date.
    end: int
    #: That line, if there is one. It may say "Unreleased".
    date_line: str

    @cached_property
    def number(self) -> re.Match[str] | None:
        """Where the title gives a version."""
        found = list(_VERSION.finditer(without_links(self.title)))
        return min(found, key=lambda each: bool(_DOTTED_DATE.fullmatch(each[0])), default=None)

    @cached_property
    def version(self) -> Version | None:
        return literals.parse(self.number[0]) if self.number else None

    @cached_property
    def says_unreleased(self) -> bool:
        texts = (without_links(self.title), self.date_line)
        return any(map(_UNRELEASED.search, texts)) or bool(
            self.version and self.version.is_devrelease
        )


def without_links(title: str) -> str:
    """The title with spaces in place of each link's target, so that positions still hold."""
    return _LINK_TARGET.sub(lambda found: " " * len(found[0]), title)


def parse(lines: Sequence[str], markup: Markup) -> list[Heading]:
    """`lines` have no line ends."""
    if markup is MARKDOWN:
        blanked = _NOT_TEXT.sub(lambda found: re.sub(".", " ", found[0]), "\n".join(lines))
        lines = blanked.split("\n")
    headings = list(_marked(lines, markup))
    if not any(heading.version for heading in headings):
        taken = {heading.title_line for heading in headings}
        headings += [each for each in _plain(lines) if each.title_line not in taken]
    return sorted(headings, key=lambda heading: heading.start)


def _marked(lines: Sequence[str], markup: Markup) -> Iterator[Heading]:
    for number, line in enumerate(lines):
        above = lines[number - 1].rstrip() if number else ""
        below = lines[number + 1].rstrip() if number + 1 < len(lines) else ""
        if _UNDERLINE.fullmatch(line):
            continue
        if markup is not REST and (hashes := _HASHES.match(line)):
            yield _heading(lines, hashes[1], number, number, number + 1)
        elif line.strip() and _UNDERLINE.fullmatch(below):
            if markup is MARKDOWN and (below[0] not in "=-" or line.startswith(("- ", "* "))):
                continue
            if above == below and (number < 2 or not lines[number - 2].strip()):
                yield _heading(lines, f"over and under {below[0]}", number - 1, number, number + 2)
            elif not line[0].isspace():
                yield _heading(lines, f"under {below[0]}", number, number, number + 2)


def _plain(lines: Sequence[str]) -> Iterator[Heading]:
    for number, line in enumerate(lines):
        starts_a_paragraph = number == 0 or not lines[number - 1].strip()
        if starts_a_paragraph and not line.startswith("-") and _PLAIN.fullmatch(line.rstrip()):
            yield _heading(lines, "plain", number, number, number + 1)


def _heading(lines: Sequence[str], level: str, start: int, title_line: int, end: int) -> Heading:
    above = next((n for n in range(start - 1, -1, -1) if lines[n].strip()), None)
    if above is not None and _LABEL.fullmatch(lines[above]):
        start = above
    below = next((n for n in range(end, len(lines)) if lines[n].strip()), None)
    heading = Heading(lines[title_line], level, start, title_line, end, "")
    if below is None or not heading.version or not _gives_only_a_date(lines[below]):
        return heading
    is_a_heading_itself = _UNDERLINE.fullmatch("".join(lines[below + 1 : below + 2]))
    return (
        heading if is_a_heading_itself else replace(heading, date_line=lines[below], end=below + 1)
    )


def _gives_only_a_date(line: str) -> bool:
    found = dates.find(line) or _UNRELEASED.search(line)
    if not found or line.startswith(("#", "- ", "* ")):
        return False
    return bool(_DATE_LINE.fullmatch(line[: found.start()] + line[found.end() :]))
