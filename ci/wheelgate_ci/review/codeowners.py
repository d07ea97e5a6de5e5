# SPDX-License-Identifier: Apache-2.0
"""CODEOWNERS, in GitHub's syntax and in Gitea's.

GitHub's patterns look like those of .gitignore, and differ: `docs/*` does not reach into folders,
`!` negates nothing, and brackets are plain characters. So no library for .gitignore will do.
Gitea's are regular expressions, and every line that matches adds its owners.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

_GITHUB_ONLY, _GITEA_ONLY = ".github/CODEOWNERS", ".gitea/CODEOWNERS"
#: Each forge reads the first file that exists. Here the other forge's file comes last.
LOCATIONS = {
    "github": (_GITHUB_ONLY, "CODEOWNERS", "docs/CODEOWNERS", _GITEA_ONLY),
    "gitea": ("CODEOWNERS", "docs/CODEOWNERS", _GITEA_ONLY, _GITHUB_ONLY),
}

_WORD = re.compile(r"(?:\\.|\S)+")
_OWNER = re.compile(r"@\w[\w.-]*(/\w[\w.-]*)?|[^@\s]+@[^@\s]+\.[^@\s,;]+", re.ASCII)
_GLOB_PART = re.compile(r"\\.|\*+|.")

_GITEA_WORD = re.compile(r"(?:\\.|[^\s\\#])+|#.*")
_GITEA_OWNER = re.compile(r"@?\w[\w.-]*(/\w[\w.-]*)?|" + _OWNER.pattern, re.ASCII)
# As a regular expression each of these is invalid or names no file, so it was meant as a glob.
_ONLY_A_GLOB = re.compile(r"^\*|/\*|/$")


class OwnerRule(NamedTuple):
    #: Is searched for in a path, and so carries its own anchors.
    pattern: re.Pattern[str]
    owners: tuple[str, ...]
    #: Whether the rule is for the paths that do not match.
    is_negated: bool = False


@dataclass(frozen=True)
class CodeOwners:
    """An owner is a login, a team as `organisation/team`, or an address."""

    rules: tuple[OwnerRule, ...] = ()
    #: The numbers of the lines that are skipped, as the forge skips them.
    invalid_lines: tuple[int, ...] = ()
    #: Whether the last rule that matches is the only one that counts, as on GitHub.
    last_wins: bool = True

    @classmethod
    def parse(cls, text: str, syntax: str = "github") -> CodeOwners:
        rules, invalid = [], []
        for number, line in enumerate(text.splitlines(), 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            if rule := _gitea_rule(line) if syntax == "gitea" else _github_rule(line):
                rules.append(rule)
            else:
                invalid.append(number)
        return cls(tuple(rules), tuple(invalid), last_wins=syntax != "gitea")

    def of(self, path: str) -> tuple[str, ...]:
        """A file's owners. On GitHub, a last matching line that names none leaves it without."""
        matching = (
            rule.owners
            for rule in reversed(self.rules)
            if bool(rule.pattern.search(path)) != rule.is_negated
        )
        return next(matching, ()) if self.last_wins else tuple(chain.from_iterable(matching))


def syntax_of(location: str, forge: str) -> str:
    """The syntax of a CODEOWNERS file: that of the forge, unless it lies in the other's folder."""
    return {_GITHUB_ONLY: "github", _GITEA_ONLY: "gitea"}.get(location, forge)


def distinct(owners: Iterable[str], but: Iterable[str] = ()) -> list[str]:
    """Each owner once, in any letter case, and in alphabetical order."""
    spellings: dict[str, str] = {}
    for owner in owners:
        spellings.setdefault(owner.lower(), owner)
    wanted = spellings.keys() - {each.lower() for each in but}
    return [spellings[key] for key in sorted(wanted)]


def is_address(owner: str) -> bool:
    return "@" in owner


def is_team(owner: str) -> bool:
    return "/" in owner and not is_address(owner)


def _github_rule(line: str) -> OwnerRule | None:
    pattern = _WORD.findall(line)[0]
    owners = line.lstrip().removeprefix(pattern).partition("#")[0].split()
    if pattern.startswith("!") or not all(map(_OWNER.fullmatch, owners)):
        return None
    return OwnerRule(_compile_glob(pattern), tuple(owner.removeprefix("@") for owner in owners))


def _gitea_rule(line: str) -> OwnerRule | None:
    # Gitea takes one level of backslashes away before it reads the expression.
    words = [re.sub(r"\\(.)", r"\1", w) for w in _GITEA_WORD.findall(line) if w[0] != "#"]
    if len(words) < 2 or not all(map(_GITEA_OWNER.fullmatch, words[1:])):
        return None
    text = words[0].removeprefix("!")
    try:
        with warnings.catch_warnings():
            # Python only warns of what Go reads differently, such as [[:alpha:]].
            warnings.simplefilter("error")
            is_glob = _ONLY_A_GLOB.search(text)
            pattern = _compile_glob(text) if is_glob else _compile_expression(text)
    except (re.error, Warning):
        return None
    owners = tuple(owner.removeprefix("@") for owner in words[1:])
    return OwnerRule(pattern, owners, is_negated=words[0].startswith("!"))


def _compile_expression(text: str) -> re.Pattern[str]:
    # Python takes flags such as (?i) only at the very start.
    flags = re.match(r"(\(\?[ims]+\))*", text)
    split = flags.end() if flags else 0
    # With DOTALL, a line break in a file's name does not take the file from its owners.
    return re.compile(rf"{text[:split]}^{text[split:].removeprefix('/')}\Z", re.DOTALL)


def _compile_glob(pattern: str) -> re.Pattern[str]:
    *folders, last = pattern.strip("/").split("/")
    is_anchored = pattern.startswith("/") or bool(folders)
    any_folders = "(?:.+/)?"
    expression = "" if is_anchored else any_folders
    expression += "".join(any_folders if each == "**" else f"{_glob(each)}/" for each in folders)
    if last == "**":
        expression += ".+"
    elif pattern.endswith("/"):
        expression += f"{_glob(last)}/.+"
    else:
        expression += _glob(last) if last == "*" else f"{_glob(last)}(?:/.+)?"
    return re.compile(rf"\A{expression}\Z", re.DOTALL)


def _glob(name: str) -> str:
    def translate(part: re.Match[str]) -> str:
        wildcard = {"*": "[^/]*", "?": "[^/]"}.get(part[0][0])
        return wildcard or re.escape(part[0][-1])

    return _GLOB_PART.sub(translate, name)
