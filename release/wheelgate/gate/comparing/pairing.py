# SPDX-License-Identifier: Apache-2.0
"""Loads the wheels of a baseline, and pairs a wheel with the one most like it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal, UsageError


def load(place: Path) -> list[Wheel]:
    """The wheel at `place`, or those in that folder. Before a first release there are none."""
    wheels = [Wheel(path) for path in Artifacts.find([place]).wheels]
    if not wheels and not place.is_dir():
        raise UsageError(f"the baseline {place} is not a wheel")
    for wheel in wheels:
        try:
            _ = wheel.filename, wheel.metadata
        except (Refusal, ValueError) as error:
            raise UsageError(f"cannot use the baseline {wheel.path.name}: {error}") from None
    return wheels


def nearest(wheel: Wheel, candidates: Sequence[Wheel]) -> Wheel | None:
    """The candidate whose tags are most like the wheel's: by system first, then by Python.

    Of several that are equally alike, the one with the latest version is taken.
    """

    def traits(each: Wheel) -> tuple[set[object], set[object]]:
        systems = {(platform.system, platform.machines) for platform in each.platforms}
        return {*systems} or {"any"}, {(tag.interpreter, tag.abi) for tag in each.filename.tags}

    def likeness(other: Wheel) -> tuple[object, ...]:
        shared = [bool(ours & theirs) for ours, theirs in zip(traits(wheel), traits(other))]
        return (other.filename.name == wheel.filename.name, *shared, other.filename.version)

    return max(candidates, key=likeness, default=None)
