# SPDX-License-Identifier: Apache-2.0
"""Internal changes as the public would see them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelgate.git.objects import (
    EMPTY_TREE,
    SUBMODULE,
    CommitDraft,
    FileChange,
    Signature,
    TreeEntry,
    blob_id,
)
from wheelgate.git.writing import WritableStore
from wheelgate_ci.sync.config import Config
from wheelgate_ci.sync.content import blocks, leaks, scrub
from wheelgate_ci.sync.content.leaks import Leak


@dataclass
class Difference:
    """How the public files change."""

    changes: list[FileChange] = field(default_factory=list)
    #: What is wrong with the new files.
    leaks: list[Leak] = field(default_factory=list)
    #: The internal changes behind it, unscrubbed, and with those of excluded files.
    internal: list[FileChange] = field(default_factory=list)

    @property
    def edits(self) -> dict[str, TreeEntry | None]:
        return {change.path: change.new for change in self.changes}


class _PublicFile(NamedTuple):
    entry: TreeEntry | None
    leaks: Sequence[Leak] = ()


class View:
    """Scrubs internal files into the public store. Nothing else carries data that way."""

    def __init__(self, config: Config, internal: WritableStore, public: WritableStore) -> None:
        self._config = config
        self._internal = internal
        self._public = public
        self._shown: dict[tuple[str, TreeEntry], _PublicFile] = {}

    def between(self, pairs: Sequence[tuple[str, str]]) -> list[Difference]:
        """What changes in public between each pair of internal trees. Reads changed files only."""
        diffs = self._internal.diffs(pairs)
        changes = [change for diff in diffs for change in diff]
        self._scrub([(c.path, entry) for c in changes for entry in (c.old, c.new) if entry])
        return [self._difference(diff) for diff in diffs]

    def against(self, public_tree: str, internal_tree: str) -> Difference:
        """What would make a public tree show an internal one. Reads every file."""
        (whole,) = self.between([(EMPTY_TREE, internal_tree)])
        wanted = whole.edits
        present = self._public.entries(public_tree)
        changes = {
            path: FileChange(path, present.get(path), wanted.get(path))
            for path in sorted({*present, *wanted})
            if present.get(path) != wanted.get(path)
        }
        return Difference([*changes.values()], [x for x in whole.leaks if x.path in changes])

    def tree(self, internal_tree: str) -> str:
        """The public tree that shows an internal one, to merge with. It is not judged."""
        (whole,) = self.between([(EMPTY_TREE, internal_tree)])
        nobody = Signature.parse(b"")
        (commit,) = self._public.add_commits(None, [CommitDraft(nobody, nobody, b"", whole.edits)])
        return self._public.commit(commit).tree

    def _difference(self, diff: list[FileChange]) -> Difference:
        difference = Difference(internal=diff)
        for path, old, new, _ in diff:
            before = self._shown[path, old] if old else _PublicFile(None)
            after = self._shown[path, new] if new else _PublicFile(None)
            if before.entry != after.entry:
                difference.changes.append(FileChange(path, before.entry, after.entry))
                difference.leaks += after.leaks
        return difference

    def _scrub(self, files: list[tuple[str, TreeEntry]]) -> None:
        unseen = []
        for path, entry in dict.fromkeys(files):
            if self._config.exclude.covers(path, entry.mode):
                self._shown[path, entry] = _PublicFile(None)
            elif (path, entry) not in self._shown:
                unseen.append((path, entry))
        contents = self._internal.contents([entry for _, entry in unseen])
        for (path, entry), data in zip(unseen, contents):
            self._shown[path, entry] = self._show(path, entry, data)

    def _show(self, path: str, entry: TreeEntry, data: bytes) -> _PublicFile:
        try:
            public = scrub.file(self._config, path, entry.mode, data)
        except blocks.UnbalancedBlock as fault:
            # Stands in for the file, and differs from anything that was ever exported.
            stand_in = self._public.add_blob(b"\0" + blob_id(data).encode())
            leak = Leak("internal-block", f"{path} {fault}", path)
            return _PublicFile(TreeEntry(entry.mode, stand_in), [leak])
        if entry.mode != SUBMODULE:
            entry = TreeEntry(entry.mode, self._public.add_blob(public))
        found = leaks.in_file(self._config, path, entry.mode, public)
        return _PublicFile(entry, found or leaks.in_emptied_file(self._config, path, data, public))
