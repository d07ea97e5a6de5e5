# SPDX-License-Identifier: Apache-2.0
"""A pull request as git shows it: the model that the rules judge, its labels and its owners."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from wheelgate_ci.review import behaviour, codeowners
from wheelgate_ci.review.history import Change, Commit, History
from wheelgate_ci.review.policy import Policy

#: Each label, with the fewest added and deleted lines that earn it.
SIZES = {"size:XS": 0, "size:S": 10, "size:M": 50, "size:L": 250, "size:XL": 1000}


@dataclass(frozen=True)
class Cover:
    """What the forge knows and git does not. Text that was not given is None."""

    author: str
    title: str | None
    body: str | None


@dataclass(frozen=True)
class Submission:
    cover: Cover
    policy: Policy
    commits: Sequence[Commit]
    changes: Sequence[Change]
    #: Of the changes that a rule asks about, those that alter no behaviour.
    cosmetic: frozenset[Change]

    @classmethod
    def read(
        cls, history: History, base: str, head: str, cover: Cover, policy: Policy
    ) -> Submission:
        changes = history.changes(history.fork_point(base, head), head)
        asked_about = [
            change
            for change in changes
            if len(changes) == 1 or policy.is_source(change.path) or policy.is_test(change.path)
        ]
        cosmetic = frozenset(behaviour.cosmetic_changes(history, asked_about))
        return cls(cover, policy, history.commits(base, head), changes, cosmetic)

    @cached_property
    def paths(self) -> list[str]:
        """A file that moves concerns both the place it leaves and the place it goes to."""
        return sorted({version.path for change in self.changes for version in change.versions})

    @cached_property
    def labels(self) -> list[str]:
        lines = sum(change.added + change.deleted for change in self.changes)
        size = [label for label, fewest in SIZES.items() if lines >= fewest][-1]
        touched = [
            component_label(name)
            for name, files in self.policy.components.items()
            if any(map(files.match_file, self.paths))
        ]
        return [size, *sorted(touched)]

    @cached_property
    def owners(self) -> list[str]:
        """The owners of the changed files, but for the author."""
        owners = (owner for path in self.paths for owner in self.policy.owners.of(path))
        addresses = filter(codeowners.is_address, (commit.address for commit in self.commits))
        return codeowners.distinct(owners, but=[self.cover.author, *addresses])


def component_label(name: str) -> str:
    return f"comp:{name}"
