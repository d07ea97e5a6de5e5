# SPDX-License-Identifier: Apache-2.0
"""Release notes: the commits since the last release, sorted into kinds of change."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wheelgate.git.objects import Commit
from wheelgate.git.runner import Git
from wheelgate.releasing import history
from wheelgate.releasing.markup import MARKDOWN, Entry

BREAKING, FEATURES, FIXES, OTHER = "Breaking Changes", "Features", "Fixes", "Other Changes"
#: Stands for OTHER where there is no other section.
CHANGES = "Changes"
THANKS = "Thanks to our Contributors"
#: The most characters that GitHub takes for the text of a release.
GITHUB_LIMIT = 125_000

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
_SQUASHED_BY_GIT = re.compile(r"(?m)^commit [0-9a-f]{7,}.*\n(?:\w+: .*\n)*")
_SQUASHED_BY_FORGE = re.compile(r"(?m)^[*-] (?=\w+(?:\([^()]*\))?!?: )")
_PULL_REQUEST_NUMBER = re.compile(r" \(#\d+\)$")


@dataclass(frozen=True)
class Notes:
    sections: dict[str, list[Entry]]
    contributors: list[str]

    def markdown(self, limit: int = GITHUB_LIMIT) -> str:
        """Past `limit`, the last entries are left out, so breaking changes are the last to go."""
        blocks = []
        for heading, entries in self.sections.items():
            items = ["\n".join(MARKDOWN.item(entry)) + "\n" for entry in entries]
            blocks += [f"\n### {heading}\n\n{items[0]}", *items[1:]]
        changes = len(blocks)
        if self.contributors:
            blocks.append(
                f"\n### {THANKS}\n\n{', '.join(map(MARKDOWN.escape, self.contributors))}\n"
            )
        # Bytes, since they are at least as many as characters, however those are counted.
        sizes = [len(block.encode()) for block in blocks]
        size, ending = sum(sizes), ""
        while blocks and size + len(ending) > limit:
            blocks.pop()
            size -= sizes.pop()
            left_out = f"{changes - len(blocks)} more changes and " if len(blocks) < changes else ""
            ending = f"\nThese notes are cut short: the history has {left_out}their authors.\n"
        return ("".join(blocks) + ending).lstrip("\n") or "No changes.\n"


def collect(git: Git, commits: Sequence[Commit], bots: tuple[str, ...] = ()) -> Notes:
    changes = [
        commit
        for commit in commits
        if not history.is_plain_merge(commit) or _BREAKING_NOTE.search(commit.body)
        if not history.version_released_by(commit)
    ]
    sections: dict[str, list[Entry]] = {BREAKING: [], FEATURES: [], FIXES: [], OTHER: []}
    id_length = len(git.run("rev-parse", "--short", "HEAD").text.strip()) or _SHORTEST_ID
    # A merge that has its pull request's title often repeats the subject of its one commit.
    titles = {_PULL_REQUEST_NUMBER.sub("", each.subject) for each in changes if each.is_merge}
    for commit in changes:
        if commit.subject in titles and not (commit.is_merge or _BREAKING_NOTE.search(commit.body)):
            continue
        for section, entry in _entries(commit, commit.id[:id_length]):
            sections[section].append(entry)
    used = {heading: entries for heading, entries in sections.items() if entries}
    if list(used) == [OTHER]:
        used = {CHANGES: used[OTHER]}
    return Notes(used, history.contributors(git, changes, bots))


def _entries(commit: Commit, short_id: str) -> Iterator[tuple[str, Entry]]:
    """A commit's change, and each feature, fix or breaking change that was squashed into it."""
    body = commit.body.replace("\r\n", "\n")
    by_git = bool(_SQUASHED_BY_GIT.search(body))
    body, *messages = (_SQUASHED_BY_GIT if by_git else _SQUASHED_BY_FORGE).split(body)
    has_no_title = by_git and commit.subject.startswith("Squashed commit")
    found = [] if has_no_title else [_classify(commit.subject, body, short_id)]
    # git lists the newest first.
    for message in reversed(messages) if by_git else messages:
        subject, _, rest = textwrap.dedent(message).strip().partition("\n")
        section, entry = _classify(subject, rest, short_id)
        repeats_title = found and entry.text == _PULL_REQUEST_NUMBER.sub("", found[0][1].text)
        if repeats_title and (section == BREAKING or found[0][0] == OTHER):
            details = [*found[0][1].details, *entry.details]
            found[0] = section, found[0][1]._replace(details=details)
        elif not repeats_title and (section != OTHER or has_no_title):
            found.append((section, entry))
    return iter(found)


def _classify(subject: str, body: str, short_id: str) -> tuple[str, Entry]:
    """The section that a message belongs in, and its entry there."""
    text, scope = subject.strip() or "(no message)", ""
    trailers = ["".join(found).lower() for found in _KIND_TRAILER.findall(body)]
    section = next(filter(None, map(_SECTION_OF.get, trailers)), OTHER)
    prefix = _PREFIX.fullmatch(subject)
    # Any other word before a colon may name a component, so it stays.
    if prefix and prefix["type"].lower() in _SECTION_OF:
        section = _SECTION_OF[prefix["type"].lower()]
        text, scope = prefix["text"], prefix["scope"] or ""
    notes = [" ".join(note.split()) for note in _BREAKING_NOTE.findall(body)]
    notes = [note for note in notes if note.lower() not in ("no", "none", "false", "n/a")]
    if notes or (prefix and prefix["bang"]) or _BREAKING_NOTE.match(subject):
        section = BREAKING
    details = [note for note in notes if note.lower() not in ("", "yes", "true")]
    return section, Entry(text, short_id, scope, details)
