# SPDX-License-Identifier: Apache-2.0
"""What a forge holds, in terms that GitHub and Gitea share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

READY_LABEL = "ready to pull"
TRIAGE_STATUS = "wheelgate/triage"
IMPORT_STATUS = "wheelgate/import"
#: The name of each job in the generated triage workflows, and of the workflow that does the work.
TRIAGE_JOB = "triage"
TRIAGE_EVENTS_WORKFLOW = "triage events"

# Gitea names a run `workflow / job (event)`.
_TRIAGE_RUN = re.compile(rf"({TRIAGE_JOB}|{TRIAGE_EVENTS_WORKFLOW})( / {TRIAGE_JOB}( \(\w+\))?)?")

State = Literal["success", "skipped", "pending", "failure"]
Decision = Literal["approved", "changes-requested", "dismissed", "commented"]


@dataclass(frozen=True)
class PullRequest:
    number: int
    title: str
    body: str
    author: str
    #: The commit at the tip of the pull request.
    head: str
    #: The branch that it asks to be merged into.
    base: str
    clone_url: str
    is_open: bool
    is_draft: bool
    updated: datetime
    #: The id of each label, by its name in lower case.
    labels: Mapping[str, int]
    #: Who is asked for a review: logins, and teams as `organisation/team`.
    requested: tuple[str, ...]
    assignees: tuple[str, ...]

    @property
    def ref(self) -> str:
        return f"refs/pull/{self.number}/head"

    @property
    def base_ref(self) -> str:
        return f"refs/heads/{self.base}"

    def has_label(self, name: str) -> bool:
        return name.lower() in self.labels

    @property
    def ready_description(self) -> str:
        """What triage's status says on the one commit that the ready label was given for."""
        return f"#{self.number} is {READY_LABEL}"


@dataclass(frozen=True)
class Review:
    author: str
    decision: Decision
    commit: str | None
    #: Whether the forge counts it towards a branch's required approvals. Only Gitea tells.
    official: bool = False


@dataclass(frozen=True)
class Check:
    """A commit status, a check run or a workflow run."""

    name: str
    state: State
    description: str = ""

    @property
    def is_ours(self) -> bool:
        """Whether triage or an import reported it. Such a check says nothing about the code."""
        is_status = self.name.startswith(TRIAGE_STATUS) or self.name == IMPORT_STATUS
        return is_status or bool(_TRIAGE_RUN.fullmatch(self.name))


@dataclass(frozen=True)
class Comment:
    id: int
    text: str


def last_decisions(reviews: Iterable[Review]) -> list[Review]:
    """Each reviewer's last decision. A comment leaves an approval or an objection standing."""
    decisive = (review for review in reviews if review.decision != "commented")
    return list({review.author.lower(): review for review in decisive}.values())
