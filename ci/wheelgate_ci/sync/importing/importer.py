# SPDX-License-Identifier: Apache-2.0
"""Import: one internal commit for a pull request, or for commits made directly in public."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from wheelgate.errors import Refusal
from wheelgate.git import merge
from wheelgate.git.objects import Commit, CommitDraft, Signature, short
from wheelgate.report.findings import NotChecked, Report
from wheelgate_ci.sync.content import trailers
from wheelgate_ci.sync.history import contribution, waiting
from wheelgate_ci.sync.history.contribution import Contribution
from wheelgate_ci.sync.history.pair import EXPORTER, Pair
from wheelgate_ci.sync.history.refusals import Rejection
from wheelgate_ci.sync.importing import applying, base
from wheelgate_ci.sync.importing.check import run_check


@dataclass(frozen=True)
class ImportRequest:
    ref: str
    head: str
    #: The internal ref to push to instead of `internal.branch`.
    review_ref: str | None = None
    #: The message, where the forge has one.
    description: bytes | None = None
    #: Raises if the head may no longer be imported; a check can take long.
    confirm: Callable[[], None] = lambda: None


def fetch_head(pair: Pair, ref: str) -> str:
    head = pair.public_head(ref)
    if not head:
        raise Refusal(f"the public repository has no {ref}", hint="check the name")
    return head


def import_change(pair: Pair, request: ImportRequest) -> Report:
    trunk = _trunk(pair, request.ref)
    commits = pair.public.log("--topo-order", "--reverse", f"{trunk}..{request.head}")
    named = f"{request.ref} at {short(request.head)}"
    if not commits:
        return _nothing(f"{named} is already in {pair.config.public.ref}")
    onto = _onto(pair, request.review_ref)
    earlier = waiting.imports_of(pair, onto, request.ref)
    if earlier and earlier[-1][1] == request.head:
        return _nothing(f"{named} is already imported, as {short(earlier[-1][0].id)}")
    commit, unread = _make_commit(pair, request, trunk, onto, commits, earlier)
    report = Report(not_checked=unread)
    if pair.config.check:
        run_check(pair, commit)
    else:
        report.not_checked.append(NotChecked("check", "the sync settings have no `check`"))
    request.confirm()
    target = request.review_ref or pair.config.internal.ref
    pair.internal.push(commit, target)
    report.notes.append(f"imported {named} as {short(commit)} on {target}")
    report.fields["imported"] = {"public": request.head, "internal": commit, "ref": target}
    return report


def _make_commit(
    pair: Pair,
    request: ImportRequest,
    trunk: str,
    onto: str,
    commits: list[Commit],
    earlier: list[tuple[Commit, str]],
) -> tuple[str, list[NotChecked]]:
    """Write the internal commit. Returns its id, and what in it could not be searched."""
    change = Contribution(commits)
    message = change.message(request.description)
    draft = CommitDraft(
        change.author,
        _committer(pair),
        trailers.append(message, trailers.for_import(request.ref, request.head)),
        edits={},
    )
    base_tree, head_tree = base.base_tree(pair, trunk, request.head, earlier), commits[-1].tree
    is_direct = request.ref == pair.config.public.ref
    try:
        # Direct commits are in the public history already, and cannot be amended.
        unread = [] if is_direct else contribution.vet_commits(pair, commits)
        changes = pair.public.diff(base_tree, head_tree)
        unread += contribution.vet_result(pair, changes, draft.author, message)
        return applying.apply(pair, onto, base_tree, head_tree, draft), list(dict.fromkeys(unread))
    except Rejection as rejection:
        by_hand = (
            "make the change by hand in the internal repository, and end its message with\n"
            + trailers.for_import(request.ref, request.head)
        )
        if is_direct:
            rejection.hint = f"mend it with another public commit; or {by_hand}"
        elif rejection.rule == "conflict":
            rejection.hint += f"; or {by_hand}"
        raise


def _trunk(pair: Pair, ref: str) -> str:
    """The public commit whose history is not part of the contribution."""
    if ref != pair.config.public.ref and pair.public_tip:
        return pair.public_tip
    if not pair.last_export:
        raise Refusal(
            f"{pair.config.public.ref} of the public repository holds no export yet",
            hint="run `wheelgate sync export` first, with --init if the branch has commits",
            rule="needs-init",
        )
    return pair.last_export.public.id


def _onto(pair: Pair, review_ref: str | None) -> str:
    """The internal tip, joined to what waits on the review branch so that no push is forced."""
    internal, tip = pair.internal, pair.internal_tip
    review = internal.fetch(review_ref) if review_ref else None
    if not review or internal.contains(tip, review):
        return tip
    hint = "delete that branch, or name another"
    if not any(trailers.imported(each.message) for each in internal.log(f"{tip}..{review}")):
        raise Refusal(f"{review_ref} holds other work, and no import", hint=hint)
    if internal.contains(review, tip):
        return review
    merged = merge.commits(internal, tip, review)
    if merged.conflicts:
        files = ", ".join(merged.conflicts)
        raise Refusal(f"{review_ref} conflicts with the internal tip in {files}", hint=hint)
    committer = _committer(pair)
    edits = {each.path: each.new for each in internal.diff(internal.commit(tip).tree, merged.tree)}
    draft = CommitDraft(committer, committer, b"Merge an earlier import\n", edits, [review])
    return internal.add_commits(tip, [draft])[0]


def _committer(pair: Pair) -> Signature:
    configured = pair.internal.configured_committer()
    return Signature.parse(configured or b"%s %d +0000" % (EXPORTER, time.time()))


def _nothing(reason: str) -> Report:
    return Report(notes=[f"nothing to import: {reason}"], fields={"imported": None})
