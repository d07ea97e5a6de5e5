# SPDX-License-Identifier: Apache-2.0
"""The base of an import's merge: what the internal repository already has of a contribution."""

from __future__ import annotations

from collections.abc import Sequence

from wheelgate.errors import Refusal
from wheelgate.git import merge
from wheelgate.git.objects import Commit, short
from wheelgate_ci.sync.history.pair import Pair


def base_tree(pair: Pair, trunk: str, head: str, earlier: Sequence[tuple[Commit, str]]) -> str:
    """A public tree. `earlier` are the imports of the same ref, and `trunk` is what it forks from.

    Under the ordinary merge base an updated pull request would conflict with its own last import.
    """
    public = pair.public
    fork = public.merge_base(trunk, head)
    if not fork:
        raise Refusal(f"{short(head)} shares no history with {pair.config.public.ref}")
    if not earlier:
        return public.commit(fork).tree
    previous = earlier[-1][1]
    if not public.fetch_commit(previous):
        return _replayed(pair, fork, [commit for commit, _ in earlier])
    # After a rebase the previous head is moved along too, or what it was moved past would count
    # as the contributor's work, and come back where it has been reverted since.
    old_fork = public.merge_base(previous, fork if public.contains(trunk, previous) else trunk)
    moved = merge.trees(public, *public.trees([old_fork or fork, previous, fork]))
    return public.commit(previous).tree if moved.conflicts else moved.tree


def _replayed(pair: Pair, fork: str, imports: Sequence[Commit]) -> str:
    """Stands in for a head that the forge has discarded, from what its imports did."""
    tree = pair.public.commit(fork).tree
    for commit in imports:
        before, after = (pair.view.tree(pair.folder(c)) for c in (commit.parents[0], commit.id))
        replayed = merge.trees(pair.public, before, tree, after)
        tree = tree if replayed.conflicts else replayed.tree
    return tree
