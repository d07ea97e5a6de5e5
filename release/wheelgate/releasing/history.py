# SPDX-License-Identifier: Apache-2.0
"""The commits of a release, and the people behind them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from packaging.version import Version

from wheelgate.errors import Refusal
from wheelgate.git.objects import Commit, decode_text
from wheelgate.git.runner import FETCH_HISTORY, Git
from wheelgate.git.store import ObjectStore
from wheelgate.versions import literals
from wheelgate.versions.tags import Tag, Tags

_CO_AUTHOR = re.compile(r"(?im)^[ \t]*co-authored-by:[ \t]*([^<>\n]*?)[ \t]*(?:<([^<>\n]*)>)?\s*$")
_BOT_NAME = re.compile(
    r"(?i).*\[bot\]|(.*[-_ ])?bot|(dependa|renovate|merge|release)bot.*"
    r"|renovate|github[- ]actions?|pre-commit[- ]ci|copilot|mergify|weblate|imgbot"
)
_BOT_ADDRESS = re.compile(r"(?i).*\[bot\]@.*|(.*[-_.+])?bot@.*|actions?@github\.com")
_SHARED_ADDRESS = re.compile(r"(?i)(no-?reply|none|root|unknown|you)@.*")


class Person(NamedTuple):
    name: str
    email: str


def is_plain_merge(commit: Commit) -> bool:
    """Whether it is a merge that only joins commits, which speak for themselves."""
    return commit.is_merge and commit.subject.startswith("Merge ")


def release_subject(version: Version) -> str:
    return f"Release {version}"


def version_released_by(commit: Commit) -> Version | None:
    """The version, if `prepare` made this commit. A squash merge adds the pull request's number."""
    found = re.fullmatch(r"Release (\d\S*)( \(#\d+\))?", commit.subject)
    return literals.parse(found[1]) if found else None


def previous_release(
    tags: Tags, version: Version | None, besides: Sequence[Tag] = ()
) -> Tag | None:
    """The release after which the notes of `version` begin.

    Most users skip pre-releases, so a final or yet unnamed release follows the last final one.
    """
    earlier = [tag for tag in tags.behind_head() if tag not in besides]
    if not (version and version.is_prerelease):
        earlier = [tag for tag in earlier if not tag.version.is_prerelease]
    return tags.last(earlier)


def commits_since(git: Git, start: str | None) -> list[Commit]:
    """The commits that HEAD has and `start` lacks, oldest first, with .mailmap applied to authors.

    In a repository that holds more than the project, only those that touch its folder count.
    """
    span = ["HEAD", *([f"^{start}"] if start else [])]
    if git.is_shallow and git.text("rev-list", "--max-parents=0", *span, "--"):
        raise Refusal(
            "this clone is too shallow: its history ends before the last release or first commit",
            hint=FETCH_HISTORY,
            rule="shallow-clone",
        )
    options = ["--reverse", "--topo-order", "--full-history"]
    ids = git.words("rev-list", *options, *span, "--", *(["."] if git.prefix else []))
    commits = ObjectStore.of(git).commits(ids)
    authors = _by_mailmap(git, map(_author, commits))
    return [
        replace(commit, author=commit.author._replace(identity=f"{name} <{email}>".encode()))
        for commit, (name, email) in zip(commits, authors)
    ]


def contributors(git: Git, commits: Sequence[Commit], bots: tuple[str, ...] = ()) -> list[str]:
    """The name of each author and co-author, once, in alphabetical order."""
    named = [Person(*found) for commit in commits for found in _CO_AUTHOR.findall(commit.body)]
    people = list(map(_author, commits)) + _by_mailmap(git, dict.fromkeys(named))
    humans = [person for person in dict.fromkeys(people) if not _is_bot(person, bots)]
    return sorted(_distinct_names(humans), key=str.casefold)


def _by_mailmap(git: Git, people: Iterable[Person]) -> list[Person]:
    lines = "".join(f"{name} <{email}>\n" for name, email in people)
    mapped = git.read("check-mailmap", "--stdin", stdin=lines.encode()) if lines else b""
    found = re.findall(r"(?m)^(.*?) ?<(.*)>$", decode_text(mapped))
    return [Person(*each) for each in found]


def _author(commit: Commit) -> Person:
    return Person(commit.author.name, commit.author.address)


def _is_bot(person: Person, patterns: tuple[str, ...]) -> bool:
    if _BOT_NAME.fullmatch(person.name) or _BOT_ADDRESS.fullmatch(person.email):
        return True
    # Brackets are literal, as bots have them in their names.
    globs = [pattern.lower().replace("[", "[[]") for pattern in patterns]
    return any(fnmatchcase(text.lower(), glob) for text in person for glob in globs)


def _distinct_names(people: Sequence[Person]) -> list[str]:
    """Identities that share a name or an address are one person, known by the first name used."""
    first_seen = {person: number for number, person in enumerate(people)}
    groups: dict[str, set[Person]] = {}
    for person in people:
        group = {person}.union(*(groups.get(key, ()) for key in _keys(person)))
        groups.update((key, group) for member in group for key in _keys(member))
    known = {min(group, key=lambda p: (not p.name, first_seen[p])) for group in groups.values()}
    return [person.name or person.email.partition("@")[0] for person in known]


def _keys(person: Person) -> list[str]:
    return [text.casefold() for text in person if text and not _SHARED_ADDRESS.fullmatch(text)]
