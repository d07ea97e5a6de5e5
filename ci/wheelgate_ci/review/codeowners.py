# SPDX-License-Identifier: Apache-2.0
"""CODEOWNERS, by GitHub's rules.

Its patterns look like those of .gitignore, and differ: `docs/*` does not reach into folders, `!`
negates nothing, and brackets are plain characters. So no library for .gitignore will do.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

#: GitHub reads the first of these that exists, and that one alone. The last is Gitea's.
LOCATIONS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS")

_WORD = re.compile(r"(?:\\.|\S)+")
_OWNER = re.compile(r"@\w[\w.-]*(/\w[\w.-]*)?|[^@\s]+@[^@\s]+\.[^@\s,;]+", re.ASCII)
_GLOB_PART = re.compile(r"\\.|\*+|.")


@dataclass(frozen=True)
class CodeOwners:
    """An owner is a login, a team as `organisation/team`, or an address."""

    entries: tuple[tuple[re.Pattern[str], tuple[str, ...]], ...] = ()
    #: The numbers of the lines that are skipped, as GitHub skips them.
    invalid_lines: tuple[int, ...] = ()

    @classmethod
    def parse(cls, text: str) -> CodeOwners:
        entries, invalid = [], []
        for number, line in enumerate(text.splitlines(), 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            pattern = _WORD.findall(line)[0]
            owners = line.lstrip().removeprefix(pattern).partition("#")[0].split()
            if pattern.startswith("!") or not all(map(_OWNER.fullmatch, owners)):
                invalid.append(number)
            else:
                entries.append((_compile(pattern), tuple(o.removeprefix("@") for o in owners)))
        return cls(tuple(entries), tuple(invalid))

    def of(self, path: str) -> tuple[str, ...]:
        """The owners on the last line that matches, even if it names none."""
        matching = (owners for pattern, owners in reversed(self.entries) if pattern.fullmatch(path))
        return next(matching, ())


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


def _compile(pattern: str) -> re.Pattern[str]:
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
    return re.compile(expression, re.DOTALL)


def _glob(name: str) -> str:
    def translate(part: re.Match[str]) -> str:
        wildcard = {"*": "[^/]*", "?": "[^/]"}.get(part[0][0])
        return wildcard or re.escape(part[0][-1])

    return _GLOB_PART.sub(translate, name)
