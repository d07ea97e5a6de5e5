# SPDX-License-Identifier: Apache-2.0
"""What the gate expects of a release, from the settings that concern it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from packaging.version import Version

from wheelgate.config.project import Project
from wheelgate.config.settings import Setting, Settings
from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.ownership import Owner
from wheelgate.errors import Refusal
from wheelgate.gate.settings import (
    ENVIRONMENT,
    FETCH,
    IGNORE,
    IMPORTS,
    NEVER_IMPORT,
    SIZE_LIMIT,
    SMOKE,
    TIMEOUT,
    WHEELS,
    Expected,
)
from wheelgate.report.rules import Ignore

T = TypeVar("T")


@dataclass(frozen=True)
class Policy:
    """The settings under `[tool.wheelgate.wheel]`, as they apply to the files being verified."""

    project: Project
    wheels: Expected
    size_limit: int
    imports: tuple[str, ...]
    smoke: Path | None
    ignores: tuple[Ignore, ...]
    timeout: float
    never_import: tuple[str, ...]
    environment: Mapping[str, str]
    fetch: bool
    #: Tells the user that the project's settings were left aside, if they were.
    notes: tuple[str, ...] = ()
    #: None outside a project.
    owner: Owner | None = None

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
            value(NEVER_IMPORT),
            value(ENVIRONMENT),
            value(FETCH),
            (note,) if foreign else (),
            owner=owner if project.exists else None,
        )

    def owns(self, file: Path) -> bool:
        """Whether there is a project, and the wheel or sdist is its own."""
        return self.owner is not None and self.owner.owns(file.name)

    @cached_property
    def declared_version(self) -> Version | None:
        """The version in the project's files. None if it comes from git or from running code."""
        # Slow to import, and not needed outside a project.
        from wheelgate.versions import declared

        with suppress(Refusal):
            found = declared.find(self.project)
            return found.version if found else None
        return None

    def is_declared(self, version: Version) -> bool:
        """Whether the project, as it is now, builds this version: its own, or a nightly of it."""
        own = self.declared_version
        if own is None or Version(version.public) == Version(own.public):
            return True
        return version.is_devrelease and Version(version.base_version) >= Version(own.base_version)
