# SPDX-License-Identifier: Apache-2.0
"""A sanity check is a rule, with perhaps a step that feeds it and a way to mend its faults."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import wraps
from typing import TypeVar

from wheelgate.report.rules import Check, RuleSet, Skip, Verdict
from wheelgate_ci.sanity.repository import NotApplicable, Repository

Evidence = TypeVar("Evidence")
Fix = Callable[[Repository], object]

RULES = RuleSet[Repository]("sanity", hook="checkout")
FIXES: dict[str, Fix] = {}


def itself(repository: Repository) -> Repository:
    """The step of a rule that needs no tool."""
    return repository


def check(
    name: str, step: Callable[[Repository], Evidence], *, fix: Fix | None = None
) -> Callable[[Check[Evidence]], Check[Evidence]]:
    """Register the decorated rule, to judge what `step` gathers."""

    def register(judge: Check[Evidence]) -> Check[Evidence]:
        @wraps(judge)
        def gather_and_judge(repository: Repository) -> Iterator[Verdict]:
            try:
                yield from judge(step(repository))
            except NotApplicable as reason:
                yield Skip(str(reason))

        RULES.rule(name)(gather_and_judge)
        if fix:
            FIXES[name] = fix
        return judge

    return register
