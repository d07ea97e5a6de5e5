# SPDX-License-Identifier: Apache-2.0
"""Turns waiting internal commits into public ones, or into reasons why none may be pushed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from wheelgate.git.objects import Commit, CommitDraft, Edits, Signature, short
from wheelgate.report.findings import ERROR, WARNING, Finding
from wheelgate_ci.sync.content import blocks, leaks, scrub, trailers
from wheelgate_ci.sync.content.leaks import Leak
from wheelgate_ci.sync.content.trailers import Imported
from wheelgate_ci.sync.export.deferral import DeferredChanges, release_points
from wheelgate_ci.sync.history.contribution import vet_commits
from wheelgate_ci.sync.history.pair import EXPORTER, Pair
from wheelgate_ci.sync.history.refusals import Rejection
from wheelgate_ci.sync.history.view import Difference
from wheelgate_ci.sync.history.waiting import WaitingCommit

_NO_MESSAGE = b"Internal change"
_WAY_OUT = (
    "nothing was pushed. Mend the files in a new internal commit (or change the settings), then "
    "export all that waits as one commit: wheelgate sync export --squash MESSAGE"
)


@dataclass
class Plan:
    pair: Pair
    #: The public commit that the drafts follow.
    parent: str | None
    #: Each with the internal commit that it shows.
    drafts: list[tuple[Commit, CommitDraft]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def add_steps(self, steps: Sequence[WaitingCommit], differences: Sequence[Difference]) -> None:
        """One commit for each step that changes something public or merges a head."""
        deferred = DeferredChanges(self.pair.public)
        imports: dict[int, list[Imported]] = {}
        for index, release in enumerate(release_points(steps)):
            step, difference = steps[index], differences[index]
            self._refuse(step.commit, difference.leaks)
            imports.setdefault(release, []).extend(step.imports)
            if release > index:
                deferred.hold(difference.changes, until=release)
                continue
            releases = deferred.releases_at(index)
            edits = deferred.edits(index, difference.changes)
            merges = self._live_heads(imports[index])
            # After a release even an empty commit counts: the last export must show its origin.
            if edits or merges or releases:
                author = scrub.author(self.pair.config, step.described_by.author)
                self._add(step.commit, author, step.described_by.message, edits, merges)

    def add_whole(
        self,
        commit: Commit,
        message: bytes,
        difference: Difference,
        imports: Sequence[Imported] = (),
    ) -> None:
        """One commit that is nobody's in particular."""
        self._refuse(commit, difference.leaks)
        author = Signature(EXPORTER, commit.committer.date)
        self._add(commit, author, message, difference.edits, self._live_heads(imports))

    def _add(
        self, commit: Commit, author: Signature, message: bytes, edits: Edits, merges: list[str]
    ) -> None:
        config = self.pair.config
        try:
            message = scrub.message(config, message)
        except blocks.UnbalancedBlock as fault:
            self._refuse(commit, [Leak("internal-block", f"the message {fault}")])
        else:
            self._refuse(commit, leaks.in_text(config, "the message", message))
        if author.identity != EXPORTER:
            place = f"the author {author.identity.decode(errors='replace')}"
            hint = f"map the address under `authors`; or else: {_WAY_OUT}"
            self._refuse(commit, leaks.in_text(config, place, author.identity), hint)
        message = trailers.with_origin(message or _NO_MESSAGE, commit.id)
        committer = Signature(EXPORTER, commit.committer.date)
        self.drafts.append((commit, CommitDraft(author, committer, message, edits, merges)))

    def _refuse(self, commit: Commit, found: Iterable[Leak], hint: str = _WAY_OUT) -> None:
        for leak in found:
            message = f"internal commit {short(commit.id)}: {leak.message}"
            self.findings.append(Finding(leak.rule, ERROR, message, path=leak.path, hint=hint))

    def _live_heads(self, imports: Sequence[Imported]) -> list[str]:
        """The last head of each ref, where that can be a parent."""
        heads = []
        for ref, head in dict(imports).items():
            if not self.parent or self.pair.public.contains(self.parent, head):
                continue
            if objection := self._objection(ref, head):
                message = f"{short(head)} is exported without being merged: {objection}"
                hint = f"import {ref} again once it has a head to merge"
                self.findings.append(Finding("unmerged-head", WARNING, message, hint=hint))
            else:
                heads.append(head)
        return list(dict.fromkeys(heads))

    def _objection(self, ref: str, head: str) -> str | None:
        pair = self.pair
        # The cache is not asked: it keeps heads that have since been force-pushed away.
        now = pair.public_head(ref)
        if not now or not pair.public.contains(now, head):
            return f"{ref} no longer leads to it"
        try:
            # The settings may have changed since the import, or a person may have made it.
            vet_commits(pair, pair.public.log(f"{pair.public_tip}..{head}"))
        except Rejection as rejection:
            return rejection.message
        return None
