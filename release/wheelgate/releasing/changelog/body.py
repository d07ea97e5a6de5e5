# SPDX-License-Identifier: Apache-2.0
"""Writes release notes with the bullets and subheadings that a changelog's last section has."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from wheelgate.releasing.changelog import headings
from wheelgate.releasing.changelog.titles import plain_heading
from wheelgate.releasing.markup import MARKDOWN, Markup
from wheelgate.releasing.notes import BREAKING, CHANGES, FEATURES, FIXES, OTHER, THANKS, Notes

_BULLET = re.compile(r" *[-*+•] +(?=\S)")
#: A changelog's own words for each kind of change.
_SYNONYMS = {
    BREAKING: r"breaking( changes?)?|backwards?.incompatible changes",
    FEATURES: r"added|(new )?features|enhancements( made)?",
    FIXES: r"fixed|(bug ?)?fixes|bugs fixed",
    OTHER: r"changed|(other )?changes",
}
_KEEP_A_CHANGELOG = {FEATURES: "Added", FIXES: "Fixed", OTHER: "Changed"}


@dataclass(frozen=True)
class BodyStyle:
    markup: Markup
    bullet: str = "- "
    #: The level of subheadings. Without one, all changes are in one list.
    level: str | None = None
    subheadings: Sequence[str] = ()

    @classmethod
    def of(cls, section: Sequence[str], markup: Markup, usual_level: str | None) -> BodyStyle:
        """The style of the lines below a release's heading, or else the usual one."""
        bullet = next(filter(None, map(_BULLET.match, section)), None)
        found = [each for each in headings.parse(section, markup) if each.level != "plain"]
        if not bullet and not found:
            return cls(markup, level=usual_level)
        names = [each.title.strip("# ") for each in found]
        return cls(markup, bullet[0] if bullet else "- ", found[0].level if found else None, names)

    def add(self, written: Sequence[str], notes: Notes) -> list[str]:
        """What was `written` by hand for this release, with the notes added to it."""
        lines = list(written)
        for section, entries in notes.sections.items():
            mark = "Breaking: " if section == BREAKING and not self.level else ""
            items = [line for e in entries for line in self.markup.item(e, self.bullet, mark)]
            if self.level:
                lines = self._add_below(lines, self._name(section), items)
            else:
                lines = _joined(lines, items)
        if thanks := ", ".join(map(self.markup.escape, notes.contributors)):
            if self.level:
                return self._add_below(lines, THANKS, [thanks])
            return [*lines, "", f"Thanks to {thanks}."]
        return lines or ["No changes."]

    def _name(self, section: str) -> str:
        kind = OTHER if section == CHANGES else section
        own = (name for name in self.subheadings if re.fullmatch(_SYNONYMS[kind], name, re.I))
        keeps_a_changelog = {*self.subheadings} & {*_KEEP_A_CHANGELOG.values(), "Removed"}
        return next(own, _KEEP_A_CHANGELOG.get(kind, section) if keeps_a_changelog else section)

    def _add_below(self, lines: list[str], name: str, items: list[str]) -> list[str]:
        assert self.level
        found = [each for each in headings.parse(lines, self.markup) if each.level == self.level]
        for heading, end in zip(found, [*(each.start for each in found[1:]), len(lines)]):
            if heading.title.strip("# ") == name:
                rest = ["", *lines[end:]] if lines[end:] else []
                return [*_joined(trimmed(lines[:end]), items), *rest]
        return [*lines, *([""] if lines else []), *plain_heading(self.level, name), "", *items]


def level_below(level: str, markup: Markup) -> str | None:
    """The usual level for subheadings. Only Markdown has one."""
    if level.startswith("#"):
        return f"{level}#"
    return "###" if markup is MARKDOWN else None


def trimmed(lines: Sequence[str]) -> list[str]:
    """Without the blank lines at either end."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return list(lines[filled[0] : filled[-1] + 1]) if filled else []


def _joined(lines: list[str], items: list[str]) -> list[str]:
    """Continue the list that `lines` end with, or start one."""
    continues = not lines or _BULLET.match(lines[-1]) or lines[-1].startswith(" ")
    return [*lines, *items] if continues else [*lines, "", *items]
