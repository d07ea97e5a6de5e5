# SPDX-License-Identifier: Apache-2.0
"""A text chart of where a wheel grew or shrank since its baseline."""

from __future__ import annotations

from collections import Counter

from wheelgate.config.values import format_size
from wheelgate.dist.wheel import Wheel
from wheelgate.host.console import one_line

_ROWS, _BAR_WIDTH = 10, 30


def size_chart(old: Wheel, new: Wheel) -> str:
    """A bar for each part of the wheel whose compressed size changed most."""
    changes = _sizes(new)
    changes.subtract(_sizes(old))
    changed = [part for part in changes if changes[part]]
    rows = sorted(changed, key=lambda part: (-abs(changes[part]), part))[:_ROWS]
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
