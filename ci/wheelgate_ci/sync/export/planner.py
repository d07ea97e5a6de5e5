# SPDX-License-Identifier: Apache-2.0
"""Decides how the waiting commits are exported: one by one, as one, or not at all."""

from __future__ import annotations

import shlex

from wheelgate.errors import Refusal
from wheelgate.git.objects import EMPTY_TREE, Commit, short
from wheelgate.report.findings import ERROR, WARNING, Finding
from wheelgate_ci.sync.content import trailers
from wheelgate_ci.sync.export import marked_later, unmatched
from wheelgate_ci.sync.export.fingerprint import SettingsChange
from wheelgate_ci.sync.export.plan import SQUASH, ExportPlan
from wheelgate_ci.sync.history import waiting as waiting_commits
from wheelgate_ci.sync.history.pair import Export, Pair
from wheelgate_ci.sync.history.view import Difference
from wheelgate_ci.sync.history.waiting import WaitingCommit

_SETTINGS_CHANGED = b"Apply the current sync settings"
_NAMED = 10


def make_plan(pair: Pair, *, init: bool = False, squash: bytes | None = None) -> ExportPlan:
    """Work out and judge every public commit. `squash` is the message if there is to be one."""
    last = _starting_point(pair, init, squashing=squash is not None)
    waiting = waiting_commits.commits(pair, last.origin if last else None)
    plan = ExportPlan(pair, last.public.id if last else pair.public_tip)
    if direct := unimported(pair, waiting):
        plan.report.findings.append(_direct_commits(pair, direct))
    differences = pair.view.between([each.trees for each in waiting])
    change = _settings_change(plan, last) if last else SettingsChange()
    if squash is not None:
        whole = _up_to(plan, pair.tip_folder)
        # Even with nothing to show, a commit is needed to get past a leak that was undone.
        is_needed = any(d.changes or each.imports for each, d in zip(waiting, differences))
        if whole.changes or is_needed or change.needs_whole_tree:
            plan.add_squashed(squash, whole, waiting)
    elif last and change.needs_whole_tree:
        _plan_new_settings(plan, last, change, waiting, differences)
    else:
        _plan_each(plan, last, waiting, differences)
    plan.report.findings += unmatched.findings(pair, differences)
    if pair.public_tip and not last:
        plan.report.findings += _dropped_files(plan)
    if change.adds_rules:
        plan.report.findings += _already_public(plan)
    plan.report.not_checked = list(dict.fromkeys(plan.report.not_checked))
    return plan


def unimported(pair: Pair, waiting: list[WaitingCommit]) -> list[Commit]:
    """The direct public commits that no waiting import of the public branch covers."""
    direct = pair.direct_commits()
    branch = pair.config.public.ref
    heads = [origin.head for each in waiting for origin in each.imports if origin.ref == branch]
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


def _settings_change(plan: ExportPlan, last: Export) -> SettingsChange:
    pair = plan.pair
    if fingerprint := trailers.fingerprint(last.public.message):
        return plan.fingerprinter.change_since(fingerprint, pair.internal.commit(last.origin))
    differs = not pair.matches_settings(last)
    return SettingsChange(alters_files=differs, removes_rules=differs)


def _plan_each(
    plan: ExportPlan,
    last: Export | None,
    waiting: list[WaitingCommit],
    differences: list[Difference],
) -> None:
    for index, leak in marked_later.find(plan.pair, plan.parent, waiting, differences):
        plan.refuse(waiting[index].commit, [leak])
    shown = list(differences)
    if plan.parent and not last:
        # The first export also takes away what only the public tree has.
        for index, each in enumerate(waiting):
            if shown[index].changes:
                whole = _up_to(plan, each.trees[1])
                shown[index] = whole if whole.changes else shown[index]
                break
    plan.add_each(waiting, shown)


def _plan_new_settings(
    plan: ExportPlan,
    last: Export,
    change: SettingsChange,
    waiting: list[WaitingCommit],
    differences: list[Difference],
) -> None:
    """Publish the newest tree alone: older ones may hold what only the old settings hid."""
    pair = plan.pair
    if pair.folder(last.origin) == EMPTY_TREE:
        raise Refusal(
            f"the last export shows {short(last.origin)}, which has no {pair.config.path}",
            hint="if the project has moved, export once with --squash MESSAGE",
        )
    if len(waiting) > 1:
        message = (
            f"the settings have changed since the last export, and {count(len(waiting))} wait, "
            "which may hold what only the old settings hid"
        )
        hint = f"nothing was pushed. Export them with the old settings first, or {SQUASH}"
        plan.report.findings.append(Finding("settings-changed", ERROR, message, hint=hint))
        plan.add_each(waiting, differences)
        return
    whole = _up_to(plan, pair.tip_folder)
    if waiting and whole.changes and _keeps_message(pair, last, change, differences[0]):
        plan.add_each(waiting, [whole])
    else:
        # Even an empty commit is made, or nothing would record that these settings were in force.
        plan.add_squashed(_SETTINGS_CHANGED, whole, waiting)


def _keeps_message(pair: Pair, last: Export, change: SettingsChange, own: Difference) -> bool:
    """Whether the one waiting commit is a public change, and not about what a lost rule hid."""
    if not own.changes or not change.removes_rules:
        return bool(own.changes)
    public = pair.public.entries(last.public.tree)
    return all(each.old == public.get(each.path) for each in own.changes)


def _up_to(plan: ExportPlan, internal_tree: str) -> Difference:
    """What takes the plan's parent straight to the public view of an internal tree."""
    pair = plan.pair
    public_tree = pair.public.commit(plan.parent).tree if plan.parent else EMPTY_TREE
    return pair.view.against(public_tree, internal_tree)


def _direct_commits(pair: Pair, commits: list[Commit]) -> Finding:
    listed = [f"{short(commit.id)} {commit.subject}" for commit in commits[-_NAMED:]]
    branch = pair.config.public.ref
    heading = f"{branch} has {count(len(commits))} made directly in public, and not imported:"
    hint = f"import first: wheelgate sync import --ref {shlex.quote(branch)} --config FILE"
    return Finding("direct-commit", ERROR, "\n".join([heading, *listed]), hint=hint)


def _dropped_files(plan: ExportPlan) -> list[Finding]:
    message = "is only in the public repository, so from now on it is only in the history"
    return [
        Finding("public-only", WARNING, f"{change.path} {message}", path=change.path)
        for change in _up_to(plan, plan.pair.tip_folder).changes
        if not change.new
    ]


def _already_public(plan: ExportPlan) -> list[Finding]:
    """What a new rule finds in the files that this export does not change."""
    (whole,) = plan.pair.view.between([(EMPTY_TREE, plan.pair.tip_folder)])
    changed = {path for _, draft in plan.drafts for path in draft.edits}
    hint = "it is public already; take it out in an internal commit, and revoke any secret"
    return [
        Finding("already-public", WARNING, leak.message, path=leak.path, hint=hint)
        for leak in whole.leaks
        if not leak.is_unread and leak.path not in changed
    ]
