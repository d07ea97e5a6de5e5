# SPDX-License-Identifier: Apache-2.0
"""Tries a wheel with each requirement at its lowest version, and finds the ones that are too low.

This changes the trial's environment, so it comes last. In return the wheel's bytecode is reused.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelgate.dist.metadata import Metadata, extras_of
from wheelgate.errors import Refusal
from wheelgate.gate.code.suppliers import suppliers
from wheelgate.gate.trials import symptoms
from wheelgate.gate.trials.importer import Importer
from wheelgate.gate.trials.installer import ONLY_WHEELS, Installer, pins
from wheelgate.gate.trials.results import FailedFloor, Failure, Target, Trial
from wheelgate.gate.trials.targets import helps_tests
from wheelgate.host.interpreters import Interpreter
from wheelgate.host.process import Completed

Failures = dict[Target, Failure]
#: How many series of a dependency are passed over, in search of one that imports.
_MOST_STEPS = 8


class LowVersion(NamedTuple):
    """The lowest version of a requirement that has a wheel."""

    requirement: Requirement
    version: str


def has_floor(requirement: Requirement) -> bool:
    return any(each.operator in (">=", ">", "==", "===", "~=") for each in requirement.specifier)


def applying(metadata: Metadata, python: Interpreter) -> list[Requirement]:
    """The requirements that a plain install takes from an index on this Python."""
    environment = {
        "python_version": python.version,
        "python_full_version": python.release.rstrip("+"),
        "implementation_name": python.implementation,
        "platform_python_implementation": "PyPy" if python.implementation == "pypy" else "CPython",
        "platform_machine": python.machine,
    }
    return [
        each
        for each in metadata.dependencies
        if not each.url
        and _name(each) != metadata.name
        and (not each.marker or each.marker.evaluate(environment))
    ]


@dataclass
class Floors:
    metadata: Metadata
    #: The ones to lower.
    requirements: Sequence[Requirement]
    installer: Installer
    importer: Importer
    #: The trial with the newest dependencies. What is found here is added to it.
    trial: Trial
    _options: list[str] = field(default_factory=lambda: list(ONLY_WHEELS), init=False)

    def run(self) -> None:
        attempts = [each for each in self.trial.attempts if each.target.kind != "exports"]
        passed = [each.target for each in attempts if not each.failure]
        essential = {each.name for each in passed if each.essential}
        # What a dependency offers for tests often works only inside a test runner.
        passed = [each for each in passed if each.essential or not helps_tests(each.module)]
        # They have passed alone already, so now they can share a process.
        passed = [each._replace(essential=each.kind == "smoke") for each in passed]
        try:
            if passed and self.requirements and (low := self._lowest()):
                self._find_culprits(low, self._failures(low, passed), essential)
        except Refusal as refusal:
            self.trial.untried_floors.append(refusal.message)

    def _lowest(self) -> dict[str, LowVersion]:
        """The requirements that can go below the version that is installed now."""
        newest, direct = self.installer.versions(), self.requirements
        resolved = self._resolve_lowest(direct)
        if not resolved.ok:
            # Something has no wheel, so insist on one only for the requirements that have.
            sdists = sorted({_name(each) for each in direct if not self._has_wheel(each)})
            self.trial.untried_floors += [f"{name} has no wheel to try" for name in sdists]
            direct = [each for each in direct if _name(each) not in sdists]
            self._options = [f"--only-binary={_name(each)}" for each in direct]
            resolved = self._resolve_lowest(direct)
        lowest = pins(resolved.require("resolving the lowest versions"))
        low: dict[str, LowVersion] = {}
        # Where a name is required twice, the requirement that has a floor wins.
        for each in sorted(direct, key=has_floor):
            name = _name(each)
            if name in lowest and lowest[name] != newest.get(name):
                low[name] = LowVersion(each, lowest[name])
        return low

    def _resolve_lowest(self, direct: Sequence[Requirement]) -> Completed:
        # uv lowers only what it is given by name, and not the requirements inside a wheel.
        lines = [self.installer.requirement(), *map(str, direct)]
        options = ["--resolution", "lowest-direct", *self._options]
        return self.installer.resolve(lines, *options, step="resolve the floors")

    def _has_wheel(self, requirement: Requirement) -> bool:
        step = f"look for a wheel of {requirement.name}"
        return self.installer.resolve([str(requirement)], "--no-deps", *ONLY_WHEELS, step=step).ok

    def _failures(self, low: Mapping[str, LowVersion], targets: Sequence[Target]) -> Failures:
        """Install these versions, with the newest of all else, and try the targets."""
        lines = [self.installer.requirement(), *(f"{n}=={each.version}" for n, each in low.items())]
        resolved = self.installer.resolve(lines, *self._options, step="resolve the floors")
        resolved.require("resolving the lowest versions")
        self.installer.sync(resolved, "install the floors").require("installing the floors")
        return {each.target: each.failure for each in self.importer.run(targets) if each.failure}

    def _find_culprits(
        self, low: dict[str, LowVersion], failures: Failures, essential: set[str]
    ) -> None:
        """Each culprit is raised again, so that a failure which it hid comes to light too."""
        steps: Counter[str] = Counter()
        while failures and low:
            target, failure = next(iter(failures.items()))
            if target.name not in essential and self._is_optional(failure):
                why = failure.text.partition("\n")[0]
                self.trial.untried_floors.append(f"{target.name} needs more than the floors: {why}")
                failures = {t: each for t, each in failures.items() if each.cause != failure.cause}
                continue
            name, failure = self._culprit(low, target, failure)
            culprit = low.pop(name)
            steps[name] += 1
            # With no floor, the lowest version may be too old for this Python. No user has that
            # one, so what counts is the first that imports.
            if has_floor(culprit.requirement) or not self._fails_by_itself(name, failure):
                self.trial.failed_floors.append(FailedFloor(*culprit, target, failure))
            elif steps[name] <= _MOST_STEPS:
                low.update(self._next_series(culprit))
            else:
                reason = f"{name} has no floor, and up to {culprit.version} does not import here"
                self.trial.untried_floors.append(reason)
            failures = self._failures(low, list(failures)) if low else {}

    def _culprit(
        self, low: Mapping[str, LowVersion], target: Target, failure: Failure
    ) -> tuple[str, Failure]:
        """The requirement that makes the target fail, and how it does."""

        def failure_with(names: Iterable[str]) -> Failure | None:
            return self._failures({name: low[name] for name in names}, [target]).get(target)

        for suspect in self._suspects(low, failure):
            after = failure_with(name for name in low if name != suspect)
            if not after or after.cause != failure.cause:
                return suspect, failure
        # The traceback is no help, so bisect: with the first `bad` lowered, the target fails.
        names = list(low)
        good, bad = 0, len(names)
        while bad - good > 1:
            middle = (good + bad) // 2
            if found := failure_with(names[:middle]):
                bad, failure = middle, found
            else:
                good = middle
        if not good and failure_with([]):
            raise Refusal(f"{target} passed once, and fails now with any versions")
        return names[bad - 1], failure

    def _fails_by_itself(self, name: str, failure: Failure) -> bool:
        """Whether this dependency failed as it was imported, by the wheel or by another one."""
        entry = None
        for frame in failure.errors[0].frames if failure.errors else ():
            if self._owners(frame.module) == {self.metadata.name}:
                entry = None
            elif not entry and name in self._owners(frame.module):
                entry = frame
        return bool(entry and entry.function == "<module>")

    def _next_series(self, low: LowVersion) -> dict[str, LowVersion]:
        """The first version with a higher minor number, if there is one with a wheel."""
        name, version = _name(low.requirement), Version(low.version)
        lines = [str(low.requirement), f"{name}>={version.major}.{version.minor + 1}"]
        options = ["--no-deps", "--resolution", "lowest-direct", *ONLY_WHEELS]
        found = pins(self.installer.resolve(lines, *options, step=f"look for a later {name}"))
        return {name: LowVersion(low.requirement, found[name])} if name in found else {}

    def _is_optional(self, failure: Failure) -> bool:
        """Whether the wheel itself says that a part needs more, or the part needs an extra."""
        error = failure.errors[0] if failure.errors else None
        if error and error.origin and symptoms.declines(error):
            return self.metadata.name in self._owners(error.origin.module)
        # A newer dependency may bring along what otherwise only an extra does.
        supplying = suppliers(failure.missing, self.metadata.requirements)
        return bool(failure.missing and supplying) and all(map(extras_of, supplying))

    def _owners(self, module: str) -> set[str]:
        return self.trial.installed.get(module.partition(".")[0], set())

    def _suspects(self, low: Mapping[str, LowVersion], failure: Failure) -> list[str]:
        """The lowered requirements that a traceback names, the innermost first."""
        modules = []
        for error in failure.errors:
            modules += [error.name, *(frame.module for frame in reversed(error.frames))]
        names = (name for each in modules for name in sorted(self._owners(each)))
        return list(dict.fromkeys(name for name in names if name in low))


def _name(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)
