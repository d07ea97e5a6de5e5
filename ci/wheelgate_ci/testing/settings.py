# SPDX-License-Identifier: Apache-2.0
"""`[tool.wheelgate.tests]` and its variants: how a project is tested, and in which cells."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wheelgate.config import targets, values
from wheelgate.config.project import Project
from wheelgate.config.settings import Setting, Settings

if TYPE_CHECKING:
    from wheelgate_ci.testing.cell import Cell

#: What projects call the dependency group or extra that their tests need.
TEST_NAMES = ("test", "tests", "testing")


@dataclass(frozen=True)
class Exclusion:
    """Leaves out the cells that have each of the values it gives."""

    reason: str = ""
    python: str | None = None
    arch: str | None = None
    system: str | None = None
    variant: str | None = None

    def matches(self, cell: Cell) -> bool:
        return all(getattr(self, axis) in (None, getattr(cell, axis)) for axis in _AXES)


_AXES = {
    "python": targets.python_name,
    "arch": targets.architecture,
    "system": targets.system,
    "variant": values.text,
}


def _exclusion(value: object) -> Exclusion:
    parsers = {**_AXES, "reason": values.text}
    table = values.record(value, required=(), optional=parsers)
    if not table.keys() & _AXES:
        raise ValueError(f"expected python, arch, system or variant in {value!r}")
    return Exclusion(**{key: parsers[key](each) for key, each in table.items()})


def _requirement_lines(value: object) -> tuple[str, ...]:
    # Text is one requirement, in which a comma belongs to the version.
    lines = values.list_of(values.text)([value] if isinstance(value, str) else value)
    return tuple(line.strip() for line in lines)


def _percent(value: object) -> float | None:
    if str(value).lower() == "false":
        return None
    if not re.fullmatch(r"\d+(\.\d+)?", str(value)) or float(str(value)) > 100:
        raise ValueError(f"expected a percentage from 0 to 100, or false, not {value!r}")
    return float(str(value))


def _resolution(project: Project) -> str:
    from wheelgate_ci.testing import lock_files

    return "locked" if lock_files.committed(project) else "highest"


def _marker(value: object) -> str:
    if not values.text(value).isidentifier():
        raise ValueError(f"expected the name of a pytest marker, not {value!r}")
    return str(value)


def _test_groups(project: Project) -> tuple[str, ...]:
    from wheelgate_ci.testing import groups

    return tuple(name for name in groups.names(project) if name in TEST_NAMES)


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
WITH: Setting[tuple[str, ...]] = Setting(
    "tests.with",
    _requirement_lines,
    (),
    "more requirements, which win over the lock file and over the other test dependencies",
)
RESOLUTION = Setting(
    "tests.resolution",
    values.choice("locked", "highest", "lowest", "prerelease"),
    _resolution,
    "locked, highest, lowest or prerelease; by default locked where a lock file is committed",
)
COVERAGE: Setting[float | None] = Setting(
    "tests.coverage",
    _percent,
    None,
    "the percentage of the wheel's code that the tests must run, combined over the cells",
)
COVERAGE_PYTHONS: Setting[tuple[str, ...]] = Setting(
    "tests.coverage-pythons",
    values.list_of(targets.python_name),
    (),
    "the Pythons on which coverage is measured; by default all",
)
COMMAND = Setting(
    "tests.command",
    values.command,
    ("python", "-m", "pytest"),
    "runs the tests, from the project's root and without a shell",
)
ENVIRONMENT: Setting[dict[str, str]] = Setting(
    "tests.environment", values.variables, {}, "variables to set for the test command"
)
EXCLUDE: Setting[tuple[Exclusion, ...]] = Setting(
    "tests.exclude",
    values.list_of(_exclusion),
    (),
    "cells to leave out, each a table of python, arch, system or variant, and perhaps a reason",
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


#: What a variant may set, by the key that it has in the variant's table.
VARIANT_KEYS: dict[str, Setting[Any]] = {
    setting.key.rpartition(".")[2]: setting
    for setting in (
        *(targets.PYTHONS, targets.ARCHS, targets.SYSTEMS),
        *(GROUPS, EXTRAS, REQUIREMENTS, WITH, RESOLUTION, COMMAND, ENVIRONMENT, EXCLUDE),
        *(EMULATED_SKIP, COVERAGE, COVERAGE_PYTHONS, TIMEOUT, JOBS, FETCH, JUNIT_DIR, TIMES),
    )
}


def _variants(value: object) -> dict[str, dict[str, Any]]:
    tables = values.table_of(lambda table: table)(value)
    return {name: _variant(name, table) for name, table in tables.items()}


def _variant(name: str, value: object) -> dict[str, Any]:
    # The name goes into the names of files and of CI jobs.
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name):
        raise ValueError(f"a variant's name is made of letters, digits and . _ -, not {name!r}")
    try:
        table = values.record(value, required=(), optional=VARIANT_KEYS)
        return {key: VARIANT_KEYS[key].parse(each) for key, each in table.items()}
    except ValueError as error:
        raise ValueError(f"in {name}: {error}") from None


VARIANTS: Setting[dict[str, dict[str, Any]]] = Setting(
    "variants",
    _variants,
    {},
    "further cells by name, each a table with the keys of tests, and pythons, archs or systems",
)


def uses_pytest(settings: Settings) -> bool:
    return "pytest" in settings[COMMAND]
