# SPDX-License-Identifier: Apache-2.0
"""What goes into one cell's environment, from the settings to the versions that were installed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelgate.config.settings import Settings
from wheelgate.dist.wheel import Wheel
from wheelgate.host.environments import Environment
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing import dependencies, groups, local_projects, locks, requirements
from wheelgate_ci.testing.dependencies import Dependencies
from wheelgate_ci.testing.resolution import Installer, Limits, untested_floors
from wheelgate_ci.testing.settings import RESOLUTION, TIMEOUT
from wheelgate_ci.testing.wheels import shipped_names, under_test

_INSTALL_SECONDS = 1800


class Installation:
    """The wheels, requirements and lock file of one cell, and the way to install them.

    Making one builds the local dependencies, whose wheels last until `stack` is closed.
    """

    def __init__(
        self,
        settings: Settings,
        interpreter: Interpreter,
        wheel: Wheel,
        more: Dependencies | None,
        limits: Limits,
        stack: ExitStack,
    ) -> None:
        self._settings = settings
        self._interpreter = interpreter
        self._limits = limits
        self._has_more = bool(more and more.lines)
        self.wheel = wheel
        project = settings.project
        self._needed = needed = dependencies.for_tests(settings, wheel, more)
        self._local = local_projects.LocalWheels(project, interpreter, stack)
        self._local.wheels[wheel.filename.name] = wheel
        extras = f"[{','.join(needed.extras)}]" if needed.extras else ""
        self._lines = [wheel.filename.name + extras, *map(self._local.by_name, needed.lines)]
        members = (each for each in under_test(project) if each is not project)
        self._members = [canonicalize_name(each.table("project")["name"]) for each in members]
        if self._members:
            self._lines += [*self._members, *project.table("project").get("dependencies", ())]
        self._local.follow(requirements.applying(self._lines, interpreter))
        self.lock: locks.Lock | None = None
        if settings[RESOLUTION] == "locked":
            self.lock = locks.read(project, interpreter, wheel, needed)
        #: Once it is filled, the version of each distribution in the environment.
        self.versions: dict[str, str] = {}

    @property
    def wheels(self) -> dict[str, Wheel]:
        """The project's wheel and those of its local dependencies, by name."""
        return self._local.wheels

    @property
    def tested(self) -> list[Wheel]:
        """The wheels that the tests are about."""
        return self._installed_wheels(self._members) or [self.wheel]

    @property
    def shipped(self) -> frozenset[str]:
        """The top-level names that must come from a wheel: the project's and its siblings'."""
        wheels = [self.wheel, *self._installed_wheels(self._local.locations)]
        return frozenset().union(*map(shipped_names, wheels))

    def _installed_wheels(self, names: Iterable[str]) -> list[Wheel]:
        from_wheels = self.wheels.keys() - self._local.editable
        return [self.wheels[name] for name in names if name in from_wheels]

    @property
    def inputs(self) -> object:
        """All that decides the versions, but for the index. A kept environment must match it."""
        demands = {name: sorted(each.metadata.demands) for name, each in self.wheels.items()}
        limits = (True, self._limits.overrides) if self._is_pinned_anew else self._limits
        return self._lines, demands, self._settings[RESOLUTION], self.lock, limits

    @property
    def _is_pinned_anew(self) -> bool:
        """Under limits, every version is resolved afresh, so it is no matter what was installed."""
        return self._limits != Limits() and self._settings[RESOLUTION] == "highest"

    @property
    def untested_floors(self) -> list[str]:
        if self._settings[RESOLUTION] != "lowest":
            return []
        theirs = {name: each for name, each in self.versions.items() if name not in self.wheels}
        return untested_floors(self._own_requirements(), theirs)

    def fill(self, environment: Environment, label: str) -> None:
        """Install into a kept environment, which is empty or was filled for the same `inputs`."""
        timeout = max(self._settings[TIMEOUT], _INSTALL_SECONDS)
        installer = Installer(
            environment, label, timeout, self._limits, self.wheels, self._local.editable
        )
        what = f"installing {self.wheel.path.name} and the test dependencies"
        record = environment.root / "installed.txt"
        is_unchanged = record.is_file() and record.read_text() == self._state(environment)
        if is_unchanged and self._is_all_named:
            installer.replace_local(what)
        else:
            self._resolve_and_install(installer, what)
        self.versions = environment.versions()
        record.write_text(self._state(environment))

    @property
    def _is_all_named(self) -> bool:
        """What a line refers to by path or address can change while the line stays the same."""
        parsed = map(requirements.parse, self._lines)
        return not self._local.editable and all(each and not each.url for each in parsed)

    def _state(self, environment: Environment) -> str:
        """Differs from last time if a test has installed something, or uv has other indexes."""
        variables = {**os.environ, **environment.variables}
        for_uv = sorted(pair for pair in variables.items() if pair[0].startswith("UV_"))
        state = ascii((environment.versions(), sorted(self.wheels), for_uv, self._limits))
        return hashlib.sha256(state.encode()).hexdigest()

    def _resolve_and_install(self, installer: Installer, what: str) -> None:
        pins = self._pins(installer)
        while True:
            installer.install(self._lines, pins, what)
            # Another package may have required a sibling, and got it from the index.
            siblings = installer.environment.versions().keys() & self._local.locations
            if siblings <= self.wheels.keys():
                return
            self._local.follow(map(Requirement, siblings))

    def _pins(self, installer: Installer) -> list[str]:
        if self._is_pinned_anew:
            return installer.nearest_to(self._limits.preferred, self._lines)
        resolution = self._settings[RESOLUTION]
        if resolution == "prerelease":
            installer.options.append("--prerelease=allow")
        if resolution == "lowest" and (own := self._own_requirements()):
            return installer.lowest(own, self._lines)
        return self._locked_pins(installer, self.lock) if self.lock else []

    def _locked_pins(self, installer: Installer, lock: locks.Lock) -> list[str]:
        """The lock file's pins, but for those that `with` or the caller's limits displace."""
        if any(pin.startswith("-") for pin in lock.pins):
            # The lock names indexes of its own, and its hashes say which file is the right one.
            installer.options.append("--index-strategy=unsafe-first-match")
        asked = [*dependencies.requested(self._settings), *self._limits.constraints]
        asked += self._limits.overrides
        freed = set(map(requirements.name_of, asked)) - {None}
        # The lock was made with the root's overrides, so its versions may fit no other way.
        root = groups.owners(self._settings.project)[-1]
        overrides = [
            line
            for line in root.table("tool.uv").get("override-dependencies", [])
            if isinstance(line, str) and requirements.name_of(line) not in freed
        ]
        installer.limits = replace(self._limits, overrides=(*overrides, *self._limits.overrides))
        pins = [pin for pin in lock.pins if requirements.name_of(pin) not in freed]
        if not (asked or self._has_more or lock.stale):
            return pins
        return installer.nearest_to(pins, self._lines)

    def _own_requirements(self) -> list[Requirement]:
        """What the wheel requires for its features, as opposed to what its tests do."""
        extras = map(canonicalize_name, self._needed.extras)
        features = [name for name in extras if not dependencies.is_for_tests(self.wheel, name)]
        each = (requirements.of_wheel(wheel, features, self._interpreter) for wheel in self.tested)
        return [requirement for own in each for requirement in own]
