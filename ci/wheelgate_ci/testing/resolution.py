# SPDX-License-Identifier: Apache-2.0
"""Installs a cell's requirements in the versions that its resolution asks for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelgate.dist.wheel import Wheel
from wheelgate.host.environments import Environment
from wheelgate.host.process import Completed
from wheelgate_ci.testing import requirements

_HINT = "`wheelgate config` shows which groups and extras are installed"


@dataclass(frozen=True)
class Limits:
    """What a caller asks of the versions, beyond the settings. These win over a lock file."""

    #: Such as `markupsafe==2.0.1`. Each holds only if something requires that distribution.
    constraints: tuple[str, ...] = ()
    #: These replace whatever else is asked of the same distribution, caps included.
    overrides: tuple[str, ...] = ()
    #: Leaves out what the index got after this day or moment, such as `2022-02-17`.
    date: str | None = None


@dataclass
class Installer:
    """Runs uv for one environment. Every failure is a Refusal."""

    environment: Environment
    #: What the job log calls the cell.
    label: str
    timeout: float
    limits: Limits
    #: The wheels that were built here, by name. No index may stand in for one.
    local: Mapping[str, Wheel]
    #: Those of them that are installed in place instead, from these folders.
    editable: Mapping[str, Path]
    options: list[str] = field(default_factory=list)

    def install(self, lines: Sequence[str], pins: Sequence[str], what: str) -> None:
        """Make the environment hold exactly what `lines` need, in versions that fit `pins`."""
        fresh = [f"--reinstall-package={name}" for name in self.local]
        arguments = [
            "--exact",
            *fresh,
            *self._limits(pins),
            "-r",
            self._file("requirements", [*lines, *self._in_place]),
        ]
        done = self.environment.install(
            *arguments, step=f"{self.label}: install", timeout=self.timeout
        )
        done.require(what, hint=_HINT)

    def replace_local(self, what: str) -> None:
        """Install the local wheels anew, and leave all else as it is. No index is asked."""
        paths = [wheel.path for wheel in self.local.values()]
        step = f"{self.label}: install"
        self.environment.install("--no-deps", "--reinstall", *paths, step=step).require(what)

    def nearest_to(self, pins: Sequence[str], lines: Sequence[str]) -> list[str]:
        """Pins for all that `lines` need, which differ from `pins` only where they must."""
        # uv prefers the versions that it finds in the output file.
        addresses = [line for line in pins if (pin := requirements.parse(line)) and pin.url]
        done = self._compile(
            [*lines, *self._in_place], addresses, "--output-file", self._file("preferred", pins)
        )
        return self._resolved(done.require("resolving the test dependencies", hint=_HINT))

    def lowest(self, own: Sequence[Requirement], lines: Sequence[str]) -> list[str]:
        """Pins for the oldest releases of `own` that install here, and that `lines` allow."""
        names = {canonicalize_name(each.name) for each in own} - set(self.local)
        direct = [str(each) for each in own]
        allowed = [line for line in lines if requirements.name_of(line) in names]
        lowest = "--resolution=lowest-direct"
        # The oldest sdists rarely build, so they are tried only where no wheel will do.
        done = self._compile(direct, allowed, lowest, *(f"--only-binary={name}" for name in names))
        for name in _without_wheels(done, names):
            others = (f"--only-binary={each}" for each in names - {name})
            done = self._compile(direct, allowed, lowest, *others)
        if not done.ok:
            done = self._compile(direct, allowed, lowest)
        pins = self._resolved(done.require("finding the lowest versions", hint=_HINT))
        return [pin for pin in pins if requirements.name_of(pin) in names]

    def _compile(self, lines: Sequence[str], pins: Sequence[str], *options: str) -> Completed:
        argv = ["pip", "compile", self._file("direct", lines), *self._limits(pins), *options]
        argv += ["--python", str(self.environment.python), "--no-sources", "--no-annotate"]
        return self.environment.uv(*argv, step=f"{self.label}: resolve", timeout=self.timeout)

    def _resolved(self, done: Completed) -> list[str]:
        lines = requirements.split(done.text)
        return [line for line in lines if requirements.name_of(line) not in (None, *self.local)]

    @property
    def _in_place(self) -> list[str]:
        return [f"-e {folder.as_uri()}" for folder in self.editable.values()]

    def _limits(self, pins: Sequence[str]) -> list[str]:
        wheels = {name: each for name, each in self.local.items() if name not in self.editable}
        local = [f"{name} @ {wheel.path.as_uri()}" for name, wheel in wheels.items()]
        theirs = [line for line in pins if requirements.name_of(line) not in self.local]
        constraints = self._file("constraints", [*local, *theirs, *self.limits.constraints])
        options = [*self.options, "--constraint", constraints]
        if self.limits.overrides:
            options += ["--override", self._file("overrides", self.limits.overrides)]
        if self.limits.date:
            options.append(f"--exclude-newer={self.limits.date}")
        return options

    def _file(self, name: str, lines: Iterable[str]) -> str:
        """Write a list for uv, and return what uv is to be told. It splits a path at each space."""
        file = self.environment.root / f"{name}.txt"
        file.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return file.as_uri() if name in ("constraints", "overrides") else str(file)


def _without_wheels(done: Completed, names: Collection[str]) -> list[str]:
    return [] if done.ok else [name for name in names if f"for `{name}`" in done.output][:1]


def untested_floors(own: Iterable[Requirement], versions: Mapping[str, str]) -> list[str]:
    """Each floor that lies below the version that was installed for it."""
    floors: dict[str, Version] = {}
    for requirement in own:
        name = canonicalize_name(requirement.name)
        for each in requirement.specifier:
            if each.operator in (">=", "~="):
                floors[name] = max(Version(each.version), floors.get(name, Version("0")))
    return [
        f"{name}>={floor} was tested with {versions[name]}, the oldest that installs here"
        for name, floor in floors.items()
        if name in versions and Version(versions[name]) > floor
    ]
