# SPDX-License-Identifier: Apache-2.0
"""A pull request as git shows it: the model that the rules judge, its labels and its owners."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from wheelgate.errors import Refusal, UsageError
from wheelgate.git.diffs import LineCount
from wheelgate.git.objects import Commit, FileChange
from wheelgate.git.store import ObjectStore
from wheelgate_ci.review import behaviour, codeowners
from wheelgate_ci.review.policy import ReviewPolicy

#: Each label, with the fewest added and deleted lines that earn it.
SIZES = {"size:XS": 0, "size:S": 10, "size:M": 50, "size:L": 250, "size:XL": 1000}


@dataclass(frozen=True)
class PullDetails:
    """The parts of a pull request that git does not hold. Text that was not given is None."""

    author: str
    title: str | None
    body: str | None


@dataclass(frozen=True)
class Submission:
    details: PullDetails
    policy: ReviewPolicy
    #: What the head adds to the base, oldest first, without merges.
    commits: Sequence[Commit]
    changes: Sequence[FileChange]
    #: The lines added and deleted in each changed text file.
    lines: Mapping[str, LineCount]
    #: Of the changes that a rule asks about, those that alter no behaviour.
    cosmetic: frozenset[FileChange]

    @classmethod
    def read(
        cls, store: ObjectStore, base: str, head: str, details: PullDetails, policy: ReviewPolicy
    ) -> Submission:
        old, new = store.trees([_fork_point(store, base, head), head])
        changes, lines = store.diff(old, new, renames=True), store.line_counts(old, new)
        asked_about = [
            change
            for change in changes
            if change.path in lines
            and (len(changes) == 1 or policy.is_source(change.path) or policy.is_test(change.path))
        ]
        cosmetic = frozenset(behaviour.cosmetic_changes(store, asked_about))
        commits = store.log("--no-merges", "--reverse", head, f"^{base}")
        return cls(details, policy, commits, changes, lines, cosmetic)

    @cached_property
    def paths(self) -> list[str]:
        """A file that moves concerns both the place it leaves and the place it goes to."""
        return sorted(
            {path for each in self.changes for path in (each.path, each.renamed_from) if path}
        )

    @cached_property
    def labels(self) -> list[str]:
        lines = sum(count.added + count.deleted for count in self.lines.values())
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
        addresses = filter(
            codeowners.is_address, (commit.author.address for commit in self.commits)
        )
        return codeowners.distinct(owners, but=[self.details.author, *addresses])


def component_label(name: str) -> str:
    return f"comp:{name}"


def _fork_point(store: ObjectStore, base: str, head: str) -> str:
    if found := store.merge_base(base, head):
        return found
    message = "the pull request shares no commit with its base"
    if store.git.is_shallow:
        raise UsageError(f"{message} in this shallow clone", hint="run `git fetch --unshallow`")
    raise Refusal(message, hint="start the branch from the base")
