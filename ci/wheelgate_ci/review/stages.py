# SPDX-License-Identifier: Apache-2.0
"""Decides what a pull request waits for. All of it is judged on the current head."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from wheelgate_ci.forge.model import READY_LABEL, Check, Review


class Stage(Enum):
    INVALID = "needs corrections"
    DRAFT = "is a draft"
    CHANGES_REQUESTED = "waits for the changes that a reviewer asked for"
    IN_REVIEW = "waits for an owner to approve its latest commit"
    CHECKS_FAILED = "is approved, but a check failed"
    CHECKS_PENDING = "is approved, and waits for its checks"
    READY = f"is {READY_LABEL}"


@dataclass(frozen=True)
class Standing:
    """Where a pull request stands, and why."""

    stage: Stage
    #: The reviewers or the checks that hold it at this stage.
    because_of: Sequence[str] = ()

    @property
    def is_authors_turn(self) -> bool:
        return self.stage in (Stage.INVALID, Stage.CHANGES_REQUESTED, Stage.CHECKS_FAILED)


def held_by_review(decisions: Sequence[Review], head: str) -> Standing | None:
    """None once `head` is approved, and no objection stands."""
    objectors = [each.author for each in decisions if each.decision == "changes-requested"]
    if any(each.decision == "changes-requested" and each.commit == head for each in decisions):
        return Standing(Stage.CHANGES_REQUESTED, objectors)
    is_approved = any(each.decision == "approved" and each.commit == head for each in decisions)
    # After a push that answers an objection, it is the objector's turn again.
    return Standing(Stage.IN_REVIEW, objectors) if objectors or not is_approved else None


def held_by_checks(checks: Iterable[Check], required: tuple[str, ...]) -> Standing | None:
    """None if the checks are green: none failed or runs, and some have passed."""
    names: dict[str, list[str]] = {"success": [], "skipped": [], "pending": [], "failure": []}
    for check in sorted(checks, key=lambda check: check.name):
        if not check.is_ours:
            names[check.state].append(check.name)
    if names["failure"]:
        return Standing(Stage.CHECKS_FAILED, names["failure"])
    missing = [each for each in required if not any(_matches(each, n) for n in names["success"])]
    awaited = list(dict.fromkeys([*names["pending"], *missing]))
    if awaited or not names["success"]:
        return Standing(Stage.CHECKS_PENDING, awaited or ["no check has passed yet"])
    return None


def _matches(pattern: str, name: str) -> bool:
    """Only `*` is special: the names of matrix jobs are full of brackets."""
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name))
