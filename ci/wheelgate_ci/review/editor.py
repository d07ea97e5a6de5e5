# SPDX-License-Identifier: Apache-2.0
"""Writes labels, statuses, comments and reviewers to a pull request, only where they differ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from wheelgate_ci.forge.client import Forge
from wheelgate_ci.forge.model import READY_LABEL, Check, Comment, PullRequest

_COLOURS = {"size": "ededed", "comp": "1d76db", READY_LABEL: "0e8a16"}


class PullEditor:
    def __init__(
        self, forge: Forge, pull: PullRequest, *, dry_run: bool, new_labels: set[str]
    ) -> None:
        self.forge, self.pull, self._dry_run = forge, pull, dry_run
        # Shared by a whole run, so that a dry one also names each new label once.
        self._new_labels = new_labels
        #: What was done, or would be in a dry run.
        self.actions: list[str] = []

    @cached_property
    def statuses(self) -> list[Check]:
        return self.forge.statuses(self.pull.head)

    @cached_property
    def comments(self) -> dict[str, Comment]:
        return self.forge.own_comments(self.pull.number)

    def add_labels(self, names: Sequence[str]) -> None:
        missing = [name for name in names if not self.pull.has_label(name)]
        for name in missing:
            if name.lower() not in self.forge.labels and name not in self._new_labels:
                colour = _COLOURS[name.partition(":")[0]]
                self._do(f"create the label {name}", self.forge.create_label, name, colour)
                self._new_labels.add(name)
        if missing:
            self._do(f"label {', '.join(missing)}", self.forge.add_labels, self.pull, missing)

    def remove_labels(self, names: Iterable[str]) -> None:
        for name in filter(self.pull.has_label, names):
            self._do(f"remove the label {name}", self.forge.remove_label, self.pull, name)

    def set_status(self, status: Check) -> None:
        if status not in self.statuses:
            action = f"set the status {status.name} to {status.state}"
            self._do(action, self.forge.set_status, self.pull.head, status)

    def comment(self, topic: str, text: str) -> None:
        old = self.comments.get(topic)
        if not old or old.text != text:
            action = f"{'edit' if old else 'write'} the {topic} comment"
            self._do(action, self.forge.write_comment, self.pull.number, topic, text, old)

    def request_review(self, reviewer: str) -> None:
        if reviewer.lower() not in map(str.lower, self.pull.requested):
            action = f"ask {reviewer} for a review"
            self._do(action, self.forge.request_review, self.pull.number, reviewer)

    def assign(self, login: str) -> None:
        self._do(f"assign {login}", self.forge.assign, self.pull, login)

    def _do(self, action: str, write: Callable[..., None], *arguments: object) -> None:
        if not self._dry_run:
            write(*arguments)
        self.actions.append(action)
