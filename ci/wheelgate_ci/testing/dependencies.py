# SPDX-License-Identifier: Apache-2.0
"""What a project's tests need beside its wheel: as the settings say, or as the project does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import dependency_groups
from packaging.utils import canonicalize_name

from wheelgate.config.settings import Settings
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import UsageError, suggestion
from wheelgate_ci.testing.requirements import replacing
from wheelgate_ci.testing.settings import (
    EXTRAS,
    GROUPS,
    REQUIREMENTS,
    TEST_NAMES,
    WITH,
    uses_pytest,
)

_FILE_PATTERNS = (
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
    "{}_requirements.txt",
    "requirements/{}.txt",
    "requirements/{}.in",
    "{}/requirements.txt",
)
_NESTED_FILE = re.compile(r"(?:-r|--requirement)[ =]*(\S+)")
_THE_CHECKOUT = re.compile(r"(?:(?:-e|--editable)[ =]*)?(?:file:)?\./?(?:\[(.*)\])?(?:\s+#.*)?")
_RELATIVE_PATH = re.compile(r"(?:(?:-e|--editable)[ =]*)?(\.\.?/\S*)")
_RELATIVE_OPTION = re.compile(r"(-c|--constraint|-f|--find-links)[ =]*([^\s:]+)(?:\s+#.*)?")


@dataclass(frozen=True)
class Dependencies:
    extras: tuple[str, ...]
    #: Lines of a requirements file that may be anywhere. None of them installs the checkout.
    lines: tuple[str, ...]


def for_tests(settings: Settings, wheel: Wheel) -> Dependencies:
    extras = _extras(settings, wheel)
    lines = _groups(settings, settings[GROUPS])
    files = settings[REQUIREMENTS]
    if files is None and not (extras or lines):
        extras, lines = _discover(settings, wheel)
    for name in files or ():
        lines += _read(settings.project.root / name, settings.project.root)
    lines = replacing(lines, settings[WITH])
    if uses_pytest(settings):
        lines.append("pytest")
    others = []
    for line in lines:
        checkout = _THE_CHECKOUT.fullmatch(line)
        if checkout:
            extras += re.findall(r"[\w.-]+", checkout[1] or "")
        else:
            others.append(line)
    return Dependencies(tuple(dict.fromkeys(extras)), tuple(others))


def _extras(settings: Settings, wheel: Wheel) -> list[str]:
    chosen = settings[EXTRAS]
    if chosen is None:
        return [name for name in wheel.metadata.extras if name in TEST_NAMES]
    for name in chosen:
        # An installer only warns of this, and the tests that need the extra would skip.
        if canonicalize_name(name) not in wheel.metadata.extras:
            raise UsageError(
                f"{EXTRAS.key} names {name}, which is not an extra of {wheel.path.name}",
                hint=suggestion(name, wheel.metadata.extras),
            )
    return list(chosen)


def _groups(settings: Settings, names: tuple[str, ...]) -> list[str]:
    table = settings.project.table("dependency-groups")
    for name in names:
        if canonicalize_name(name) not in map(canonicalize_name, table):
            raise UsageError(
                f"{GROUPS.key} names {name}, which is not in [dependency-groups]",
                hint=suggestion(name, table),
            )
    try:
        return list(dependency_groups.resolve(table, *names))
    except (LookupError, TypeError, ValueError) as error:
        raise UsageError(f"[dependency-groups] in pyproject.toml is not valid: {error}") from None


def _discover(settings: Settings, wheel: Wheel) -> tuple[list[str], list[str]]:
    """Extras and lines: a requirements file for tests, else the shortest list with pytest in it."""
    root = settings.project.root
    for file in _files(root, TEST_NAMES):
        return [], list(_read(file, root))
    groups = [_groups(settings, (name,)) for name in settings.project.table("dependency-groups")]
    if with_pytest := list(filter(_mention_pytest, groups)):
        return [], min(with_pytest, key=len)
    extras = {name: _required_by_extra(wheel, name) for name in wheel.metadata.extras}
    if names := [name for name in extras if _mention_pytest(extras[name])]:
        return [min(names, key=lambda name: len(extras[name]))], []
    files = [list(_read(file, root)) for file in _files(root, ("dev",))]
    return [], next(filter(_mention_pytest, files), [])


def _files(root: Path, names: tuple[str, ...]) -> list[Path]:
    candidates = [root / pattern.format(name) for name in names for pattern in _FILE_PATTERNS]
    return [file for file in candidates if file.is_file()]


def _mention_pytest(lines: list[str]) -> bool:
    return any(line.lower().startswith("pytest") for line in lines)


def _required_by_extra(wheel: Wheel, extra: str) -> list[str]:
    requirements = wheel.metadata.requirements
    return [r.name for r in requirements if r.marker and r.marker.evaluate({"extra": extra})]


def _read(file: Path, root: Path, within: tuple[Path, ...] = ()) -> Iterator[str]:
    """A requirements file's lines, with those of the files that it includes, and absolute paths."""
    if file.resolve() in within:
        return
    try:
        text = file.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"cannot read the requirements in {file}: {error}") from None
    for line in filter(None, map(str.strip, text.splitlines())):
        if (nested := _NESTED_FILE.match(line)) and "://" not in line:
            yield from _read(file.parent / nested[1], root, (*within, file.resolve()))
        elif option := _RELATIVE_OPTION.fullmatch(line):
            yield f"{option[1]} {file.parent / option[2]}"
        elif (path := _RELATIVE_PATH.match(line)) and not _THE_CHECKOUT.fullmatch(line):
            yield line.replace(path[1], str(root / path[1]), 1)
        else:
            yield line
