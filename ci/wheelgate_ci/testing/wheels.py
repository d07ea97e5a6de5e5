# SPDX-License-Identifier: Apache-2.0
"""Opens the wheels under test, and chooses the one of `--dist` that fits a cell."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.config.workspace import Workspace, is_private
from wheelgate.dist.archive import Damaged
from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.ownership import Owner
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal, UsageError
from wheelgate.host.interpreters import Interpreter
from wheelgate.scanning import imports


class NoWheel(Refusal):
    """No wheel fits an interpreter, and none can be built for it here."""


def under_test(project: Project) -> tuple[Project, ...]:
    """The projects whose wheels the tests are about.

    That is the project itself, unless it is a workspace's root that builds no wheel. Its tests are
    then those of all the members, and the first stands for them wherever one wheel is named.
    """
    workspace = Workspace.at(project)
    if not workspace or project.root in (each.root for each in workspace.packages):
        return (project,)
    return tuple(map(workspace.configured, sorted(workspace.packages, key=is_private))) or (
        project,
    )


def of_first_wheel(settings: Settings) -> Settings:
    first = under_test(settings.project)[0]
    return settings if first is settings.project else Settings(first)


def open_wheel(path: Path) -> Wheel:
    """Open a wheel for testing. One that cannot be read, or that holds no files, is refused."""
    wheel = Wheel(path)
    try:
        _ = wheel.filename
        if all(name.startswith(wheel.info("")) for name in wheel.files):
            raise ValueError("it holds nothing to test")
        if not wheel.metadata.content:
            raise ValueError("it has no METADATA")
    except (ValueError, Damaged) as error:
        hint = "`wheelgate verify` says what is wrong with a wheel"
        raise Refusal(f"cannot read {path.name}: {error}", hint=hint) from None
    return wheel


def shipped_names(wheel: Wheel) -> frozenset[str]:
    """The top-level names in a wheel, and its own name, in case the build left its code out."""
    return frozenset({*wheel.layout.top_levels, wheel.filename.name.replace("-", "_")})


def imported_names(wheel: Wheel) -> set[str]:
    """The top-level names that a wheel's code imports."""
    sources = (wheel.read(name) for name in wheel.files if name.endswith(".py"))
    found = (each for source in sources for each in imports.search(source.decode("latin-1"), ""))
    return {each.top_level for each in found}


def best_for(interpreter: Interpreter, wheels: Sequence[Wheel]) -> Wheel | None:
    """The wheel that pip would choose."""
    fitting = (each for tag in interpreter.tags() for each in wheels if tag in each.filename.tags)
    return next(fitting, None)


class Wheels(Protocol):
    def for_interpreter(self, interpreter: Interpreter) -> Wheel:
        """Raises NoWheel, or a Refusal if its build fails."""


class OneWheel:
    """The same wheel for every cell."""

    def __init__(self, path: Path) -> None:
        self._wheel = open_wheel(path.absolute())

    def for_interpreter(self, interpreter: Interpreter) -> Wheel:
        if not best_for(interpreter, [self._wheel]):
            raise NoWheel(f"{self._wheel.path.name} does not fit {interpreter}")
        return self._wheel


class GivenWheels:
    """The project's wheels in the folder that `--dist` names."""

    def __init__(self, settings: Settings, dist: str) -> None:
        self._dist = dist
        paths = Artifacts.find([dist]).wheels
        if not paths:
            raise UsageError(f"there is no wheel in {dist}", hint="run `wheelgate build` first")
        self._wheels = [open_wheel(path) for path in self._of_this_project(settings, paths)]
        releases = sorted({f"{w.filename.name} {w.filename.version}" for w in self._wheels})
        if len(releases) > 1:
            raise UsageError(
                f"{dist} holds more than one release: {', '.join(releases)}",
                hint="remove the wheels that are not to be tested",
            )

    def _of_this_project(self, settings: Settings, paths: Sequence[Path]) -> Sequence[Path]:
        owner = Owner.of(of_first_wheel(settings))
        ours = [path for path in paths if owner.owns(path.name)]
        if not ours:
            raise UsageError(f"there is no wheel of {owner.name} in {self._dist}")
        return ours

    def for_interpreter(self, interpreter: Interpreter) -> Wheel:
        wheel = best_for(interpreter, self._wheels)
        if not wheel:
            there = "\n".join(wheel.path.name for wheel in self._wheels)
            raise NoWheel(
                f"no wheel in {self._dist} fits {interpreter}; it holds\n{there}",
                hint="add a wheel for this cell, or leave the cell out with tests.exclude",
            )
        return wheel
