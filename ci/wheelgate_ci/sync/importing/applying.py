# SPDX-License-Identifier: Apache-2.0
"""Makes the internal commit of an import.

The contribution is merged with the public view of the internal tip. The result is then carried over
to the internal files ("lifted"), and exported again in memory to prove that nothing was lost.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from wheelgate.git import merge
from wheelgate.git.objects import SUBMODULE, CommitDraft, Edits, FileChange, TreeEntry
from wheelgate_ci.sync.content import blocks, scrub
from wheelgate_ci.sync.history import refusals
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.history.refusals import Rejection
from wheelgate_ci.sync.importing.lift import BlockInTheWay, Lifter


def apply(pair: Pair, onto: str, base: str, theirs: str, draft: CommitDraft) -> str:
    """Write `draft` on the internal commit `onto`, with the change between two public trees."""
    try:
        return _apply(pair, onto, base, theirs, draft)
    except Rejection as rejection:
        # A merge follows internal renames, to names that may not be public.
        touched = {change.path for change in pair.public.diff(base, theirs)}
        rejection.paths = [path for path in rejection.paths if path in touched]
        raise


def _apply(pair: Pair, onto: str, base: str, theirs: str, draft: CommitDraft) -> str:
    folder = pair.folder(onto)
    ours = pair.view.tree(folder)
    merged = merge.trees(pair.public, base, ours, theirs)
    if merged.conflicts:
        raise refusals.conflict(merged.conflicts)
    edits = _lifted(pair, folder, pair.public.diff(ours, merged.tree, renames=True))
    prefix = f"{pair.config.path}/" if pair.config.path else ""
    placed = {prefix + path: entry for path, entry in edits.items()}
    (commit,) = pair.internal.add_commits(onto, [replace(draft, edits=placed)])
    _prove(pair, (folder, pair.folder(commit)), edits, pair.public.diff(ours, merged.tree))
    return commit


def _lifted(pair: Pair, folder: str, changes: Sequence[FileChange]) -> Edits:
    present = pair.internal.entries(folder)
    olds = [present.get(change.renamed_from or change.path) for change in changes]
    internal = pair.internal.contents(olds)
    public = pair.public.contents([change.new for change in changes])
    edits: dict[str, TreeEntry | None] = {}
    blocked = []
    for change, old, old_data, new_data in zip(changes, olds, internal, public):
        if change.renamed_from:
            edits[change.renamed_from] = None
        text = old_data if old and scrub.is_text(old.mode, old_data) else b""
        try:
            edits[change.path] = _lifted_file(pair, change, text, new_data)
        except (BlockInTheWay, blocks.UnbalancedBlock):
            blocked.append(change.renamed_from or change.path)
    if blocked:
        raise refusals.conflict(blocked, "(an internal block would be lost, or lose its place)")
    return edits


def _lifted_file(
    pair: Pair, change: FileChange, internal: bytes, public: bytes
) -> TreeEntry | None:
    new = change.new
    stays_text = new and new.mode != SUBMODULE and scrub.is_text(new.mode, public)
    old_path, lines = change.renamed_from or change.path, internal.splitlines(keepends=True)
    visible = scrub.public_lines(pair.config, old_path, lines)
    has_block = len(visible) < len(lines)
    if has_block and (change.renamed_from or not stays_text):
        raise BlockInTheWay
    if not new or new.mode == SUBMODULE:
        return new
    before = scrub.replacements(pair.config, old_path)
    after = scrub.replacements(pair.config, change.path)
    if stays_text and (has_block or after):
        public = Lifter(pair.internal, internal, before, after, visible).lift(public)
    return TreeEntry(new.mode, pair.internal.add_blob(public))


def _prove(pair: Pair, trees: tuple[str, str], edits: Edits, wanted: Sequence[FileChange]) -> None:
    """Check that the commit harms no other file, and that its export is the merged change."""
    lost = [change.path for change in pair.internal.diff(*trees) if change.path not in edits]
    if lost:
        related = [p for p in edits if any(_nested(p, other) for other in lost)]
        raise refusals.conflict(related, f"(it would take the place of {', '.join(lost)})")
    (exported,) = pair.view.between([trees])
    if differing := {change.path for change in set(exported.changes) ^ set(wanted)}:
        raise Rejection(
            "round-trip",
            "the change would not export back to itself",
            paths=differing,
            hint="look for text that a `replace` rule would rewrite, or for a last line without a "
            "line break that an internal block follows",
        )


def _nested(one: str, other: str) -> bool:
    return one.startswith(f"{other}/") or other.startswith(f"{one}/")
