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
        return self._listed("--points-at=HEAD") if self.git.has_commits else []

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
