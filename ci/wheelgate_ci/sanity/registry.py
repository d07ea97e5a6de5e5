# SPDX-License-Identifier: Apache-2.0
"""Registers sanity's checks.

A check is a step that gathers evidence, a rule that judges it, and perhaps a way to fix its faults.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import TypeVar

from wheelgate.report.rules import Check, RuleSet, Skip, Verdict
from wheelgate_ci.sanity.checkout import Checkout, NotApplicable

Evidence = TypeVar("Evidence")
Fix = Callable[[Checkout], object]

RULES = RuleSet[Checkout]("sanity", hook="checkout")
FIXES: dict[str, Fix] = {}
#: How the reason begins where only a part was not checked.
LEFT_OUT = "left out"
_MOST_NAMED = 3


def itself(checkout: Checkout) -> Checkout:
    """The step of a rule that needs no tool."""
    return checkout


def left_out(names: Sequence[str], reason: str) -> Iterator[Skip]:
    """Say that a check judged all but these. Its row then stands for the rest."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    if names:
        yield Skip(f"{LEFT_OUT} {reason}: {', '.join(names[:_MOST_NAMED])}{more}")


def check(
    name: str, step: Callable[[Checkout], Evidence], *, fix: Fix | None = None
) -> Callable[[Check[Evidence]], Check[Evidence]]:
    """Register the decorated rule, to judge what `step` gathers."""

    def register(judge: Check[Evidence]) -> Check[Evidence]:
        @wraps(judge)
        def gather_and_judge(checkout: Checkout) -> Iterator[Verdict]:
            try:
                yield from judge(step(checkout))
            except NotApplicable as reason:
                yield Skip(str(reason))

        RULES.rule(name)(gather_and_judge)
        if fix:
            FIXES[name] = fix
        return judge

    return register
