# SPDX-License-Identifier: Apache-2.0
"""The table with which `init` ends."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from wheelgate.report.findings import Table
from wheelgate_ci.init import claims, plan
from wheelgate_ci.init.handover import Handover

_MOST_NAMED = 2
_WIDTH = 78


def sections(
    table: Mapping[str, Any], handover: Handover, skipped: Mapping[str, str]
) -> dict[str, list[str]]:
    """The lines under each heading. `table` is the new `[tool.wheelgate]`."""
    untested = [p for p in plan.wanted_pythons(handover.survey) if not claims.can_be_tested(p)]
    left = [f"Python {', '.join(untested)}: too old or not released"] if untested else []
    left += [f"{_some(places)}: {reason}" for reason, places in handover.left.items()]
    untouched = [", ".join(handover.untouched)] if handover.untouched else []
    return {
        "took over": list(_taken(table, handover)),
        "turned off": [f"{check}: {reason}" for check, reason in skipped.items()],
        "not taken over": left,
        "left alone": untouched,
        "can go": handover.removable,
        "publishes ungated": list(map(str, handover.ungated)),
    }


def _taken(table: Mapping[str, Any], handover: Handover) -> Iterator[str]:
    tests = table.get("tests", {})
    named = {
        "Pythons": table.get("pythons", ()),
        "systems": table.get("systems", ()),
        "tests": [tests.get("command", "python -m pytest")],
        "variants": table.get("variants", ()),
        "coverage": [f"{tests['coverage']}%"] if "coverage" in tests else (),
        "native wheels": ["by cibuildwheel"] if "build" in table else (),
        "sessions in CI": handover.in_ci,
        "other sessions": [name for name in handover.sessions if name not in handover.in_ci],
    }
    return (f"{what}: {', '.join(values)}" for what, values in named.items() if values)


def _some(places: list[str]) -> str:
    more = f" and {len(places) - _MOST_NAMED} more" if len(places) > _MOST_NAMED else ""
    return ", ".join(places[:_MOST_NAMED]) + more


def as_table(lines: Mapping[str, list[str]]) -> Table:
    rows = []
    for heading, entries in lines.items():
        wrapped = (
            textwrap.wrap(each, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
            for each in entries
        )
        for number, line in enumerate(itertools.chain(*wrapped)):
            rows.append(("" if number else heading, line))
    return Table(("init", "what"), rows)
