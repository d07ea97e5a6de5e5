# SPDX-License-Identifier: Apache-2.0
"""Gitea."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from wheelgate_ci.forge.client import Forge, login
from wheelgate_ci.forge.model import Check, Decision, PullRequest, Review

_DECISIONS: Mapping[str, Decision] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes-requested",
    "COMMENT": "commented",
}


class Gitea(Forge):
    KIND = "gitea"
    HIDES_PERMISSIONS = True
    PAGE_SIZE: ClassVar[Mapping[str, int]] = {"limit": 50}
    STATE_FIELD = "status"
    # The usual order is by the second, and statuses that tie can fall between two pages.
    STATUS_ORDER: ClassVar[Mapping[str, str]] = {"sort": "highestindex"}

    def reviews(self, number: int) -> list[Review]:
        # The list also holds requests for a review, and reviews by whole teams.
        return [
            Review(
                login(each["user"]),
                "dismissed" if each["dismissed"] else _DECISIONS[each["state"]],
                each["commit_id"],
                each["official"],
            )
            for each in self.api.pages(f"{self._repo}/pulls/{number}/reviews")
            if each["state"] in _DECISIONS and each["user"]
        ]

    def runs(self, commit: str) -> list[Check]:
        """None: Gitea's workflows report as statuses."""
        return []

    def add_labels(self, pull: PullRequest, names: Sequence[str]) -> None:
        ids = [self.labels[name.lower()]["id"] for name in names]
        self.api.call("POST", f"{self._repo}/issues/{pull.number}/labels", labels=ids)

    def remove_label(self, pull: PullRequest, name: str) -> None:
        label = pull.labels[name.lower()]
        self.api.call("DELETE", f"{self._repo}/issues/{pull.number}/labels/{label}")

    def assign(self, pull: PullRequest, assignee: str) -> None:
        everyone = [*pull.assignees, assignee]
        self.api.call("PATCH", f"{self._repo}/pulls/{pull.number}", assignees=everyone)

    def _team_members(self, organisation: str, team: str) -> list[Any] | None:
        for each in self.api.pages(f"/orgs/{organisation}/teams"):
            if each["name"].lower() == team.lower():
                return list(self.api.pages(f"/teams/{each['id']}/members"))
        return None

    def _is_writers(self, review: Review) -> bool:
        # A review stays official after its author has lost their access.
        return review.official and review.author.lower() in self._assignable

    @cached_property
    def _assignable(self) -> set[str]:
        return {login(each).lower() for each in self.api.call("GET", f"{self._repo}/assignees")}

    def _is_bot(self, user: Mapping[str, Any]) -> bool:
        return bool(user["id"] < 0 and user["login"] == "gitea-actions")
