# SPDX-License-Identifier: Apache-2.0
"""The tags that mark releases."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.versions.settings import PLACEHOLDER, USUAL_TAG

FETCH_HISTORY = "run `git fetch --unshallow --tags`; in a workflow, check out with fetch-depth: 0"


class Tag(NamedTuple):
    version: Version
    name: str

    @property
    def ref(self) -> str:
        """The full name, which no branch can shadow."""
        return f"refs/tags/{self.name}"


@dataclass(frozen=True)
class Tags:
    """A repository's tags that fit `pattern`. Every list has the highest version last."""

    git: Git
    pattern: str

    def name(self, version: Version) -> str:
        return self.pattern.replace(PLACEHOLDER, str(version))

    def all(self) -> list[Tag]:
        return self._listed()

    def on_head(self) -> list[Tag]:
        return self._listed("--points-at=HEAD") if has_commits(self.git) else []

    def behind_head(self) -> list[Tag]:
        """Those in HEAD's history, HEAD's own included."""
        return self._listed("--merged=HEAD")

    def current(self) -> Tag:
        """The release that HEAD is."""
        tags = self.on_head()
        if not tags:
            raise Refusal(
                f"HEAD has no tag of the form {self.pattern}",
                hint="check out the release's tag, or make it with `wheelgate release prepare`",
                rule="release-tag",
            )
        return tags[-1]

    def _listed(self, *filters: str) -> list[Tag]:
        names = self.git.text("for-each-ref", "--format=%(refname:strip=2)", *filters, "refs/tags")
        return sorted(filter(None, map(self._parse, names.splitlines())))

    def _parse(self, name: str) -> Tag | None:
        before, after = map(re.escape, self.pattern.split(PLACEHOLDER))
        if self.pattern == USUAL_TAG:
            # Many histories mix v1.2 with 1.2, and both are releases.
            before = r"(?:[vV]|(?=\d+\.\d))"
        found = re.fullmatch(rf"{before}(\d.*){after}", name)
        try:
            return Tag(Version(found[1]), name) if found else None
        except InvalidVersion:
            return None


def has_commits(git: Git) -> bool:
    """Whether the folder is in a repository with a commit. This needs no git outside one."""
    marked = any((folder / ".git").exists() for folder in (git.root, *git.root.parents))
    if not marked:
        return False
    head = git.run("rev-parse", "--verify", "-q", "HEAD")
    # Status 1 is an unborn branch. A repository that git cannot read must not pass for none.
    return head.returncode != 1 and head.require("git rev-parse").ok


def require_history(git: Git, why: str) -> None:
    if git.is_shallow:
        raise Refusal(f"this clone is shallow, and {why}", hint=FETCH_HISTORY, rule="shallow-clone")
