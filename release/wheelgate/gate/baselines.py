# SPDX-License-Identifier: Apache-2.0
"""Pairs a wheel with the one most like it, and charts where the size went."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from wheelgate.config.values import format_size
from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal, UsageError
from wheelgate.host.console import one_line

_ROWS, _BAR_WIDTH = 10, 30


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
    """The latest of those whose tags are most like the wheel's: by system first, then by Python."""

    def traits(each: Wheel) -> tuple[set[object], set[object]]:
        systems = {(platform.system, platform.machines) for platform in each.platforms}
        return {*systems} or {"any"}, {(tag.interpreter, tag.abi) for tag in each.filename.tags}

    def likeness(other: Wheel) -> tuple[object, ...]:
        shared = [bool(ours & theirs) for ours, theirs in zip(traits(wheel), traits(other))]
        return (other.filename.name == wheel.filename.name, *shared, other.filename.version)

    return max(candidates, key=likeness, default=None)


def size_chart(old: Wheel, new: Wheel) -> str:
    """A bar for each part of the wheel whose compressed size changed most."""
    changes = _sizes(new)
    changes.subtract(_sizes(old))
    rows = sorted(filter(changes.get, changes), key=lambda part: (-abs(changes[part]), part))[
        :_ROWS
    ]
    before, after = (format_size(each.path.stat().st_size) for each in (old, new))
    lines = [f"{new.path.name}: {after}, from {before} in {old.filename.version}"]
    width = max((len(one_line(part)) for part in rows), default=0)
    for part in rows:
        change = changes[part]
        sign = "+" if change > 0 else "-"
        bar = sign * max(1, _BAR_WIDTH * abs(change) // abs(changes[rows[0]]))
        lines.append(f"  {one_line(part):<{width}}  {sign + format_size(abs(change)):>7}  {bar}")
    return "\n".join(lines)


def _sizes(wheel: Wheel) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for name, member in wheel.files.items():
        top, *below = name.split("/")
        if top.endswith((".dist-info", ".data")):
            part = f"*.{top.rpartition('.')[2]}/"
        else:
            part = "/".join([top, *below[:1]]) + "/" * (len(below) > 1)
        sizes[part] += member.info.compress_size
    return sizes
