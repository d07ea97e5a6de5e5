# SPDX-License-Identifier: Apache-2.0
"""Export: plan every public commit, and push them all at once or none."""

from __future__ import annotations

import shlex

from wheelgate.errors import Refusal
from wheelgate.git.objects import EMPTY_TREE, Commit, short
from wheelgate.report.findings import ERROR, WARNING, Finding, Report
from wheelgate_ci.sync.export.plan import Plan
from wheelgate_ci.sync.history import waiting
from wheelgate_ci.sync.history.pair import Export, Pair
from wheelgate_ci.sync.history.view import Difference
from wheelgate_ci.sync.history.waiting import WaitingCommit

_SETTINGS_CHANGED = b"Apply the current sync settings"
_NAMED = 10


def export(pair: Pair, *, init: bool, squash: bytes | None) -> Report:
    planned = plan(pair, init=init, squash=squash)
    report = Report(planned.findings, fields={"exported": []})
    if not report.ok:
        return report
    if not planned.drafts:
        report.notes.append("nothing to export")
        return report
    made = pair.public.add_commits(planned.parent, [draft for _, draft in planned.drafts])
    pair.public.push(made[-1], pair.config.public.ref)
    pair.note_exact(made[-1])
    report.fields["exported"] = [
        {"internal": origin.id, "public": commit, "merges": list(draft.merges)}
        for (origin, draft), commit in zip(planned.drafts, made)
    ]
    report.notes.append(
        f"exported {count(len(made))}; {pair.config.public.ref} is at {short(made[-1])}"
    )
    return report


def plan(pair: Pair, *, init: bool = False, squash: bytes | None = None) -> Plan:
    last = _starting_point(pair, init, squashing=squash is not None)
    steps = waiting.steps(pair, last.origin if last else None)
    planned = Plan(pair, last.public.id if last else pair.public_tip)
    if direct := unimported(pair, steps):
        planned.findings.append(_direct_commits(pair, direct))
    if squash is None:
        _plan_each(planned, last, steps)
    else:
        _plan_one(planned, last, steps, squash)
    if pair.public_tip and not last:
        planned.findings += _dropped_files(planned)
    return planned


def unimported(pair: Pair, steps: list[WaitingCommit]) -> list[Commit]:
    """The direct public commits that no waiting import of the public branch covers."""
    direct = pair.direct_commits()
    branch = pair.config.public.ref
    heads = [each.head for step in steps for each in step.imports if each.ref == branch]
    ids = [commit.id for commit in direct]
    return direct[ids.index(heads[-1]) + 1 :] if heads and heads[-1] in ids else direct


def count(commits: int) -> str:
    return f"{commits} commit{'s' * (commits != 1)}"


def _starting_point(pair: Pair, init: bool, squashing: bool) -> Export | None:
    last, branch = pair.last_export, pair.config.public.ref
    if last and pair.internal.contains(pair.internal_tip, last.origin):
        return last
    if last and not (init and squashing):
        raise Refusal(
            f"the last export shows {short(last.origin)}, which is not in "
            f"{pair.config.internal.ref} of the internal repository",
            hint="check the settings. If the internal history was rewritten, start afresh with "
            "--init --squash MESSAGE",
            rule="unknown-origin",
        )
    if pair.public_tip and not init:
        raise Refusal(
            f"{branch} of the public repository has commits, and none is an export of these files",
            hint="--init keeps that history and puts the internal files on top of it",
            rule="needs-init",
        )
    if last and (direct := pair.direct_commits()):
        finding = _direct_commits(pair, direct)
        raise Refusal(finding.message, hint=finding.hint, rule=finding.rule)
    return None


def _plan_each(planned: Plan, last: Export | None, steps: list[WaitingCommit]) -> None:
    pair = planned.pair
    differences = pair.view.between([step.trees for step in steps])
    if last and (drift := pair.drift(last)).changes:
        if pair.folder(last.origin) == EMPTY_TREE:
            raise Refusal(
                f"the last export shows {short(last.origin)}, which has no {pair.config.path}",
                hint="if the project has moved, export once with --squash MESSAGE",
            )
        planned.add_whole(pair.internal.commit(last.origin), _SETTINGS_CHANGED, drift)
    elif planned.parent and not last:
        # The first export also takes away what only the public tree has.
        for index, step in enumerate(steps):
            if differences[index].changes:
                whole = _from_parent(planned, step.trees[1])
                if whole.changes:
                    differences[index] = whole
                break
    planned.add_steps(steps, differences)


def _plan_one(
    planned: Plan, last: Export | None, steps: list[WaitingCommit], message: bytes
) -> None:
    pair = planned.pair
    difference = _from_parent(planned, pair.tip_folder)
    imports = [origin for step in steps for origin in step.imports]
    # Even with nothing to show, a commit is needed to get past a leak that was undone.
    undone = (each.changes for each in pair.view.between([step.trees for step in steps]))
    if difference.changes or imports or any(undone):
        planned.add_whole(pair.internal.commit(pair.internal_tip), message, difference, imports)


def _from_parent(planned: Plan, internal_tree: str) -> Difference:
    pair = planned.pair
    public_tree = pair.public.commit(planned.parent).tree if planned.parent else EMPTY_TREE
    return pair.view.against(public_tree, internal_tree)


def _direct_commits(pair: Pair, commits: list[Commit]) -> Finding:
    listed = [f"{short(commit.id)} {commit.subject}" for commit in commits[-_NAMED:]]
    branch = pair.config.public.ref
    heading = f"{branch} has {count(len(commits))} made directly in public, and not imported:"
    hint = f"import first: wheelgate sync import --ref {shlex.quote(branch)} --config FILE"
    return Finding("direct-commit", ERROR, "\n".join([heading, *listed]), hint=hint)


def _dropped_files(planned: Plan) -> list[Finding]:
    final = _from_parent(planned, planned.pair.tip_folder)
    message = "is only in the public repository, so from now on it is only in the history"
    return [
        Finding("public-only", WARNING, f"{change.path} {message}", path=change.path)
        for change in final.changes
        if not change.new
    ]
