# SPDX-License-Identifier: Apache-2.0
"""The public commits that an import takes in, and whether they may enter both histories."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wheelgate.git.objects import EMPTY_TREE, Commit, FileChange, Signature, short
from wheelgate.report.findings import NotChecked
from wheelgate_ci.sync.content import leaks, scrub, trailers
from wheelgate_ci.sync.content.leaks import Leak
from wheelgate_ci.sync.history.pair import EXPORTER, Pair
from wheelgate_ci.sync.history.refusals import Rejection

# A checkout of such a path writes into the repository or outside the folder, on some system.
_UNSAFE_PATH = re.compile(r"(?i)(^|[/\\])(\.?\.?|(\.git|git~1)[. ]*)([/\\]|$)")
_SHOWN = 10


@dataclass(frozen=True)
class Contribution:
    #: What is new in it, oldest first.
    commits: Sequence[Commit]

    @property
    def author(self) -> Signature:
        """The author of the first commit. A maintainer may have added others."""
        return self._own[0].author

    def message(self, description: bytes | None) -> bytes:
        """`description`, or else the commits' messages, with credit to the other authors."""
        texts = [description] if description else [commit.message for commit in self._own]
        text = b"\n\n".join(filter(None, map(trailers.without_origin, texts)))
        others = dict.fromkeys(commit.author.identity for commit in self._own)
        credits = [b"Co-authored-by: " + each for each in others if each != self.author.identity]
        missing = b"\n".join(credit for credit in credits if credit not in text)
        return ((text or b"Public change") + b"\n\n" + missing).strip()

    @property
    def _own(self) -> Sequence[Commit]:
        made = [commit for commit in self.commits if commit.committer.identity != EXPORTER]
        return [commit for commit in made if not commit.is_merge] or self.commits[-1:]


def vet_result(
    pair: Pair, changes: Sequence[FileChange], author: Signature, message: bytes
) -> list[NotChecked]:
    """Raise Rejection for an import that export would refuse. Returns what could not be read."""
    _vet_paths(pair, changes)
    found = list(_in_files(pair, changes))
    found += leaks.in_text(pair.config, "the message", scrub.words(pair.config, message))
    found += leaks.in_identity(
        pair.config, "the author", scrub.author(pair.config, author).identity
    )
    return _reject_leaks(found)


def vet_commits(pair: Pair, commits: Sequence[Commit]) -> list[NotChecked]:
    """Do the same for each commit, unscrubbed, since an export makes them all public history."""
    found: list[Leak] = []
    for commit, changes in zip(commits, _own_changes(pair, commits)):
        _vet_paths(pair, changes, f" (commit {short(commit.id)})")
        own = list(_in_files(pair, changes))
        own += leaks.in_text(pair.config, "the message", commit.message)
        own += leaks.in_identity(pair.config, "the author", commit.author.identity)
        own += leaks.in_identity(pair.config, "the committer", commit.committer.identity)
        name = f"commit {short(commit.id)}"
        found += [x if x.is_unread else x._replace(message=f"{name}: {x.message}") for x in own]
    return _reject_leaks(found)


def _own_changes(pair: Pair, commits: Sequence[Commit]) -> Iterator[list[FileChange]]:
    """For each commit, the files in which it differs from all of its parents."""
    parents = sorted({parent for commit in commits for parent in commit.parents})
    tree_of = dict(zip(parents, pair.public.trees(parents)))
    bases = [[tree_of[each] for each in commit.parents] or [EMPTY_TREE] for commit in commits]
    pairs = [(base, commit.tree) for commit, each in zip(commits, bases) for base in each]
    diffs = iter(pair.public.diffs(pairs))
    for each in bases:
        first, *others = (next(diffs) for _ in each)
        changed = [{change.path for change in diff} for diff in others]
        yield [change for change in first if all(change.path in paths for paths in changed)]


def _vet_paths(pair: Pair, changes: Sequence[FileChange], where: str = "") -> None:
    refused = [
        path
        for path, _, new, _ in changes
        if new and (pair.config.exclude.covers(path, new.mode) or _UNSAFE_PATH.search(path))
    ]
    if refused:
        raise Rejection(
            "excluded-path",
            "the change touches paths that are excluded from the public repository",
            paths=refused,
            detail=", ".join(refused) + where,
            hint="have them taken out of every commit",
        )


def _in_files(pair: Pair, changes: Sequence[FileChange]) -> Iterator[Leak]:
    files = [(change.path, change.new) for change in changes if change.new]
    for (path, entry), data in zip(files, pair.public.contents([entry for _, entry in files])):
        yield from leaks.in_file(pair.config, path, entry.mode, data)


def _reject_leaks(found: Sequence[Leak]) -> list[NotChecked]:
    if certain := [leak for leak in found if not leak.is_unread]:
        rule = certain[0].rule
        raise Rejection(
            # An export would rewrite such text, and so not give the contribution back.
            "round-trip" if rule == "replaced-text" else rule,
            "a file, message or identity in the change could not be exported",
            paths=[leak.path for leak in certain if leak.path],
            detail="".join(f"\n{leak.message}" for leak in certain[:_SHOWN]),
            hint="have it taken out of every commit, by amending them",
        )
    return leaks.not_checked(found)
