# SPDX-License-Identifier: Apache-2.0
"""What the gate expects of a release, from the settings that concern it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from wheelgate.config.project import Project
from wheelgate.config.settings import Setting, Settings
from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.ownership import Owner
from wheelgate.gate.settings import IGNORE, IMPORTS, SIZE_LIMIT, SMOKE, TIMEOUT, WHEELS, Expected
from wheelgate.report.rules import Ignore

T = TypeVar("T")


@dataclass(frozen=True)
class Policy:
    project: Project
    wheels: Expected
    size_limit: int
    imports: tuple[str, ...]
    smoke: Path | None
    ignores: tuple[Ignore, ...]
    timeout: float
    #: Tells the user that the project's settings were left aside, if they were.
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, artifacts: Artifacts, settings: Settings) -> Policy:
        """A project's file speaks of its own wheels; flags and variables, of any."""
        project = settings.project
        owner = Owner.of(settings)
        are_own = not artifacts.files or any(owner.owns(file.name) for file in artifacts.files)
        foreign = bool(project.table("tool.wheelgate.wheel")) and not are_own

        def value(setting: Setting[T]) -> T:
            if foreign and settings.origin(setting) == "pyproject.toml":
                return Settings(Project(project.root), environ={})[setting]
            return settings[setting]

        smoke = value(SMOKE)
        note = f"These are not files of {owner.name}, so its [tool.wheelgate.wheel] is not used."
        return cls(
            project,
            value(WHEELS),
            value(SIZE_LIMIT),
            value(IMPORTS),
            project.root / smoke if smoke else None,
            value(IGNORE),
            value(TIMEOUT),
            (note,) if foreign else (),
        )
