# SPDX-License-Identifier: Apache-2.0
"""Narrows a failure down to one release of one dependency, with the code held still.

Each step asks for some new versions, and prefers the old ones for all else. The resolver then
moves only what it must, and what it did install shows which packages cannot move alone.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from wheelgate_ci.diagnosis.bisect.tester import Observation, State, Tester
from wheelgate_ci.diagnosis.experiment import pins
from wheelgate_ci.diagnosis.releases import Releases
from wheelgate_ci.diagnosis.search import boundary
from wheelgate_ci.testing.resolution import Limits

Steps = Sequence[tuple[str, Mapping[str, str]]]


@dataclass(frozen=True)
class PackageCulprit:
    name: str
    good: Observation
    bad: Observation

    @property
    def together(self) -> list[str]:
        """The other packages that had to move with it."""
        return [each for each in moved(self.good, self.bad) if each != self.name]


def moved(good: Observation, bad: Observation) -> list[str]:
    """One that only a single side has came or went with a package that both have."""
    old, new = good.outcome.versions, bad.outcome.versions
    return sorted(name for name in old.keys() & new.keys() if old[name] != new[name])


def find(
    tester: Tester, good: Observation, bad: Observation, order: Sequence[str], releases: Releases
) -> PackageCulprit:
    """`order` has each package after those that it needs, so that few must move together."""
    names = sorted(moved(good, bad), key=order.index)
    asked_for: set[str] = set()
    while True:
        new = bad.outcome.versions
        steps = [
            (f"{n} of {len(names)} new, up to {name}", {each: new[each] for each in names[:n]})
            for n, name in enumerate(names, 1)
        ]
        index, good, bad = _narrow(tester, steps, good, bad)
        culprit = PackageCulprit(names[index], good, bad)
        if culprit.together and culprit.name not in moved(good, bad):
            culprit = PackageCulprit(culprit.together[-1], good, bad)
        # One that it dragged along may fail without it, unless that one was tried already.
        asked_for.update([*names[: index + 1], culprit.name])
        untried = [each for each in culprit.together if each not in asked_for]
        if not untried:
            return _first_bad_release(tester, culprit, releases)
        names = [*untried, culprit.name]


def _first_bad_release(tester: Tester, found: PackageCulprit, releases: Releases) -> PackageCulprit:
    name = found.name
    old, new = (Version(side.outcome.versions[name]) for side in (found.good, found.bad))
    low, high = sorted([old, new])
    between = [
        each.version
        for each in releases.of(name)
        if low < each.version < high and not each.version.is_prerelease
    ]
    versions = [*sorted(between, reverse=new < old), new]
    steps = [(f"{name} {version}", {name: str(version)}) for version in versions]
    return PackageCulprit(name, *_narrow(tester, steps, found.good, found.bad)[1:])


def _narrow(
    tester: Tester, steps: Steps, good: Observation, bad: Observation
) -> tuple[int, Observation, Observation]:
    """The first step that fails, and what was seen on each side of it. The last step is `bad`."""
    seen = {-1: good, len(steps) - 1: bad}

    def fails(index: int) -> bool | None:
        label, asked = steps[index]
        limits = Limits(pins(asked), preferred=pins(good.outcome.versions))
        found = tester.observe(State(bad.state.commit, limits), label)
        if found:
            seen[index] = found
        return bool(found.failing) if found else None

    before, past = boundary(len(steps), fails)
    return past, seen[before], seen[past]
