# SPDX-License-Identifier: Apache-2.0
"""`[tool.wheelgate.tests]`: how a project is tested, and in which cells."""

from __future__ import annotations

import os
from dataclasses import dataclass

from wheelgate.config import targets, values
from wheelgate.config.project import Project
from wheelgate.config.settings import Setting, Settings
from wheelgate.errors import UsageError

#: What projects call the dependency group or extra that their tests need.
TEST_NAMES = ("test", "tests", "testing")


@dataclass(frozen=True)
class Cell:
    python: str
    arch: str

    def __str__(self) -> str:
        return f"{self.python}-{self.arch}"


@dataclass(frozen=True)
class Exclusion:
    """Matches the cells of one Python, of one architecture, or the one cell of both."""

    python: str | None
    arch: str | None
    reason: str

    def matches(self, cell: Cell) -> bool:
        return self.python in (None, cell.python) and self.arch in (None, cell.arch)


def _exclusion(value: object) -> Exclusion:
    table = values.record(value, required=(), optional=("python", "arch", "reason"))
    if "python" not in table and "arch" not in table:
        raise ValueError(f"expected python, arch or both in {value!r}")
    return Exclusion(
        targets.python_version(table["python"]) if "python" in table else None,
        targets.architecture(table["arch"]) if "arch" in table else None,
        values.text(table["reason"]) if "reason" in table else "",
    )


def _variables(value: object) -> dict[str, str]:
    def variable(given: object) -> str:
        if type(given) not in (str, int) or "\0" in str(given):
            raise ValueError(f"expected text in quotes, not {given!r}")
        return str(given)

    variables = values.table_of(variable)(value)
    for name in variables:
        if not name or "=" in name or "\0" in name:
            raise ValueError(f"{name!r} cannot be the name of a variable")
    return variables


def _marker(value: object) -> str:
    if not values.text(value).isidentifier():
        raise ValueError(f"expected the name of a pytest marker, not {value!r}")
    return str(value)


def _test_groups(project: Project) -> tuple[str, ...]:
    return tuple(name for name in project.table("dependency-groups") if name.lower() in TEST_NAMES)


def _cores(project: Project) -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


_names = values.list_of(values.text)

GROUPS = Setting(
    "tests.groups",
    _names,
    _test_groups,
    "dependency groups that the tests need; by default those named test, tests or testing",
)
EXTRAS: Setting[tuple[str, ...] | None] = Setting(
    "tests.extras",
    _names,
    None,
    "extras to install with the wheel; by default those named test, tests or testing",
)
REQUIREMENTS: Setting[tuple[str, ...] | None] = Setting(
    "tests.requirements",
    _names,
    None,
    "requirements files that the tests need; looked for if there is no test group or extra",
)
COMMAND = Setting(
    "tests.command",
    values.command,
    ("python", "-m", "pytest"),
    "runs the tests, from the project's root and without a shell",
)
ENVIRONMENT: Setting[dict[str, str]] = Setting(
    "tests.environment", _variables, {}, "variables to set for the test command"
)
EXCLUDE: Setting[tuple[Exclusion, ...]] = Setting(
    "tests.exclude",
    values.list_of(_exclusion),
    (),
    "cells to leave out, each a table of python, arch or both, and perhaps a reason",
)
EMULATED_SKIP: Setting[tuple[str, ...]] = Setting(
    "tests.emulated-skip",
    values.list_of(_marker),
    (),
    "pytest markers whose tests emulated cells leave out",
)
TIMEOUT = Setting(
    "tests.timeout", values.seconds, 3600.0, "seconds that the test command may take in one cell"
)
JOBS = Setting(
    "tests.jobs", values.positive_integer, _cores, "cells to run at once; by default one a core"
)
FETCH = Setting(
    "tests.fetch", values.boolean, True, "whether to download the interpreters that are missing"
)
JUNIT_DIR: Setting[str | None] = Setting(
    "tests.junit-dir",
    values.text,
    None,
    "folder for each cell's JUnit XML; by default one in the user cache",
)
TIMES = Setting(
    "tests.times",
    values.text,
    ".test_durations",
    "committed file of recorded test times, which balances shards",
)


def uses_pytest(settings: Settings) -> bool:
    return "pytest" in settings[COMMAND]


def cells(settings: Settings) -> list[Cell]:
    """The cells to run: each Python on each architecture, but for those that are excluded."""
    left_out = excluded(settings)
    chosen = [cell for cell in _grid(settings) if cell not in left_out]
    if not chosen:
        names = ", ".join(map(str, left_out))
        raise UsageError(f"{EXCLUDE.key} leaves out every cell that was asked for: {names}")
    return chosen


def excluded(settings: Settings) -> dict[Cell, Exclusion]:
    exclusions = settings[EXCLUDE]
    return {cell: each for cell in _grid(settings) for each in exclusions if each.matches(cell)}


def _grid(settings: Settings) -> list[Cell]:
    pythons, archs = settings[targets.PYTHONS], settings[targets.ARCHS]
    return [Cell(python, arch) for python in pythons for arch in archs]
