# SPDX-License-Identifier: Apache-2.0
"""Decides whether an imported head may become a parent of the commit that exports it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wheelgate.git.objects import Edits, TreeEntry, short
from wheelgate.report.findings import ERROR, WARNING, Finding, Report
from wheelgate_ci.sync.content.trailers import Imported
from wheelgate_ci.sync.history.contribution import vet_commits
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.history.refusals import Rejection


def to_merge(
    pair: Pair, parent: str | None, imports: Sequence[Imported], edits: Edits, report: Report
) -> list[str]:
    """The last imported head of each ref. `report` is told why one is left out."""
    heads = []
    for ref, head in dict(imports).items():
        if not parent or pair.public.contains(parent, head):
            continue
        # The mirror is not asked: it keeps heads that have since been force-pushed away.
        now = pair.public_head(ref)
        if not now or not pair.public.contains(now, head):
            paths = _withdrawn_files(pair, parent, head, now, edits) if now else []
            report.findings += [_withdrawn(ref, path) for path in paths] or [
                _unmerged(ref, head, f"{ref} no longer leads to it")
            ]
            continue
        try:
            # The settings may have changed since the import, or a person may have made it.
            report.not_checked += vet_commits(pair, pair.public.log(f"{pair.public_tip}..{head}"))
        except Rejection as rejection:
            report.findings.append(_unmerged(ref, head, rejection.message))
        else:
            heads.append(head)
    return list(dict.fromkeys(heads))


def _withdrawn_files(pair: Pair, parent: str, head: str, now: str, edits: Edits) -> Iterator[str]:
    """The files in which `edits` publish a line that `head` added and that `now` no longer has."""
    public = pair.public
    fork = public.merge_base(parent, head) or parent
    kept = public.entries(now)
    fork_tree, head_tree = public.trees([fork, head])
    for path, old, new, _ in public.diff(fork_tree, head_tree):
        if new and new != kept.get(path) and not pair.config.allows("withdrawn", path):
            sides: list[TreeEntry | None] = [new, edits.get(path), old, kept.get(path)]
            added, leaving, before, after = (set(x.splitlines()) for x in public.contents(sides))
            if any(line.strip() for line in (added & leaving) - before - after):
                yield path


def _withdrawn(ref: str, path: str) -> Finding:
    message = f"{path} would publish lines that were force-pushed away from {ref} after its import"
    hint = (
        f"nothing was pushed. Import {ref} again; or take the lines out in a new internal commit, "
        "and export with --squash MESSAGE"
    )
    return Finding("withdrawn", ERROR, message, path=path, hint=hint)


def _unmerged(ref: str, head: str, reason: str) -> Finding:
    message = f"{short(head)} is exported without being merged: {reason}"
    hint = f"import {ref} again once it has a head to merge"
    return Finding("unmerged-head", WARNING, message, hint=hint)
