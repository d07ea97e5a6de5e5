# SPDX-License-Identifier: Apache-2.0
"""Searches for the oldest release of each requirement that passes, alone and with the others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelgate_ci.diagnosis.experiment import Outcome
from wheelgate_ci.diagnosis.releases import Release
from wheelgate_ci.diagnosis.search import boundary

#: Runs the tests with these versions, and the newest of all else.
Run = Callable[[Mapping[str, str]], Outcome]


@dataclass
class Floor:
    name: str
    specifier: SpecifierSet
    #: The releases still in question, oldest first. The last is known to pass on its own.
    versions: list[str]
    #: The newest release that was seen to fail, and how it did.
    failed: tuple[str, str] | None = None
    #: Releases that could not be installed.
    skipped: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, name: str, specifier: SpecifierSet, newest: str, releases: Sequence[Release]
    ) -> Floor:
        older = [
            each
            for each in releases
            if each.version < Version(newest)
            and specifier.contains(each.version, bool(specifier.prereleases))
        ]
        # Old sdists rarely build, so they count only for a package that has no wheel.
        if any(each.has_wheel for each in releases):
            older = [each for each in older if each.has_wheel]
        return cls(name, specifier, [*(str(each.version) for each in older), newest])

    @property
    def declared(self) -> str | None:
        floors = [
            each.version.removesuffix(".*")
            for each in self.specifier
            if each.operator in (">=", ">", "~=", "==")
        ]
        return max(floors, key=Version, default=None)

    @property
    def works(self) -> str:
        return self.versions[0]


def settle(floors: Sequence[Floor], run: Run) -> Outcome:
    """Raise each floor until it passes, and return how they all fare together."""

    def together() -> Outcome:
        return run({each.name: each.works for each in floors})

    outcome = together()
    if not outcome.is_green:
        for floor in floors:
            _raise(floor, {}, run)
        outcome = together()
    if not outcome.is_green:
        # Two of them do not get along, so each must now pass beside those before it.
        for number, floor in enumerate(floors):
            _raise(floor, {each.name: each.works for each in floors[:number]}, run)
        outcome = together()
    return outcome


def _raise(floor: Floor, others: Mapping[str, str], run: Run) -> None:
    def passes(index: int) -> bool | None:
        version = floor.versions[index]
        outcome = run({**others, floor.name: version})
        if outcome.obstacle:
            floor.skipped.append(version)
            return None
        if not outcome.is_green:
            floor.failed = version, outcome.why_not_green
        return outcome.is_green

    # Most floors are right, which one run shows.
    if len(floor.versions) > 1 and not passes(0):
        del floor.versions[0]
        del floor.versions[: boundary(len(floor.versions), passes)[1]]
