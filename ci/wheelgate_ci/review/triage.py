# SPDX-License-Identifier: Apache-2.0
"""Brings one pull request in line with what the rules, its reviews and its checks say."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone
from functools import cached_property

from wheelgate.report.findings import WARNING, Finding, NotChecked, Report
from wheelgate_ci.forge.api import Rejected
from wheelgate_ci.forge.model import READY_LABEL, Check, Review, last_decisions
from wheelgate_ci.review import messages, rules, stages
from wheelgate_ci.review.codeowners import is_team
from wheelgate_ci.review.editor import PullEditor
from wheelgate_ci.review.reviewers import ReviewerPool
from wheelgate_ci.review.settings import REMIND_AFTER_DAYS, REQUIRED_CHECKS
from wheelgate_ci.review.stages import Stage, Standing
from wheelgate_ci.review.submission import SIZES, Submission, component_label

# How the forges answer when the person is the trouble, and not the token or the server.
_CANNOT_REVIEW = (404, 422)


class Triage:
    """The verdict on one pull request. Nothing is written until `apply` is called."""

    def __init__(self, editor: PullEditor, pool: ReviewerPool, submission: Submission) -> None:
        self._editor, self._pool, self._submission = editor, pool, submission
        self._forge, self._pull = editor.forge, editor.pull
        self._settings = submission.policy.settings
        self._owners = pool.owners(submission.owners, self._pull.author)
        #: For the contributor.
        self.verdict = rules.judge(submission)
        #: For the maintainers.
        self.report = Report()

    @cached_property
    def standing(self) -> Standing:
        if not self.verdict.ok:
            return Standing(Stage.INVALID)
        if self._pull.is_draft:
            return Standing(Stage.DRAFT)
        decisions = last_decisions(self._reviews)
        if held := stages.held_by_review(decisions, self._pull.head):
            return held
        checks = [*self._editor.statuses, *self._forge.runs(self._pull.head)]
        held = stages.held_by_checks(checks, self._settings[REQUIRED_CHECKS])
        return held or Standing(Stage.READY)

    def apply(self, status_name: str) -> None:
        stage = self.standing.stage
        wanted = [*self._submission.labels, *([READY_LABEL] if stage is Stage.READY else [])]
        ours = [READY_LABEL, *SIZES, *map(component_label, self._submission.policy.components)]
        self._editor.remove_labels(name for name in ours if name not in wanted)
        # The status goes first: whoever sees the ready label must find the head it stands for.
        description = messages.status(self._pull, self.standing)
        self._editor.set_status(
            Check(status_name, "success" if self.verdict.ok else "failure", description)
        )
        self._editor.add_labels(wanted)
        self._editor.comment("triage", messages.summary(self._pull, self.standing, self.verdict))
        self._remind(self._ensure_reviewer() if stage is Stage.IN_REVIEW else [])

    @cached_property
    def _reviews(self) -> list[Review]:
        """The reviews that count: those of owners who may write to the repository."""
        counted, refused = [], set()
        for review in self._forge.reviews(self._pull.number):
            if not self._pool.is_entitled(review, self._owners, self._pull):
                continue
            if self._forge.can_write(review):
                counted.append(review)
            elif not self._owners.is_empty:
                refused.add(review.author)
        for owner in sorted(refused):
            self._warn(f"the review of {owner} does not count, since they have no write access")
        return counted

    def _ensure_reviewer(self) -> list[str]:
        """The owners who are assigned or have reviewed. If there is none, one is asked."""
        for owner in self._owners.unresolved:
            self._not_checked(f"the token cannot tell who {owner} is, so they cannot approve")
        reviewed = (review.author for review in self._reviews)
        if engaged := self._owners.among([*self._pull.assignees, *reviewed]):
            return engaged
        for candidate in self._pool.candidates(self._owners, self._pull):
            if self._hand_to(candidate):
                self._pool.record_assignment(candidate, self._pull)
                return [candidate]
        self._not_checked("CODEOWNERS names nobody who can be asked for a review")
        return []

    def _hand_to(self, reviewer: str) -> bool:
        is_asked = False
        try:
            self._editor.request_review(reviewer)
            is_asked = True
            # A request ends with the first review, and GitHub makes one for every owner unasked.
            # The assignment is what singles one out, and lasts.
            if not is_team(reviewer):
                self._editor.assign(reviewer)
        except Rejected as error:
            if error.status not in _CANNOT_REVIEW:
                raise
            step = "assigned" if is_asked else "asked"
            self._warn(f"{reviewer} cannot be {step}: {error.message}")
        return is_asked

    def _remind(self, reviewers: Sequence[str]) -> None:
        days = self._settings[REMIND_AFTER_DAYS]
        is_quiet = (datetime.now(timezone.utc) - self._pull.updated).days >= days
        is_waiting = self.standing.stage not in (Stage.READY, Stage.DRAFT)
        if is_quiet and is_waiting and "reminder" not in self._editor.comments:
            whom = [self._pull.author] if self.standing.is_authors_turn else reviewers
            self._editor.comment("reminder", messages.reminder(whom, self.standing, days))

    def _warn(self, message: str) -> None:
        hint = "give them write access, or correct CODEOWNERS"
        self.report.findings.append(Finding("reviewers", WARNING, message, hint=hint))

    def _not_checked(self, reason: str) -> None:
        self.report.not_checked.append(NotChecked("reviewers", reason))
