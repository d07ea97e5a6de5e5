# SPDX-License-Identifier: Apache-2.0
"""Turns waiting internal commits into public ones, or into reasons why none may be pushed."""

from __future__ import annotations

from collections.abc import Sequence

from wheelgate.git.objects import Commit, CommitDraft, Edits, Signature, short
from wheelgate.report.findings import ERROR, Finding, Report
from wheelgate_ci.sync.config import ALLOWABLE_RULES
from wheelgate_ci.sync.content import blocks, leaks, scrub, trailers
from wheelgate_ci.sync.content.leaks import Leak
from wheelgate_ci.sync.content.trailers import Imported
from wheelgate_ci.sync.export import heads
from wheelgate_ci.sync.export.deferral import DeferredChanges, release_points
from wheelgate_ci.sync.export.fingerprint import Fingerprinter
from wheelgate_ci.sync.history.pair import EXPORTER, Pair
from wheelgate_ci.sync.history.view import Difference
from wheelgate_ci.sync.history.waiting import WaitingCommit

SQUASH = "export all that waits as one commit: wheelgate sync export --squash MESSAGE"

_NO_MESSAGE = b"Internal change"
_WAY_OUT = f"Mend the files in a new internal commit (or change the settings), then {SQUASH}"
_WAYS_OUT = {
    "marked-later": f"To leave it out, {SQUASH}",
    "only-blocks": f"Exclude the file, then {SQUASH}",
    "settings-file": f"Exclude the file, then {SQUASH}",
    "marker-spelling": f"Write the markers as BEGIN-INTERNAL and END-INTERNAL, then {SQUASH}",
}


class ExportPlan:
    """The public commits that an export would push. It may push them if `report` has no error."""

    def __init__(self, pair: Pair, parent: str | None) -> None:
        self.pair = pair
        #: The public commit that the drafts follow.
        self.parent = parent
        #: Each with the internal commit that it shows.
        self.drafts: list[tuple[Commit, CommitDraft]] = []
        self.report = Report()
        self.fingerprinter = Fingerprinter(pair.config)
        self._judged_authors = {EXPORTER}

    def add_each(self, waiting: Sequence[WaitingCommit], differences: Sequence[Difference]) -> None:
        """Add a commit for each waiting one that changes something public or merges a head."""
        deferred = DeferredChanges(self.pair.public)
        imports: dict[int, list[Imported]] = {}
        for index, release in enumerate(release_points(waiting)):
            each, difference = waiting[index], differences[index]
            self.refuse(each.commit, difference.leaks)
            imports.setdefault(release, []).extend(each.imports)
            if release > index:
                deferred.hold(difference.changes, until=release)
                continue
            releases = deferred.releases_at(index)
            edits = deferred.edits(index, difference.changes)
            merges = heads.to_merge(self.pair, self.parent, imports[index], edits, self.report)
            # After a release even an empty commit counts: the last export must show its origin.
            if edits or merges or releases:
                author = scrub.author(self.pair.config, each.described_by.author)
                self._add(each.commit, author, each.described_by.message, edits, merges)

    def add_squashed(
        self, message: bytes, difference: Difference, waiting: Sequence[WaitingCommit]
    ) -> None:
        """Add one commit that shows the internal tip, with wheelgate as its author."""
        tip = self.pair.internal.commit(self.pair.internal_tip)
        self.refuse(tip, difference.leaks)
        imports = [origin for each in waiting for origin in each.imports]
        merges = heads.to_merge(self.pair, self.parent, imports, difference.edits, self.report)
        self._add(tip, Signature(EXPORTER, tip.committer.date), message, difference.edits, merges)

    def refuse(self, commit: Commit, found: Sequence[Leak], way_out: str = "") -> None:
        """Report each leak as an error, and what could not be searched as not checked."""
        self.report.not_checked += leaks.not_checked(found)
        for leak in found:
            if leak.is_unread:
                continue
            hint = f"nothing was pushed. {way_out or _WAYS_OUT.get(leak.rule, _WAY_OUT)}"
            if leak.path and leak.rule in ALLOWABLE_RULES:
                hint += f". If it is harmless, `allow` the rule {leak.rule} for that path"
            message = f"internal commit {short(commit.id)}: {leak.message}"
            self.report.findings.append(
                Finding(leak.rule, ERROR, message, path=leak.path, hint=hint)
            )

    def _add(
        self, commit: Commit, author: Signature, message: bytes, edits: Edits, merges: list[str]
    ) -> None:
        config = self.pair.config
        try:
            message = scrub.message(config, message)
        except blocks.UnbalancedBlock as fault:
            found = [Leak("internal-block", f"the message {fault}")]
        else:
            found = leaks.in_text(config, "the message", message)
        self.refuse(commit, found, f"With another message, {SQUASH}")
        if author.identity not in self._judged_authors:
            self._judged_authors.add(author.identity)
            place = f"the author {author.identity.decode(errors='replace')}"
            way_out = f"Map the address under `authors`, or {SQUASH}"
            self.refuse(commit, leaks.in_identity(config, place, author.identity), way_out)
        ours = trailers.for_export(commit.id, self.fingerprinter.fingerprint(commit))
        committer = Signature(EXPORTER, commit.committer.date)
        message = trailers.append(message or _NO_MESSAGE, ours)
        self.drafts.append((commit, CommitDraft(author, committer, message, edits, merges)))
