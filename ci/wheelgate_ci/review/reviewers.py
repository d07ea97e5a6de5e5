# SPDX-License-Identifier: Apache-2.0
"""Who may review a pull request, and who has the least to review already."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wheelgate_ci.forge.client import Forge
from wheelgate_ci.forge.model import PullRequest, Review
from wheelgate_ci.review.codeowners import distinct, is_address, is_team


@dataclass(frozen=True)
class PullOwners:
    """The owners of what one pull request changes. Its author is never among them."""

    logins: Sequence[str]
    #: Teams that the token cannot see into, and addresses: no review can be traced to them.
    unresolved: Sequence[str]

    @property
    def is_empty(self) -> bool:
        return not (self.logins or self.unresolved)

    def among(self, names: Iterable[str]) -> list[str]:
        """Those of the owners who are in `names`, in any letter case."""
        wanted = {name.lower() for name in names}
        return [owner for owner in (*self.logins, *self.unresolved) if owner.lower() in wanted]


class ReviewerPool:
    """The members of teams, and how many open pull requests each reviewer has, for one run."""

    def __init__(self, forge: Forge, open_pulls: Sequence[PullRequest]) -> None:
        self._forge = forge
        self._busy = {pull.number: _busy_with(pull) for pull in open_pulls}
        self._teams: dict[str, list[str] | None] = {}

    def owners(self, listed: Sequence[str], author: str) -> PullOwners:
        logins, unresolved = [], []
        for owner in listed:
            members = self._logins(owner)
            if members is None:
                unresolved.append(owner)
            else:
                logins += members
        return PullOwners(distinct(logins, but=[author]), unresolved)

    def is_entitled(self, review: Review, owners: PullOwners, pull: PullRequest) -> bool:
        """Whether a review is an owner's. Where nobody else owns the files, anyone else's is.

        It counts only if its author may also write to the repository.
        """
        if owners.is_empty:
            return review.author.lower() != pull.author.lower()
        return bool(owners.among([review.author]))

    def candidates(self, owners: PullOwners, pull: PullRequest) -> list[str]:
        """Whom to ask, best first: owners who are asked already, then the least loaded."""
        asked = owners.among(pull.requested)
        others = (busy for number, busy in self._busy.items() if number != pull.number)
        load = Counter(login for busy in others for login in busy)
        ranked = sorted(owners.logins, key=lambda login: (login not in asked, load[login.lower()]))
        return [*ranked, *filter(is_team, owners.unresolved)]

    def record_assignment(self, reviewer: str, pull: PullRequest) -> None:
        self._busy[pull.number] = {reviewer.lower()}

    def _logins(self, owner: str) -> list[str] | None:
        if not is_team(owner):
            return None if is_address(owner) else [owner]
        if owner not in self._teams:
            self._teams[owner] = self._forge.team_members(owner)
        return self._teams[owner]


def _busy_with(pull: PullRequest) -> set[str]:
    """Who has this review to do: those both asked and assigned, or else all who are either."""
    asked = {name.lower() for name in pull.requested}
    assigned = {name.lower() for name in pull.assignees} - {pull.author.lower()}
    return asked & assigned or asked | assigned
