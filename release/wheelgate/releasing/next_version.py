# SPDX-License-Identifier: Apache-2.0
"""Suggests the next version, from the commits and the public API since the last final release."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from wheelgate.building.workspace import scratch_folder
from wheelgate.git.checkout import check_out
from wheelgate.git.runner import Git
from wheelgate.releasing.notes import BREAKING, FEATURES, Notes
from wheelgate.scanning import public_api
from wheelgate.versions import literals
from wheelgate.versions.tags import Tag

_MAJOR, _MINOR, _PATCH = range(3)
_NOT_SHIPPED = {"docs", "doc", "benchmarks", "scripts", "tools", "testing", "setup", "noxfile"}


class Suggestion(NamedTuple):
    version: Version
    reason: str


def suggest(git: Git, last: Tag, notes: Notes, today: date) -> Suggestion:
    """Follow semantic versioning, in which a break before 1.0 raises the second number."""
    reasons = list(_api_changes(git, last))
    if BREAKING in notes.sections:
        reasons.append(
            (_MAJOR, f"a commit is marked as breaking: {notes.sections[BREAKING][0].text}")
        )
    if FEATURES in notes.sections:
        reasons.append((_MINOR, f"a commit adds a feature: {notes.sections[FEATURES][0].text}"))
    usual = (_PATCH, "no commit is marked as a feature or a break, and the public API is the same")
    position, reason = min(reasons, key=lambda each: each[0], default=usual)
    numbers = [*last.version.release, 0, 0][: max(len(last.version.release), position + 1)]
    year = _year_in(last, git, today)
    if year and year != numbers[0]:
        numbers = [year, 1, *[0] * (len(last.version.release) - 2)]
        reason = "versions start with the year"
    else:
        if position == _MAJOR and (year or numbers[0] == 0):
            position = _MINOR
        numbers = [
            *numbers[:position],
            [*numbers, 0][position] + 1,
            *[0] * len(numbers[position + 1 :]),
        ]
    return Suggestion(Version(f"{last.version.epoch}!{'.'.join(map(str, numbers))}"), reason)


def _year_in(last: Tag, git: Git, today: date) -> int | None:
    """This year, in as many digits, if the last version starts with the year of its commit."""
    then = int(git.text("log", "-1", "--no-show-signature", "--format=%cs", last.commit)[:4])
    return {then: today.year, then % 100: today.year % 100}.get(last.version.major)


def _api_changes(git: Git, last: Tag) -> Iterator[tuple[int, str]]:
    with scratch_folder() as scratch:
        old = _modules(check_out(git, last.commit, scratch / "old"))
        new = _modules(check_out(git, git.commit("HEAD"), scratch / "new"))
        for name in sorted(old.keys() & new.keys()):
            before, after = public_api.load(name, old[name]), public_api.load(name, new[name])
            for each in public_api.breaks(before, after):
                yield _MAJOR, each.message
            for path in public_api.additions(before, after):
                yield _MINOR, f"{path} is new"
        yield from ((_MAJOR, f"{name} was removed") for name in sorted(old.keys() - new.keys()))


def _modules(root: Path) -> dict[str, Path]:
    """The public top-level packages, or else modules, each with the folder that it lies in."""
    for pattern in ("*/__init__.py", "*.py"):
        found = [
            (path.relative_to(home).parts[0].removesuffix(".py"), home, path.relative_to(root))
            for home in (root, root / "src", root / "lib")
            for path in home.glob(pattern)
        ]
        modules = {
            name: home
            for name, home, path in found
            if name.isidentifier() and name not in _NOT_SHIPPED
            if not name.startswith(("_", "test_", "conftest"))
            and any(literals.own_modules(root, [path]))
        }
        if modules:
            return modules
    return {}
