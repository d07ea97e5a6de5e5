# SPDX-License-Identifier: Apache-2.0
"""The tags that mark releases, and which of them is the last."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import Version

from wheelgate.config.project import Project
from wheelgate.dist.metadata import parse_version
from wheelgate.dist.ownership import declared_name
from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.versions.patterns import PLACEHOLDER, USUAL_TAG

_OTHER_PREFIXES = ("release-", "release/", "rel-", "version-", "{name}-", "{name}-v", "{name}/v")


class Tag(NamedTuple):
    version: Version
    name: str
    commit: str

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

    def last(self, tags: Sequence[Tag]) -> Tag | None:
        """The highest of those among `tags` from which none of the others descends.

        So a 2.0 beta that was abandoned, and followed by 1.5, does not count as the last release.
        """
        return max(self.tips(tags), default=None)

    def tips(self, tags: Sequence[Tag]) -> list[Tag]:
        """Those among `tags` from which none of the others descends."""
        # `^@` stands for a commit's parents, so only commits that no other leads to are listed.
        request = "".join(f"{tag.commit}\n^{tag.commit}^@\n" for tag in tags).encode()
        tips = self.git.read("rev-list", "--stdin", stdin=request).decode().split() if tags else []
        return [tag for tag in tags if tag.commit in tips]

    def _listed(self, *filters: str) -> list[Tag]:
        fields = "--format=%(refname:strip=2) %(objectname) %(*objectname)"
        tags = []
        for line in self.git.text("for-each-ref", fields, *filters, "refs/tags").splitlines():
            name, *objects = line.split()
            if version := self._version(name):
                tags.append(Tag(version, name, objects[-1]))
        return sorted(tags)

    def _version(self, name: str) -> Version | None:
        before, after = map(re.escape, self.pattern.split(PLACEHOLDER))
        if self.pattern == USUAL_TAG:
            # Many histories mix v1.2 with 1.2, and both are releases.
            before = r"(?:[vV]|(?=\d+\.\d))"
        elif self.pattern == PLACEHOLDER:
            before = "[vV]?"
        found = re.fullmatch(rf"{before}(\d.*){after}", name)
        return parse_version(found[1]) if found else None


def habitual_pattern(project: Project) -> str:
    """The pattern of the project's last release tag, or `v{version}` if it has none."""
    git = Git(project.root)
    if not git.has_commits:
        return USUAL_TAG
    usual = Tags(git, USUAL_TAG)
    if last := usual.last(usual.behind_head() or usual.all()):
        return PLACEHOLDER if last.name[0].isdigit() else USUAL_TAG
    names = git.words("for-each-ref", "--format=%(refname:strip=2)", "refs/tags")
    for template in _OTHER_PREFIXES:
        prefix = template.replace("{name}", declared_name(project) or project.root.name)
        if any(re.match(rf"{re.escape(prefix)}\d+\.\d", name) for name in names):
            return prefix + PLACEHOLDER
    return USUAL_TAG
