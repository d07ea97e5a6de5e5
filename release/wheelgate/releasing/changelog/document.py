# SPDX-License-Identifier: Apache-2.0
"""A changelog file: which one is the project's, and where a release's section goes in it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection
from datetime import date
from pathlib import Path

from packaging.version import Version

from wheelgate.errors import Refusal
from wheelgate.releasing.changelog import dates, headings, titles
from wheelgate.releasing.changelog.body import BodyStyle, level_below, trimmed
from wheelgate.releasing.changelog.headings import Heading
from wheelgate.releasing.markup import MARKDOWN, PLAIN, REST
from wheelgate.releasing.notes import Notes

_FOLDERS = ("", "docs", "doc", "docs/*", "doc/*")
_USUAL_NAME = re.compile(
    r"(?i)(change[-_]?log|changes|history|news|release(s|[-_]?notes)?|whats[-_]?new|versions)"
    r"(\.(md|markdown|rst|txt))?"
)
_POINTS_ELSEWHERE = re.compile(r"(?i)include::|\{include\}|toctree|--8<--|\A\s*see\b|\bmoved\b")
_MARKUPS = {".md": MARKDOWN, ".markdown": MARKDOWN, ".rst": REST}


def locate(root: Path, configured: str | None) -> Path:
    """The changelog that lists the newest release; else an empty one, or a new CHANGELOG.md."""
    if configured:
        return root / configured
    ranked = []
    for depth, folder in enumerate(_FOLDERS):
        for path in sorted(root.glob(f"{folder}/*".lstrip("/"))):
            if not (_USUAL_NAME.fullmatch(path.name) and path.is_file()):
                continue
            text = path.read_text("utf-8-sig", "replace").replace("\0", "")
            found = headings.parse(text.split("\n"), _MARKUPS.get(path.suffix.lower(), PLAIN))
            # RELEASE.md is as often a manual, in which a version may begin a line by chance.
            is_doubtful = path.stem.lower().startswith(("release", "versions")) or depth > 2
            versions = [each.version for each in found if each.version]
            if len(versions) > is_doubtful or not (is_doubtful or _POINTS_ELSEWHERE.search(text)):
                newest = max(versions[:2], default=Version("0"))
                ranked.append(((newest, -depth, path.suffix.lower() == ".md"), path))
    return max(ranked)[1] if ranked else root / "CHANGELOG.md"


class Changelog:
    """`released` has the versions that are tagged, which tell a release's heading from others."""

    def __init__(self, path: Path, released: Collection[Version] = ()) -> None:
        self._path = path
        self._released = released
        self._markup = _MARKUPS.get(path.suffix.lower(), PLAIN)
        self._raw = path.read_bytes() if path.exists() else b""
        text = _decoded(self._raw, path.name)
        if not text.strip():
            level = "#" if self._markup is MARKDOWN else "under ="
            text = "\n".join(titles.plain_heading(level, "Changelog"))
        #: With their line ends, so that the lines that we leave alone keep every byte.
        self._original = re.findall(r"[^\n]*\n|[^\n]+", text)
        self._lines = [line.rstrip("\r\n") for line in self._original]
        self._headings = headings.parse(self._lines, self._markup)
        dated = [each for each in self._headings if each.version and not each.says_unreleased]
        #: The heading whose style is copied.
        self._model = next(
            iter([each for each in dated if each.version in released] or dated), None
        )

    def has_section(self, version: Version) -> bool:
        """Whether the version has a section that no longer says "Unreleased"."""
        return any(each.version == version and not each.says_unreleased for each in self._headings)

    def add(self, version: Version, day: date, notes: Notes) -> None:
        """Write the release's section, in place of any for unreleased changes."""
        last = self._last_release()
        pending = self._pending(version, last)
        level = next(
            (each.level for each in (self._model, pending, last) if each), self._usual_level()
        )
        written = self._body(pending) if pending else []
        # A section that was written for this very version needs only its date.
        if not (written and pending and pending.version == version):
            samples = [written, self._body(last) if last else []]
            sample = next((each for each in samples if each), [])
            written = BodyStyle.of(sample, self._markup, level_below(level, self._markup)).add(
                written, notes
            )
        is_tight = self._model and "".join(self._lines[self._model.end :][:1]).strip()
        section = [*self._heading(version, day, level), *([] if is_tight else [""]), *written]
        if pending:
            start, end = pending.start, self._end_of(pending)
        else:
            start = end = (
                last.start if last and not self._is_oldest_first() else self._end_of_text()
            )
        self._write(start, end, section, version)

    def _releases(self) -> list[Heading]:
        return [
            each
            for each in self._headings
            if each.version and (not self._model or each.level == self._model.level)
            if each.version in self._released or not each.says_unreleased
        ]

    def _is_oldest_first(self) -> bool:
        versions = [each.version for each in self._releases() if each.version]
        return len(set(versions)) > 1 and versions == sorted(versions)

    def _last_release(self) -> Heading | None:
        if releases := self._releases():
            return releases[-1 if self._is_oldest_first() else 0]
        # Its heading has no version, as in "## March 2026" or "## First release".
        others = [each for each in self._headings if not each.says_unreleased]
        if others and others[0] is self._headings[0] and not dates.find(others[0].title):
            others.pop(0)
        unreleased = [each for each in self._headings if each.says_unreleased]
        if unreleased:
            others = [each for each in others if each.level == unreleased[0].level]
        return others[0] if others else None

    def _pending(self, version: Version, last: Heading | None) -> Heading | None:
        """The section in which the changes for this release were gathered."""
        waiting = [
            each
            for each in self._headings
            if each.says_unreleased and each.version not in self._released
            if not last or each.start < last.start or self._is_oldest_first()
        ]
        # A section for a later version belongs to another branch's release.
        fitting = [
            each
            for each in waiting
            if not each.version or each.version.release <= version.release or len(waiting) == 1
        ]
        exact = [each for each in waiting if each.version == version]
        return next(iter(exact or fitting), None)

    def _end_of(self, heading: Heading) -> int:
        levels = {heading.level, *([self._model.level] if self._model else [])}
        later = (each for each in self._headings if each.start >= heading.end)
        return next((each.start for each in later if each.level in levels), self._end_of_text())

    def _end_of_text(self) -> int:
        """The line after the last one that is neither blank nor the definition of a link."""
        text = [n for n, line in enumerate(self._lines) if not re.match(r"\s*$|\[.+\]: \S", line)]
        return max(text, default=-1) + 1

    def _body(self, heading: Heading) -> list[str]:
        return trimmed(self._lines[heading.end : self._end_of(heading)])

    def _usual_level(self) -> str:
        title = self._headings[0].level if self._headings else ""
        if self._markup is MARKDOWN or title.startswith("#"):
            return "##"
        return "under ~" if title == "under -" else "under -"

    def _heading(self, version: Version, day: date, level: str) -> list[str]:
        if not self._model:
            return titles.plain_heading(level, f"{version} ({day})")
        day_first = dates.is_day_first(f"{e.title} {e.date_line}" for e in self._headings)
        return titles.copy_heading(
            self._lines, self._model, titles.NewRelease(version, day, day_first)
        )

    def _write(self, start: int, end: int, section: list[str], version: Version) -> None:
        """Put `section` in place of those lines, set off as the earlier sections are."""
        newline = "\r\n" if self._original[0].endswith("\r\n") else "\n"
        before, after = "".join(self._original[:start]), "".join(self._original[end:])
        at_a_heading = any(each.start == start for each in self._headings)
        if before.strip() and self._lines[start - 1].strip() and not at_a_heading:
            before += newline if before.endswith("\n") else 2 * newline
        if after.strip() and self._lines[end].strip():
            older = [each.start for each in self._releases()[1:2] if each.start > 1]
            is_wide = older and not "".join(self._lines[older[0] - 2 : older[0]]).strip()
            section = [*section, *[""] * (2 if is_wide else 1)]
        text = before + newline.join([*section, ""]) + self._with_link(after, version, newline)
        mark = codecs.BOM_UTF8 if self._raw.startswith(codecs.BOM_UTF8) else b""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_bytes(mark + text.encode())

    def _with_link(self, text: str, version: Version, newline: str) -> str:
        """Define the link of a heading such as `[1.1]`, and drop that of `[Unreleased]`."""
        if any("[unreleased]" in each.title.lower() for each in self._headings):
            text = re.sub(r"(?mi)^\[unreleased\]: .*\n?", "", text)
        old = self._model.number[0] if self._model and self._model.number else None
        found = old and re.search(rf"(?m)^\[(v?){re.escape(old)}\]: ([^\r\n]*)", text)
        if not old or not found or f"[{found[1]}{version}]: " in text:
            return text
        link = f"[{found[1]}{version}]: {titles.relinked(found[2], old, version)}{newline}"
        return text[: found.start()] + link + text[found.start() :]


def _decoded(content: bytes, name: str) -> str:
    try:
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise Refusal(
        f"{name} is not UTF-8, so the notes cannot be added to it",
        hint="save it as UTF-8 and commit that, or set release.changelog-command",
    )
