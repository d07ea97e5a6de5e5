# SPDX-License-Identifier: Apache-2.0
"""Installs a cell's requirements in the versions that its resolution asks for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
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
    #: Pins that hold as far as the requirements and the other limits allow.
    preferred: tuple[str, ...] = ()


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
        file = self._file("requirements", [*lines, *self._in_place])
        afresh = [f"--reinstall-package={name}" for name in self.local]
        self._install(what, "--exact", *afresh, *self._limits(pins), "-r", file)

    def replace_local(self, what: str) -> None:
        """Install the local wheels anew, and leave all else as it is. No index is asked."""
        paths = [str(wheel.path) for wheel in self.local.values()]
        # With --reinstall, uv starts the interpreter to ask again what it is, which takes longer.
        python = str(self.environment.python)
        self.environment.uv("pip", "uninstall", "--python", python, *self.local).require(what)
        self._install(what, "--no-deps", *paths)

    def nearest_to(self, pins: Sequence[str], lines: Sequence[str]) -> list[str]:
        """Pins for all that `lines` need, which differ from `pins` only where they must."""
        parsed = {line: requirements.parse(line) for line in pins}
        versions = {line: pin for line, pin in parsed.items() if pin and not pin.url}
        fixed = [line for line in pins if line not in versions]
        # uv prefers the versions that it finds in the output file.
        preferred = ["--output-file", self._file("preferred", versions)]
        done = self._compile([*lines, *self._in_place], fixed, *preferred)
        resolved = self._resolved(done.require("resolving the test dependencies", hint=_HINT))
        # A pin that has stayed is repeated as the lock file has it, for its hashes.
        stayed = (line for line, pin in versions.items() if _spelling(pin) in resolved)
        return [*fixed, *stayed, *resolved]

    def lowest(self, own: Sequence[Requirement], lines: Sequence[str]) -> list[str]:
        """Pins for the oldest releases of `own` that install here, and that `lines` allow."""
        direct = {str(each): canonicalize_name(each.name) for each in own}
        names = set(direct.values()) - set(self.local)
        allowed = [
            line for line in lines if requirements.name_of(line) in names or _is_option(line)
        ]

        def resolve(wanted: Iterable[str], binary: Iterable[str], *options: str) -> Completed:
            flags = [f"--only-binary={name}" for name in sorted(binary)]
            return self._compile(wanted, allowed, "--resolution=lowest-direct", *flags, *options)

        # The oldest sdists rarely build, so they are tried only for a package that has no wheel.
        done = resolve(direct, names)
        if not done.ok:
            lacking = {n for line, n in direct.items() if not resolve([line], [n], "--no-deps").ok}
            done = resolve(direct, names - lacking)
        pins = self._resolved(done.require("finding the lowest versions", hint=_HINT))
        return [pin for pin in pins if requirements.name_of(pin) in names]

    def _install(self, what: str, *arguments: str) -> None:
        step = f"{self.label}: install"
        done = self.environment.install(*arguments, step=step, timeout=self.timeout)
        done.require(what, hint=_HINT)

    def _compile(self, lines: Iterable[str], pins: Sequence[str], *options: str) -> Completed:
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


def _spelling(pin: Requirement) -> str:
    """As `uv pip compile` writes it."""
    return f"{canonicalize_name(pin.name)}{pin.specifier}"


def _is_option(line: str) -> bool:
    return line.startswith("-") and not line.startswith(("-e", "--editable"))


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
