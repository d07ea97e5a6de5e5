# SPDX-License-Identifier: Apache-2.0
"""The files of a release, from the DIST arguments of a command."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelgate.config.project import Project
from wheelgate.errors import Refusal, UsageError


@dataclass(frozen=True)
class Artifacts:
    """The wheels and sdists that a command was given, as absolute paths in order of name."""

    wheels: tuple[Path, ...]
    sdists: tuple[Path, ...]
    #: The folders and files as the user named them.
    origin: str = ""

    @classmethod
    def find(cls, places: Iterable[str | Path]) -> Artifacts:
        """The wheels and sdists directly in each folder, and each file that is named."""
        paths = [Path(place) for place in places]
        found = {file.absolute() for path in paths for file in _files(path)}
        files = sorted(found, key=lambda file: (file.name, file))
        wheels, sdists = tuple(filter(_is_wheel, files)), tuple(filter(_is_sdist, files))
        return cls(wheels, sdists, ", ".join(map(str, paths)))

    @property
    def files(self) -> tuple[Path, ...]:
        return self.wheels + self.sdists

    @property
    def has_platform_wheels(self) -> bool:
        """Whether any wheel is for a particular platform."""
        return not all(path.name.endswith("-any.whl") for path in self.wheels)


def default_folder(project: Project) -> Path:
    return project.dist or project.root / "dist"


def find_built(places: Sequence[str], project: Project) -> Artifacts:
    """The files that DIST arguments name, or else those in dist/. Finding none is a Refusal."""
    artifacts = Artifacts.find(places or [default_folder(project)])
    if not artifacts.files:
        raise Refusal(f"no wheel or sdist in {artifacts.origin}", hint="run `wheelgate build`")
    return artifacts


def _is_wheel(path: Path) -> bool:
    return path.name.lower().endswith(".whl")


def _is_sdist(path: Path) -> bool:
    return path.name.lower().endswith(".tar.gz")


def _files(place: Path) -> list[Path]:
    if place.is_dir():
        return [file for file in place.iterdir() if file.is_file() and file.name[0] != "."]
    if not place.exists():
        raise UsageError(
            f"{place} does not exist", hint="run `wheelgate build`, or name a folder or files"
        )
    if not place.is_file() or not (_is_wheel(place) or _is_sdist(place)):
        raise UsageError(f"{place} is not a folder, a wheel (.whl) or an sdist (.tar.gz)")
    return [place]
