# SPDX-License-Identifier: Apache-2.0
"""One run of `wheelgate pr triage`. A pull request that cannot be judged does not stop the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from time import sleep

from wheelgate.errors import Refusal, WheelgateError
from wheelgate.report.findings import ERROR, Finding, NotChecked, Report, Table
from wheelgate_ci.forge.api import Unavailable
from wheelgate_ci.forge.client import Forge
from wheelgate_ci.forge.model import READY_LABEL, TRIAGE_STATUS, PullRequest
from wheelgate_ci.review.editor import PullEditor
from wheelgate_ci.review.event import PullSelection
from wheelgate_ci.review.fetching import PullFetcher
from wheelgate_ci.review.policy import ReviewPolicy
from wheelgate_ci.review.reviewers import ReviewerPool
from wheelgate_ci.review.stages import Stage
from wheelgate_ci.review.submission import PullDetails, Submission
from wheelgate_ci.review.triage import Triage

# After a push, the forge's API and its refs take a moment to agree.
_SETTLING_SECONDS = (1, 2, 4)


@dataclass
class PullOutcome:
    number: int
    head: str
    actions: list[str]
    stage: str = "not-checked"


def sweep(forge: Forge, selection: PullSelection, *, dry_run: bool) -> Report:
    named = None if selection.number is None else forge.pull_request(selection.number)
    # Even one pull request needs the list, to see who has the least to review.
    open_pulls = forge.open_pull_requests()
    if named:
        pulls = [named] if named.is_open else []
    else:
        pulls = [pull for pull in open_pulls if selection.head in (None, pull.head)]
    report, outcomes = Report(), []
    if pulls:
        run = _Sweep(forge, open_pulls, PullFetcher(pulls[0].clone_url, forge.git_header), dry_run)
        outcomes = [run.triage(pull, report) for pull in run.fetch(pulls)]
        rows = [
            (f"#{each.number}", each.stage, "; ".join(each.actions) or "nothing")
            for each in outcomes
        ]
        report.tables.append(Table(("pull request", "stage", "to do" if dry_run else "done"), rows))
    elif named:
        report.notes.append(f"#{named.number} is closed")
    else:
        at_head = f" at {selection.head}" if selection.head else ""
        report.notes.append(f"no pull request is open{at_head}")
    report.fields.update(dry_run=dry_run, pull_requests=[asdict(each) for each in outcomes])
    return report


class _HeadMoved(Refusal):
    def __init__(self) -> None:
        super().__init__("it was pushed to just now; the next run judges the new head")


class _Sweep:
    def __init__(
        self, forge: Forge, open_pulls: Sequence[PullRequest], fetcher: PullFetcher, dry_run: bool
    ) -> None:
        self._forge, self._open_pulls, self._fetcher = forge, open_pulls, fetcher
        self._editor = partial(PullEditor, forge, dry_run=dry_run, new_labels=set())
        self._pool = ReviewerPool(forge, open_pulls)
        self._policy = cache(partial(ReviewPolicy.read, self._fetcher.mirror, forge=forge.KIND))
        self._is_cut_off = False

    def fetch(self, pulls: Sequence[PullRequest]) -> list[PullRequest]:
        """`pulls`, with their commits in the mirror. Any that moved meanwhile is read again."""
        current = {pull.number: pull for pull in pulls}
        self._fetcher.fetch(pulls)
        for seconds in _SETTLING_SECONDS:
            if moved := list(filter(self._fetcher.has_other_head, current.values())):
                sleep(seconds)
                again = [self._forge.pull_request(pull.number) for pull in moved]
                self._fetcher.fetch(again)
                current.update((pull.number, pull) for pull in again)
        return list(current.values())

    def triage(self, pull: PullRequest, report: Report) -> PullOutcome:
        editor, name = self._editor(pull), f"#{pull.number}"
        outcome = PullOutcome(pull.number, pull.head, editor.actions)
        if self._is_cut_off:
            report.not_checked.append(NotChecked(name, "the forge is not available"))
            return outcome
        try:
            triage = self._apply(editor)
        except _HeadMoved as moved:
            report.not_checked.append(NotChecked(name, moved.message))
        except WheelgateError as error:
            self._is_cut_off = isinstance(error, Unavailable)
            report.findings.append(Finding(error.rule, ERROR, error.message, name, hint=error.hint))
        else:
            outcome.stage = triage.standing.stage.name.lower().replace("_", "-")
            _gather(report, triage, name)
        return outcome

    def _apply(self, editor: PullEditor) -> Triage:
        pull = editor.pull
        try:
            triage = self._judge(editor)
        except WheelgateError as error:
            # Whatever stands in the way, the ready label must not pass on to another head.
            if pull.has_label(READY_LABEL) and not isinstance(error, Unavailable):
                is_stale = isinstance(error, _HeadMoved) or not self._forge.is_ready(pull)
                editor.remove_labels([READY_LABEL] if is_stale else [])
            raise
        triage.apply(self._status_name(pull))
        return triage

    def _judge(self, editor: PullEditor) -> Triage:
        pull = editor.pull
        base, head = self._fetcher.base(pull), pull.head
        if self._fetcher.has_other_head(pull):
            raise _HeadMoved
        details = PullDetails(pull.author, pull.title, pull.body)
        submission = Submission.read(self._fetcher.mirror, base, head, details, self._policy(base))
        triage = Triage(editor, self._pool, submission)
        turns_ready = triage.standing.stage is Stage.READY and not pull.has_label(READY_LABEL)
        # After a wait for the rate limit, what we know of the head may be an hour old.
        if turns_ready and self._forge.pull_request(pull.number).head != head:
            raise _HeadMoved
        return triage

    def _status_name(self, pull: PullRequest) -> str:
        """A status belongs to a commit, so pull requests with one head each need their own name."""
        is_second = any(
            each.head == pull.head and each.number < pull.number for each in self._open_pulls
        )
        return f"{TRIAGE_STATUS} (#{pull.number})" if is_second else TRIAGE_STATUS


def _gather(report: Report, triage: Triage, name: str) -> None:
    report.findings += [replace(each, artifact=name) for each in triage.report.findings]
    report.not_checked += [replace(each, artifact=name) for each in triage.report.not_checked]
    # The rules skip things because of the base's settings, so each is told once for all.
    skipped = triage.verdict.not_checked
    report.not_checked += [each for each in skipped if each not in report.not_checked]
