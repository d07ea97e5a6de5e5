# SPDX-License-Identifier: Apache-2.0
"""The two repositories as they are now, and where the last export left them.

Each side has a mirror to itself. No internal commit or tree ever enters the public one, so no push
from there can publish internal history.
"""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.git.mirror import Mirror
from wheelgate.git.objects import EMPTY_TREE, Commit
from wheelgate.host.cache import user_cache
from wheelgate_ci.sync.config import Config
from wheelgate_ci.sync.content import trailers
from wheelgate_ci.sync.history.view import View

#: The committer of every export. A cherry-pick or an amend keeps an export's trailer, but not this.
EXPORTER = b"wheelgate <sync@wheelgate.invalid>"


@dataclass(frozen=True)
class Export:
    """A public commit that an export made."""

    public: Commit
    #: The internal commit that it shows.
    origin: str


class Pair:
    """Both repositories, freshly fetched into their mirrors."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.internal = _mirror("internal", config.internal.url)
        self.public = _mirror("public", config.public.url)
        self._folders: dict[str, str] = {}
        self.view = View(config, self.internal, self.public)
        # Public first: whatever export is there, its origin is then in the internal branch.
        #: None while the public branch does not exist.
        self.public_tip = self.public.fetch(config.public.ref)
        tip = self.internal.fetch(config.internal.ref)
        if not tip:
            raise Refusal(
                f"the internal repository has no {config.internal.ref}",
                hint="correct internal.branch",
            )
        self.internal_tip = tip
        self.tip_folder = self.folder(tip)
        if self.tip_folder == EMPTY_TREE:
            raise Refusal(
                f"{config.internal.ref} of the internal repository has no folder {config.path}",
                hint="correct internal.path",
            )

    def folder(self, commit: str) -> str:
        """The project's tree in an internal commit."""
        if commit not in self._folders:
            (self._folders[commit],) = self.internal.trees([commit], self.config.path)
        return self._folders[commit]

    def public_head(self, ref: str) -> str | None:
        return self.public_tip if ref == self.config.public.ref else self.public.fetch(ref)

    @cached_property
    def last_export(self) -> Export | None:
        """The newest export. Only first parents count, since a contributor can write a trailer."""
        if not self.public_tip:
            return None
        if self._is_remembered(self.public_tip):
            return _as_export(self.public.commit(self.public_tip))
        marked = self.public.log("--first-parent", *trailers.GREP, self.public_tip)
        exports = [export for export in map(_as_export, marked) if export]
        ours = [export for export in exports if export.public.committer.identity == EXPORTER]
        for index, export in enumerate(ours):
            if not self._goes_back(export, ours[index + 1 :]):
                return export
        return exports[0] if exports and self._can_take_over(exports[0]) else None

    def direct_commits(self) -> list[Commit]:
        """What was committed in public since the last export, oldest first."""
        export = self.last_export
        if not export or export.public.id == self.public_tip:
            return []
        return self.public.log(
            "--first-parent", "--reverse", f"{export.public.id}..{self.public_tip}"
        )

    def matches_settings(self, export: Export) -> bool:
        """Whether today's settings would give the files that an export has. Reads every file."""
        return not self.view.against(export.public.tree, self.folder(export.origin)).changes

    def remember_export(self, public_commit: str) -> None:
        """Note that we made this commit, which spares the next run a search of the history."""
        self._memo.write_text(public_commit, "ascii")

    def _is_remembered(self, public_commit: str) -> bool:
        return self._memo.is_file() and self._memo.read_bytes() == public_commit.encode()

    @property
    def _memo(self) -> Path:
        name = hashlib.sha256(os.fsencode(self.config.public.ref)).hexdigest()[:16]
        return self.public.folder / f"exported-{name}"

    def _goes_back(self, export: Export, older: list[Export]) -> bool:
        """Whether it claims an earlier origin than an older export has, which only a forgery does.

        Starting from there would publish the commits that a `--squash` has left out.
        """
        if not older:
            return False
        later = self.internal.git.run(
            "rev-list", f"{export.origin}..{self.internal_tip}"
        ).text.split()
        return not {each.origin for each in older}.isdisjoint(later)

    def _can_take_over(self, export: Export) -> bool:
        """Whether we would have exported the same files as another tool did."""
        return self.internal.has(export.origin) and self.matches_settings(export)


def _mirror(name: str, url: str) -> Mirror:
    hint = f"check {name}.url, and that git can reach it with your credentials"
    return Mirror(user_cache() / "sync", name, url, hint=hint)


def _as_export(commit: Commit) -> Export | None:
    origin = trailers.origin(commit.message)
    return Export(commit, origin) if origin else None
