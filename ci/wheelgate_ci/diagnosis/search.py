# SPDX-License-Identifier: Apache-2.0
"""Binary search over steps of which some cannot be tried."""

from __future__ import annotations

from collections.abc import Callable


def boundary(count: int, is_past: Callable[[int], bool | None]) -> tuple[int, int]:
    """The last index before a change, and the first one past it.

    Index -1 is known to be before the change, and `count - 1` to be past it. `is_past` answers
    None for an index that cannot be tried. Every index between the two results is such a one.
    """
    before, past = -1, count - 1
    skipped: set[int] = set()
    while runs := _untried_runs(before, past, skipped):
        # What cannot be tried tends to come in a row, so do not try its neighbour next.
        longest = max(runs, key=len)
        index = longest[(len(longest) - 1) // 2]
        answer = is_past(index)
        if answer is None:
            skipped.add(index)
        elif answer:
            past = index
        else:
            before = index
    return before, past


def _untried_runs(before: int, past: int, skipped: set[int]) -> list[range]:
    walls = [before, *sorted(each for each in skipped if before < each < past), past]
    return [range(left + 1, right) for left, right in zip(walls, walls[1:]) if right > left + 1]
