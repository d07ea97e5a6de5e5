# SPDX-License-Identifier: Apache-2.0
"""What GitHub and Gitea do alike. A subclass for each holds what differs."""

from __future__ import annotations

import base64
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import quote

from wheelgate.errors import Refusal
from wheelgate.host.console import one_line
from wheelgate.host.redaction import conceal
from wheelgate_ci.forge.api import Api, Rejected
from wheelgate_ci.forge.model import (
    READY_LABEL,
    TRIAGE_STATUS,
    Check,
    Comment,
    PullRequest,
    Review,
    State,
    last_decisions,
)

_LONGEST_DESCRIPTION = 140
_MAY_WRITE = ("write", "admin", "owner")
_STATES: Mapping[str, State] = {"success": "success", "pending": "pending", "skipped": "skipped"}


class Forge(ABC):
    #: `github` or `gitea`.
    KIND: ClassVar[str]
    PAGE_SIZE: ClassVar[Mapping[str, int]]
    #: The field of a commit status that holds its state.
    STATE_FIELD: ClassVar[str]
    STATUS_ORDER: ClassVar[Mapping[str, str]] = {}
    #: Whether only an administrator may ask for somebody else's permission.
    HIDES_PERMISSIONS: ClassVar[bool] = False

    def __init__(self, url: str, repository: str, token: str) -> None:
        self.api = Api(url, token, self.PAGE_SIZE)
        self.repository = repository
        self._repo = f"/repos/{repository}"
        self._permissions: dict[str, str | None] = {}
        credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        conceal(token)
        conceal(credentials)
        #: The HTTP header with which git can read the repository.
        self.git_header = f"Authorization: Basic {credentials}"

    def pull_request(self, number: int) -> PullRequest:
        try:
            return self._pull_request(self.api.call("GET", f"{self._repo}/pulls/{number}"))
        except Rejected as error:
            if error.status != 404:
                raise
            message = f"{self.api.url} shows no pull request {number} in {self.repository}"
            raise Refusal(message, hint=error.hint, rule="forge") from None

    def open_pull_requests(self) -> list[PullRequest]:
        """Oldest first."""
        # One that is opened while we turn the pages pushes another onto two of them.
        found = {
            each["number"]: each for each in self.api.pages(f"{self._repo}/pulls", state="open")
        }
        return [self._pull_request(found[number]) for number in sorted(found)]

    def is_ready(self, pull: PullRequest) -> bool:
        """Whether it has the ready label, and triage gave that for the very head it has now.

        The label alone outlives a push until triage next runs. A status belongs to one commit, and
        only those who may write to the repository can set it.
        """
        return pull.has_label(READY_LABEL) and any(
            status.name.startswith(TRIAGE_STATUS) and status.description == pull.ready_description
            for status in self.statuses(pull.head)
        )

    def setback(self, pull: PullRequest) -> str | None:
        """What has happened to a ready head that triage may not have seen yet, if anything."""
        reviews = self.reviews(pull.number)
        approvals = [r for r in last_decisions(reviews) if r.decision == "approved"]
        if reviews and not any(r.commit == pull.head and self.can_write(r) for r in approvals):
            return "its approval no longer stands"
        checks = [*self.statuses(pull.head), *self.runs(pull.head)]
        failed = [check.name for check in checks if check.state == "failure" and not check.is_ours]
        return f"the check {one_line(failed[0])} has failed" if failed else None

    def can_write(self, review: Review) -> bool:
        """Whether the review's author may write to the repository."""
        name = review.author.lower()
        if name not in self._permissions:
            self._permissions[name] = self._permission(review.author)
        permission = self._permissions[name]
        return self._is_writers(review) if permission is None else permission in _MAY_WRITE

    def statuses(self, commit: str) -> list[Check]:
        """The latest status of each name."""
        history = self.api.pages(f"{self._repo}/commits/{commit}/statuses", **self.STATUS_ORDER)
        latest = {each["context"]: each for each in sorted(history, key=lambda each: each["id"])}
        return [
            Check(name, _STATES.get(each[self.STATE_FIELD], "failure"), each["description"] or "")
            for name, each in latest.items()
        ]

    def set_status(self, commit: str, status: Check) -> None:
        self.api.call(
            "POST",
            f"{self._repo}/statuses/{commit}",
            context=status.name,
            state=status.state,
            description=one_line(status.description)[:_LONGEST_DESCRIPTION],
        )

    def own_comments(self, number: int) -> dict[str, Comment]:
        """The comments that `write_comment` made, by topic. Anyone else's copy is passed over."""
        found: dict[str, Comment] = {}
        for each in self.api.pages(f"{self._repo}/issues/{number}/comments"):
            marker, _, text = (each.get("body") or "").replace("\r\n", "\n").partition("\n")
            topic = marker.removeprefix("<!-- wheelgate:").removesuffix(" -->")
            if marker == _marker(topic) and self._is_us(each["user"]):
                found.setdefault(topic, Comment(each["id"], text.strip()))
        return found

    def write_comment(self, number: int, topic: str, text: str, old: Comment | None) -> None:
        body = f"{_marker(topic)}\n{text}"
        if old:
            self.api.call("PATCH", f"{self._repo}/issues/comments/{old.id}", body=body)
        else:
            self.api.call("POST", f"{self._repo}/issues/{number}/comments", body=body)

    def comment(self, number: int, topic: str, text: str) -> None:
        """Make our one comment on `topic` read `text`, which is Markdown."""
        old = self.own_comments(number).get(topic)
        if not old or old.text != text.strip():
            self.write_comment(number, topic, text, old)

    @cached_property
    def labels(self) -> dict[str, Any]:
        """The repository's labels, by their names in lower case."""
        return {each["name"].lower(): each for each in self.api.pages(f"{self._repo}/labels")}

    def create_label(self, name: str, colour: str) -> None:
        try:
            made = self.api.call("POST", f"{self._repo}/labels", name=name, color=colour)
            self.labels[name.lower()] = made
        except Rejected:
            # The run for another pull request may just have made it.
            del self.labels
            if name.lower() not in self.labels:
                raise

    def request_review(self, number: int, reviewer: str) -> None:
        """Ask a login, or a team written as `organisation/team`."""
        _, is_team, team = reviewer.partition("/")
        who = {"team_reviewers": [team]} if is_team else {"reviewers": [reviewer]}
        self.api.call("POST", f"{self._repo}/pulls/{number}/requested_reviewers", **who)

    def team_members(self, team: str) -> list[str] | None:
        """The logins in `organisation/team`; None if the token cannot see them."""
        try:
            members = self._team_members(*team.split("/"))
        except Rejected as error:
            if error.status not in (403, 404):
                raise
            return None
        return None if members is None else [login(each) for each in members]

    @abstractmethod
    def reviews(self, number: int) -> list[Review]:
        """Submitted reviews, oldest first."""

    @abstractmethod
    def runs(self, commit: str) -> list[Check]:
        """The checks on a commit that are not statuses."""

    @abstractmethod
    def add_labels(self, pull: PullRequest, names: Sequence[str]) -> None:
        """Add labels that the repository has."""

    @abstractmethod
    def remove_label(self, pull: PullRequest, name: str) -> None: ...

    @abstractmethod
    def assign(self, pull: PullRequest, assignee: str) -> None:
        """Add an assignee to those it has."""

    @abstractmethod
    def _team_members(self, organisation: str, team: str) -> list[Any] | None: ...

    @abstractmethod
    def _is_bot(self, user: Mapping[str, Any]) -> bool: ...

    def _permission(self, name: str) -> str | None:
        """A login's access to the repository, or None if the token may not ask for it."""
        path = f"{self._repo}/collaborators/{quote(name)}/permission"
        try:
            return str(self.api.call("GET", path)["permission"])
        except Rejected as error:
            if error.status == 404:
                return "none"
            if error.status == 403 and self.HIDES_PERMISSIONS:
                return None
            raise

    def _is_writers(self, review: Review) -> bool:
        """Whether a review is by somebody who may write, where the forge hides permissions."""
        return False

    def _is_us(self, user: Mapping[str, Any] | None) -> bool:
        return user is not None and (self._is_bot(user) or login(user) == self._login)

    @cached_property
    def _login(self) -> str | None:
        """None for the token of a workflow or an app, which writes as a bot."""
        try:
            return login(self.api.call("GET", "/user"))
        except Rejected as error:
            if error.status not in (403, 404):
                raise
            return None

    def _pull_request(self, data: Mapping[str, Any]) -> PullRequest:
        organisation = self.repository.partition("/")[0]
        teams = data.get("requested_teams") or data.get("requested_reviewers_teams") or []
        return PullRequest(
            number=data["number"],
            title=data["title"],
            body=data["body"] or "",
            author=login(data["user"]),
            head=data["head"]["sha"],
            base=data["base"]["ref"],
            clone_url=data["base"]["repo"]["clone_url"],
            is_open=data["state"] == "open",
            is_draft=bool(data.get("draft")),
            updated=datetime.fromisoformat(data["updated_at"].replace("Z", "+00:00")),
            labels={each["name"].lower(): each["id"] for each in data["labels"] or []},
            requested=(
                *map(login, data.get("requested_reviewers") or []),
                *(f"{organisation}/{team.get('slug') or team['name']}" for team in teams),
            ),
            assignees=tuple(map(login, data.get("assignees") or [])),
        )


def login(user: Mapping[str, Any] | None) -> str:
    """Both forges call a deleted account `ghost`."""
    return str(user["login"]) if user else "ghost"


def _marker(topic: str) -> str:
    return f"<!-- wheelgate:{topic} -->"
