# SPDX-License-Identifier: Apache-2.0
"""Release notes in Markdown, from commits."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from wheelgate.git.objects import Commit
from wheelgate.git.runner import Git
from wheelgate.host.console import one_line
from wheelgate.releasing import history

BREAKING, FEATURES, FIXES, OTHER = "Breaking Changes", "Features", "Fixes", "Other Changes"
THANKS = "Thanks to our Contributors"

_SHORTEST_ID = 7
_SECTION_OF = {
    **dict.fromkeys(["breaking", "removed"], BREAKING),
    **dict.fromkeys(["feat", "feature", "added", "enh"], FEATURES),
    **dict.fromkeys(["fix", "fixed", "bugfix", "hotfix", "bug", "security"], FIXES),
}
_PREFIX = re.compile(r"(?P<type>\w+)(?:\((?P<scope>[^()]*)\))?(?P<bang>!)?:\s*(?P<text>\S.*)")
_BREAKING_NOTE = re.compile(
    r"^(?:BREAKING[ -]CHANGES?|(?i:breaking(?:-change)?)):\s*(.*(?:\n(?![\w-]+: |BREAKING).+)*)",
    re.MULTILINE,
)
_KIND_TRAILER = re.compile(r"(?im)^(?:(?:changelog|type):[ \t]*(\w+)\s*$|(fix)es:|(feature):)")
_CODE_SPAN = re.compile(r"(?<!`)(`[^`]+`)(?!`)")
_MARKUP = re.compile(r"[\\`*\[\]~]|(?<![^\W_])_|_(?![^\W_])|^[#>+-]|&(?=#?\w+;)")
_MENTION = re.compile(r"(?<![\w`])@\w[\w/-]*")


@dataclass(frozen=True)
class Notes:
    #: Each heading's entries, in Markdown.
    sections: dict[str, list[str]]
    contributors: list[str]

    def markdown(self) -> str:
        blocks = []
        for heading, entries in self.sections.items():
            blocks += [f"### {heading}", "\n".join(f"- {entry}" for entry in entries)]
        if self.contributors:
            blocks += [f"### {THANKS}", ", ".join(map(as_text, self.contributors))]
        return "\n\n".join(blocks or ["No changes."]) + "\n"


def collect(git: Git, commits: Sequence[Commit], bots: tuple[str, ...] = ()) -> Notes:
    changes = [c for c in commits if not history.is_plain_merge(c) or _BREAKING_NOTE.search(c.body)]
    sections: dict[str, list[str]] = {BREAKING: [], FEATURES: [], FIXES: [], OTHER: []}
    id_length = len(git.run("rev-parse", "--short", "HEAD").text.strip()) or _SHORTEST_ID
    for commit in changes:
        section, entry = _entry(commit, id_length)
        sections[section].append(entry)
    used = {heading: entries for heading, entries in sections.items() if entries}
    if list(used) == [OTHER]:
        used = {"Changes": used[OTHER]}
    return Notes(used, history.contributors(git, changes, bots))


def _entry(commit: Commit, id_length: int) -> tuple[str, str]:
    """The section that a commit belongs in, and its text there."""
    body = commit.body.replace("\r\n", "\n")
    text = as_text(commit.subject) or "(no message)"
    trailers = ["".join(found).lower() for found in _KIND_TRAILER.findall(body)]
    section = next(filter(None, map(_SECTION_OF.get, trailers)), OTHER)
    prefix = _PREFIX.fullmatch(commit.subject)
    # Any other word before a colon may name a component, so it stays.
    if prefix and prefix["type"].lower() in _SECTION_OF:
        section = _SECTION_OF[prefix["type"].lower()]
        scope = f"**{as_text(prefix['scope'])}:** " if prefix["scope"] else ""
        text = scope + as_text(prefix["text"])
    notes = [" ".join(note.split()) for note in _BREAKING_NOTE.findall(body)]
    notes = [note for note in notes if note.lower() not in ("no", "none", "false", "n/a")]
    if notes or (prefix and prefix["bang"]) or _BREAKING_NOTE.match(commit.subject):
        section = BREAKING
    details = [f"  - {as_text(note)}" for note in notes if note.lower() not in ("", "yes", "true")]
    return section, "\n".join([f"{text} ({commit.id[:id_length]})", *details])


def as_text(untrusted: str) -> str:
    """Markdown that keeps code spans and issue numbers, but has no other markup and pings nobody.

    A changelog is also read as a plain file, so this escapes as little as it can.
    """
    parts = _CODE_SPAN.split(one_line(untrusted.strip()))
    for position in range(0, len(parts), 2):
        escaped = _MARKUP.sub(r"\\\g<0>", parts[position]).replace("<", "&lt;")
        parts[position] = _MENTION.sub(r"`\g<0>`", escaped)
    return "".join(parts)
