# SPDX-License-Identifier: Apache-2.0
"""What waits in each direction. Nothing is pushed."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from wheelgate.errors import Refusal
from wheelgate.git.objects import short, subject
from wheelgate.report.findings import WARNING, Finding, NotChecked, Report, Table
from wheelgate_ci.forge.model import READY_LABEL
from wheelgate_ci.sync.content import trailers
from wheelgate_ci.sync.export import planner
from wheelgate_ci.sync.history import waiting
from wheelgate_ci.sync.history.pair import Pair

if TYPE_CHECKING:
    from wheelgate_ci.forge.client import Forge

_ROWS = 20
_NAMED_PULLS = 5

#: A waiting commit: the ref that it is on, its id and its subject.
Row = dict[str, str]


def status(pair: Pair, forge: Forge | None) -> Report:
    report = Report()
    outgoing = _outgoing(pair, report)
    incoming = _direct(pair) + (_ready_pulls(pair, forge) if forge else [])
    report.fields.update(to_export=outgoing, to_import=incoming)
    _show(report, "export", outgoing)
    _show(report, "import", incoming)
    if not forge:
        report.not_checked += _unasked(pair)
    return report


def _outgoing(pair: Pair, report: Report) -> list[Row]:
    try:
        plan = planner.make_plan(pair)
    except Refusal as refusal:
        report.findings.append(Finding(refusal.rule, WARNING, refusal.message, hint=refusal.hint))
        return []
    report.findings += [replace(finding, severity=WARNING) for finding in plan.report.findings]
    report.not_checked += plan.report.not_checked
    ref = pair.config.internal.ref
    return [_row(ref, commit.id, subject(draft.message)) for commit, draft in plan.drafts]


def _direct(pair: Pair) -> list[Row]:
    last = pair.last_export
    known = last and pair.internal.has(last.origin)
    commits = waiting.commits(pair, last.origin) if last and known else []
    ref = pair.config.public.ref
    return [_row(ref, commit.id, commit.subject) for commit in planner.unimported(pair, commits)]


def _ready_pulls(pair: Pair, forge: Forge) -> list[Row]:
    imported = _imported(pair)
    return [
        _row(pull.ref, pull.head, pull.title)
        for pull in forge.open_pull_requests()
        if pull.base_ref == pair.config.public.ref
        and (pull.ref, pull.head) not in imported
        and forge.is_ready(pull)
    ]


def _unasked(pair: Pair) -> list[NotChecked]:
    """Git alone sees the heads of pull requests, but not which are open or ready."""
    imported = _imported(pair)
    merged = set(pair.public.git.words("rev-list", pair.public_tip) if pair.public_tip else [])
    heads = pair.public.refs("refs/pull/*/head").items()
    refs = [ref for ref, head in heads if head not in merged and (ref, head) not in imported]
    if not refs:
        return []
    newest = sorted(refs, key=lambda ref: (len(ref), ref), reverse=True)[:_NAMED_PULLS]
    reason = (
        f"{len(refs)} not imported ({', '.join(newest)}{', ...' * (len(refs) > len(newest))}); "
        f"give --api-url and --repository to learn which are `{READY_LABEL}`"
    )
    return [NotChecked("pull-requests", reason)]


def _imported(pair: Pair) -> set[trailers.Imported | None]:
    marked = pair.internal.log(*trailers.GREP, pair.internal_tip)
    return {trailers.imported(commit.message) for commit in marked}


def _row(ref: str, commit: str, title: str) -> Row:
    return {"ref": ref, "commit": commit, "subject": title}


def _show(report: Report, direction: str, entries: list[Row]) -> None:
    report.notes.append(f"waiting for {direction}: {planner.count(len(entries))}")
    rows = [(each["ref"], short(each["commit"]), each["subject"]) for each in entries[:_ROWS]]
    if len(entries) > _ROWS:
        rows.append(("", "", f"and {len(entries) - _ROWS} more; --format json lists them all"))
    if rows:
        report.tables.append(Table((f"to {direction}", "commit", "subject"), rows))
