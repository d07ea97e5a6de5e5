# SPDX-License-Identifier: Apache-2.0
"""The changelog: a Markdown file with a section for each release, newest first."""

from __future__ import annotations

import re
from datetime import date
from pathlib import Path

from packaging.version import Version

from wheelgate.errors import Refusal
from wheelgate.releasing.notes import Notes
from wheelgate.versions import literals

_USUAL_NAME = re.compile(r"(?i)(changelog|changes|history|news|release|release[-_]notes)(\.\w+)?")
_HEADING = re.compile(r"(?m)^(?:#{1,3}[ \t]+(?P<atx>.*)|(?P<setext>\S.*)\n(?:===+|---+)[ \t]*$)")
_RELEASE_TITLE = re.compile(r"(?i)(?:[\w-]+ )?\[?v?(\d+[.!][\w.!+]*)")
_UNRELEASED = re.compile(r"(?i)\[?unreleased")
_FENCED = re.compile(r"(?ms)^(```|~~~).*?^\1|<!--.*?-->")


def locate(root: Path, configured: str | None) -> Path:
    if configured:
        path = root / configured
    else:
        found = [p for p in sorted(root.iterdir()) if _USUAL_NAME.fullmatch(p.name) and p.is_file()]
        found = [p for p in found if p.suffix.lower() in (".md", ".rst", ".txt", "")]
        # RELEASE.md is as often a manual for making releases.
        found = [p for p in found if p.stem.lower() != "release" or _releases(_read(p))]
        path = min(found, key=lambda p: p.suffix.lower() != ".md", default=root / "CHANGELOG.md")
    if path.suffix.lower() == ".rst":
        raise Refusal(
            f"{path.name} is not Markdown, so the notes cannot be added to it",
            hint="set release.changelog-command, or name a Markdown file in release.changelog",
        )
    return path


def has_section(path: Path, version: Version) -> bool:
    return any(version == listed for listed, _ in _releases(_read(path)))


def add(path: Path, version: Version, day: date, notes: Notes) -> None:
    """Insert a section above the last release's, in the file's own line endings."""
    raw = path.read_bytes() if path.exists() else b""
    text = _read(path) or "# Changelog\n"
    section = f"## {version} ({day})\n\n{notes.markdown()}"
    start = min((position for _, position in _releases(text)), default=len(text))
    before, after = text[:start], text[start:]
    # What was written by hand under "Unreleased" describes this release.
    for heading in _headings(before):
        if _UNRELEASED.match(heading["atx"] or heading["setext"]):
            before, pending = before[: heading.end()], before[heading.end() :].strip("\n")
            section = section.replace("\n\n", f"\n\n{pending}\n\n", 1) if pending else section
            break
    updated = "\n\n".join(filter(None, [before.rstrip("\n"), section.rstrip("\n"), after]))
    updated = updated if after else updated + "\n"
    encoding = "utf-8-sig" if raw.startswith(b"\xef\xbb\xbf") else "utf-8"
    newline = "\r\n" if b"\r\n" in raw else "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(updated.replace("\n", newline).encode(encoding, "surrogateescape"))


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", "surrogateescape") if path.exists() else ""


def _headings(text: str) -> list[re.Match[str]]:
    blanked = _FENCED.sub(lambda block: " " * len(block[0]), text)
    return list(_HEADING.finditer(blanked))


def _releases(text: str) -> list[tuple[Version, int]]:
    """The version and position of each release's heading."""
    releases = []
    for heading in _headings(text):
        title = _RELEASE_TITLE.match(heading["atx"] or heading["setext"] or "")
        if title and (version := literals.parse(title[1])):
            releases.append((version, heading.start()))
    return releases
