# SPDX-License-Identifier: Apache-2.0
"""Who has signed the CLA, and which commits are signed off."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from wheelgate.git.objects import Commit

_SIGN_OFF = re.compile(r"^signed-off-by:[^<\n]*<([^<>\n]+)>", re.IGNORECASE | re.MULTILINE)
_PRIVATE_ADDRESS = re.compile(r"(?:\d+\+)?([^@+]+)@users\.noreply\.github\.com", re.IGNORECASE)
_ENTRY = re.compile(r"@?(?P<bare>[^\s<>,;]+)|[^<>]*<(?P<address>[^\s<>]+)>")


@dataclass(frozen=True)
class Signers:
    #: Logins and addresses, in lower case.
    names: frozenset[str]
    #: The numbers of the lines that hold something else.
    invalid_lines: tuple[int, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Signers:
        names, invalid = set(), []
        for number, line in enumerate(text.splitlines(), 1):
            entry = line.partition("#")[0].strip()
            if found := _ENTRY.fullmatch(entry):
                names.add((found["bare"] or found["address"]).lower())
            elif entry:
                invalid.append(number)
        return cls(frozenset(names), tuple(invalid))

    def has(self, login: str) -> bool:
        return login.lower() in self.names

    def wrote(self, commit: Commit) -> bool:
        # Anyone can write a signer's login where git expects an address.
        by_address = "@" in commit.author.address and self.has(commit.author.address)
        return by_address or self.has(login_of(commit) or "")


def login_of(commit: Commit) -> str | None:
    """The author's login, if the commit has the private address that GitHub gives each account."""
    found = _PRIVATE_ADDRESS.fullmatch(commit.author.address)
    return found[1].lower() if found else None


def people(commits: Iterable[Commit]) -> list[Commit]:
    """Each author's first commit. Those who share a name or an address are one person."""
    seen: set[str] = set()
    first = []
    for commit in commits:
        identity = {commit.author.name.lower(), f"<{commit.author.address.lower()}>"}
        if not identity & seen:
            first.append(commit)
        seen |= identity
    return first


def is_signed_off(commit: Commit) -> bool:
    return commit.author.address.lower() in map(str.lower, _SIGN_OFF.findall(commit.text))
