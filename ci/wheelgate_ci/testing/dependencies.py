# SPDX-License-Identifier: Apache-2.0
"""What a project's tests need beside its wheel: as the settings say, or as the project does."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.dist.metadata import extras_of
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import UsageError, suggestion
from wheelgate_ci.testing import groups, poetry, requirements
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
# The starts of the names by which a list shows that it is meant for running tests.
_TEST_TOOLS = ("pytest", "coverage", "nose", "hypothesis", "mock", "unittest")


@dataclass(frozen=True)
class Dependencies:
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    #: Lines of a requirements file, those of the groups included. None installs the checkout.
    lines: tuple[str, ...] = ()


def for_tests(settings: Settings, wheel: Wheel, more: Dependencies | None = None) -> Dependencies:
    """`more` names extras, groups and lines that the caller needs as well."""
    project, more = settings.project, more or Dependencies()
    files = settings[REQUIREMENTS]
    chosen = Dependencies(
        _extras(settings, wheel),
        settings[GROUPS],
        tuple(line for name in files or () for line in _read(project.root / name, project)),
    )
    if files is None and not chosen.groups and not _extras_suffice(settings, wheel, chosen.extras):
        found = _discover(settings, wheel)
        chosen = replace(found, extras=(*chosen.extras, *found.extras))
    names = (*chosen.groups, *more.groups)
    lines = [*_in_groups(project, names), *chosen.lines, *more.lines]
    lines = requirements.replacing(lines, requested(settings))
    if uses_pytest(settings):
        lines.append("pytest")
    extras, others = [*chosen.extras, *more.extras], []
    for line in lines:
        own_extras = _own_extras(line, project, wheel)
        if own_extras is None:
            others.append(line)
        extras += own_extras or ()
    return Dependencies(tuple(dict.fromkeys(extras)), names, tuple(others))


def requested(settings: Settings) -> list[str]:
    """The lines of `with`."""
    root = settings.project.root
    return list(requirements.expand(settings[WITH], root, root))


def _own_extras(line: str, project: Project, wheel: Wheel) -> Sequence[str] | None:
    """If the line asks for the project itself, as `-e .[fast]` does, the extras that it names."""
    local = requirements.local_project(line, project.root)
    if local and local.folder == project.root.resolve():
        return local.extras
    named = requirements.parse(line)
    if named and canonicalize_name(named.name) == wheel.filename.name and not named.marker:
        return sorted(named.extras)
    return None


def _extras(settings: Settings, wheel: Wheel) -> tuple[str, ...]:
    chosen = settings[EXTRAS]
    if chosen is None:
        return tuple(name for name in wheel.metadata.extras if name in TEST_NAMES)
    for name in chosen:
        # An installer only warns of this, and the tests that need the extra would skip.
        if canonicalize_name(name) not in wheel.metadata.extras:
            raise UsageError(
                f"{EXTRAS.key} names {name}, which is not an extra of {wheel.path.name}",
                hint=suggestion(name, wheel.metadata.extras),
            )
    return chosen


def _extras_suffice(settings: Settings, wheel: Wheel, extras: Sequence[str]) -> bool:
    """An extra for a feature, such as `yaml`, says nothing about the tools that the tests need."""
    has_tools = any(line.lower().startswith(_TEST_TOOLS) for line in settings[WITH])
    return any(has_tools or is_for_tests(wheel, canonicalize_name(name)) for name in extras)


def _in_groups(project: Project, names: Sequence[str]) -> list[str]:
    known = groups.names(project)
    for name in names:
        if canonicalize_name(name) not in known:
            raise UsageError(
                f"{GROUPS.key} names {name}, which is not in [dependency-groups]",
                hint=suggestion(name, known),
            )
    wanted = set(map(canonicalize_name, names))
    lines = groups.requirements(project, names)
    poetrys = [name for name in groups.poetry_groups(project) if name in wanted]
    return lines + poetry.requirements(project, poetrys) if poetrys else lines


def _discover(settings: Settings, wheel: Wheel) -> Dependencies:
    """A requirements file named for tests, else the shortest list that has a test tool in it."""
    project = settings.project
    for file in _files(project.root, TEST_NAMES):
        return Dependencies(lines=_read(file, project))
    # What lists the runner is a better guess than what lists any tool.
    for tools in (_TEST_TOOLS[:1], _TEST_TOOLS):
        if found := _listing(tools, project, wheel):
            return found
    return Dependencies()


def _listing(tools: tuple[str, ...], project: Project, wheel: Wheel) -> Dependencies | None:
    """The shortest group that lists one of the tools, else such an extra, else such a file."""

    def has_tool(lines: Iterable[str]) -> bool:
        return any(line.lower().startswith(tools) for line in lines)

    poetrys = groups.poetry_groups(project)
    by_group = {
        name: [*groups.requirements(project, [name]), *poetrys.get(name, ())]
        for name in groups.names(project)
    }
    if names := [name for name, lines in by_group.items() if has_tool(lines)]:
        return Dependencies(groups=(min(names, key=lambda name: len(by_group[name])),))
    by_extra = {name: _required_by_extra(wheel, name) for name in wheel.metadata.extras}
    if names := [name for name, lines in by_extra.items() if has_tool(lines)]:
        return Dependencies(extras=(min(names, key=lambda name: len(by_extra[name])),))
    # Without a test tool, requirements.txt lists what the code needs. Installing that would hide
    # a requirement that the wheel fails to declare.
    plain = filter(Path.is_file, [project.root / "requirements.txt"])
    files = (_read(file, project) for file in [*_files(project.root, ("dev",)), *plain])
    return next((Dependencies(lines=lines) for lines in files if has_tool(lines)), None)


def is_for_tests(wheel: Wheel, extra: str) -> bool:
    """Whether an extra holds test tools, rather than a feature of the project."""
    names = _required_by_extra(wheel, extra)
    return extra in (*TEST_NAMES, "dev") or any(name.lower() == "pytest" for name in names)


def _files(root: Path, names: tuple[str, ...]) -> list[Path]:
    candidates = [root / pattern.format(name) for name in names for pattern in _FILE_PATTERNS]
    return [file for file in candidates if file.is_file()]


def _read(file: Path, project: Project) -> tuple[str, ...]:
    return tuple(requirements.read(file, project.root))


def _required_by_extra(wheel: Wheel, extra: str) -> list[str]:
    return [each.name for each in wheel.metadata.requirements if extra in extras_of(each)]
