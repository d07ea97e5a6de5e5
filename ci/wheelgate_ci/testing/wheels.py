# SPDX-License-Identifier: Apache-2.0
"""What a cell needs to know of a wheel, and which wheel of `--dist` fits it."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from packaging.metadata import parse_email
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename

from wheelgate.building.settings import NIGHTLY_NAME
from wheelgate.config.settings import Settings
from wheelgate.dist.artifacts import Artifacts
from wheelgate.errors import Refusal, UsageError
from wheelgate.host.interpreters import Interpreter

_IMPORT = re.compile(rb"^[ \t]*(?:import[ \t]+(\w+)|from[ \t]+(\w+)[\w.]*[ \t]+import\b)", re.M)
_MODULE = re.compile(
    r"(?:[^/]+\.data/(?:pure|plat)lib/)?(\w+)(?:/.+|\.py|(?:\.[^/]+)?\.(?:so|pyd))"
)
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")


class NoWheel(Refusal):
    """No wheel fits an interpreter, and none can be built for it here."""


@dataclass(frozen=True)
class Wheel:
    path: Path
    name: str
    version: str
    tags: frozenset[Tag]
    extras: tuple[str, ...]
    requirements: tuple[str, ...]
    #: The top-level names that it holds, and its own name, which it may have failed to hold.
    shipped: frozenset[str]
    #: The top-level names that its code imports.
    imported: frozenset[str]

    @classmethod
    def open(cls, path: Path) -> Wheel:
        try:
            name, version, _, tags = parse_wheel_filename(path.name)
            with zipfile.ZipFile(path) as archive:
                members = archive.namelist()
                metadata, _ = parse_email(archive.read(_metadata_member(members)))
                sources = (archive.read(member) for member in members if member.endswith(".py"))
                imports = {b"".join(found) for each in sources for found in _IMPORT.findall(each)}
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            hint = "`wheelgate verify` says what is wrong with a wheel"
            raise Refusal(f"cannot read {path.name}: {error}", hint=hint) from None
        modules = {found[1] for found in map(_MODULE.fullmatch, members) if found}
        return cls(
            path,
            name,
            str(version),
            tags,
            extras=tuple(map(canonicalize_name, metadata.get("provides_extra", ()))),
            requirements=tuple(metadata.get("requires_dist", ())),
            shipped=frozenset({*modules, name.replace("-", "_")}),
            imported=frozenset(each.decode() for each in imports),
        )

    @property
    def is_pure(self) -> bool:
        return all(tag.platform == "any" for tag in self.tags)


def _metadata_member(members: Sequence[str]) -> str:
    if all(member.partition("/")[0].endswith(".dist-info") for member in members):
        raise ValueError("it holds nothing to test")
    for member in filter(_METADATA.fullmatch, members):
        return member
    raise ValueError("it has no METADATA")


def best_for(interpreter: Interpreter, wheels: Sequence[Wheel]) -> Wheel | None:
    """The wheel that pip would choose."""
    return next((each for tag in interpreter.tags() for each in wheels if tag in each.tags), None)


class Wheels(Protocol):
    def for_interpreter(self, interpreter: Interpreter) -> Wheel:
        """Raises NoWheel, or a Refusal if its build fails."""


class GivenWheels:
    def __init__(self, settings: Settings, dist: str) -> None:
        self._dist = dist
        paths = Artifacts.find([dist]).wheels
        if not paths:
            raise UsageError(f"there is no wheel in {dist}", hint="run `wheelgate build` first")
        self._wheels = [Wheel.open(path) for path in self._of_this_project(settings, paths)]
        releases = sorted({f"{wheel.name} {wheel.version}" for wheel in self._wheels})
        if len(releases) > 1:
            raise UsageError(
                f"{dist} holds more than one release: {', '.join(releases)}",
                hint="remove the wheels that are not to be tested",
            )

    def _of_this_project(self, settings: Settings, paths: Sequence[Path]) -> Sequence[Path]:
        name = settings.project.table("project").get("name")
        if not isinstance(name, str):
            return paths
        nightly = settings[NIGHTLY_NAME].replace("{name}", name)
        names = {canonicalize_name(name), canonicalize_name(nightly)}
        ours = [path for path in paths if canonicalize_name(path.name.split("-")[0]) in names]
        if not ours:
            raise UsageError(f"there is no wheel of {name} in {self._dist}")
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
