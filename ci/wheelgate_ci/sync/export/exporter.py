# SPDX-License-Identifier: Apache-2.0
"""Pushes all the commits of an export at once, or none."""

from __future__ import annotations

from wheelgate.git.objects import short
from wheelgate.report.findings import Report
from wheelgate_ci.sync.export.planner import count, make_plan
from wheelgate_ci.sync.history.pair import Pair


def export(pair: Pair, *, init: bool, squash: bytes | None) -> Report:
    plan = make_plan(pair, init=init, squash=squash)
    report, ref = plan.report, pair.config.public.ref
    report.fields["exported"] = []
    if not report.ok:
        return report
    if not plan.drafts:
        report.notes.append("nothing to export")
        return report
    made = pair.public.add_commits(plan.parent, [draft for _, draft in plan.drafts])
    pair.public.push(made[-1], ref)
    pair.remember_export(made[-1])
    report.fields["exported"] = [
        {"internal": origin.id, "public": commit, "merges": list(draft.merges)}
        for (origin, draft), commit in zip(plan.drafts, made)
    ]
    report.notes.append(f"exported {count(len(made))}; {ref} is at {short(made[-1])}")
    return report
