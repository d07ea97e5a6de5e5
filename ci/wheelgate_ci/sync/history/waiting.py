# SPDX-License-Identifier: Apache-2.0
"""The internal commits that wait for export, and the imports among them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile

from wheelgate.git.objects import EMPTY_TREE, Commit
from wheelgate_ci.sync.content import trailers
from wheelgate_ci.sync.content.trailers import Imported
from wheelgate_ci.sync.history.pair import Pair

_COMMITS_AT_ONCE = 5000


@dataclass
class WaitingCommit:
    """One commit along the internal branch's first parents."""

    commit: Commit
    #: The project's tree before it and after it.
    trees: tuple[str, str]
    #: The commit whose author and message the export has.
    described_by: Commit
    #: The public heads that it brings in, oldest first.
    imports: list[Imported] = field(default_factory=list)


def commits(pair: Pair, since: str | None) -> list[WaitingCommit]:
    """The commits after `since` that touch the project or record an import, oldest first."""
    found = []
    before = pair.folder(since) if since else EMPTY_TREE
    for commit, tree in _commits_and_trees(pair, since):
        waiting = WaitingCommit(commit, (before, tree), commit)
        # Before the first export there was nothing public to import.
        if since:
            _find_imports(pair, waiting)
        if tree != before or waiting.imports:
            found.append(waiting)
        before = tree
    return found


def imports_of(pair: Pair, tip: str, ref: str) -> list[tuple[Commit, str]]:
    """The imports of a public ref in the history of `tip`, with their heads, oldest first."""
    export = pair.last_export if ref == pair.config.public.ref else None
    # An export settles every earlier import of the public branch.
    span = f"{export.origin}..{tip}" if export else tip
    commits = pair.internal.log("--topo-order", "--reverse", "-F", f"--grep={ref}", span)
    origins = [(commit, trailers.imported(commit.message)) for commit in commits]
    return [(commit, origin.head) for commit, origin in origins if origin and origin.ref == ref]


def _commits_and_trees(pair: Pair, since: str | None) -> Iterator[tuple[Commit, str]]:
    store = pair.internal
    span = f"{since}..{pair.internal_tip}" if since else pair.internal_tip
    lines = store.git.read("rev-list", "--first-parent", "--reverse", "--parents", span).decode()
    chain = [line.split() for line in lines.splitlines()]
    ids = [commit for commit, *_ in chain]
    if since and chain and since not in chain[0]:
        # `git pull` made `since` a second parent. What precedes that merge would undo it.
        ids = list(dropwhile(lambda commit: not store.contains(commit, since), ids))
    for start in range(0, len(ids), _COMMITS_AT_ONCE):
        batch = ids[start : start + _COMMITS_AT_ONCE]
        yield from zip(store.commits(batch), store.trees(batch, pair.config.path))


def _find_imports(pair: Pair, waiting: WaitingCommit) -> None:
    commit = waiting.commit
    if origin := trailers.imported(commit.message):
        waiting.imports.append(origin)
    elif commit.is_merge and _may_merge_import(pair, waiting):
        export = pair.last_export
        known = [commit.parents[0], *([export.origin] if export else [])]
        side = pair.internal.log("--topo-order", "--reverse", commit.id, "--not", *known)
        for each in side:
            if origin := trailers.imported(each.message):
                waiting.imports.append(origin)
                waiting.described_by = each
        if len({origin.ref for origin in waiting.imports}) > 1:
            waiting.described_by = commit


def _may_merge_import(pair: Pair, waiting: WaitingCommit) -> bool:
    """Whether a merge could bring in an import. This spares a search of all other merges."""
    export = pair.last_export
    diverged = export is not None and export.public.id != pair.public_tip
    return diverged or waiting.trees[0] != waiting.trees[1]
