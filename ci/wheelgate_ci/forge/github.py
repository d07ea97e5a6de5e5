# SPDX-License-Identifier: Apache-2.0
"""GitHub and GitHub Enterprise."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import quote

from wheelgate_ci.forge.api import Rejected
from wheelgate_ci.forge.client import Forge, login
from wheelgate_ci.forge.model import Check, Decision, PullRequest, Review, State

_DECISIONS: Mapping[str, Decision] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes-requested",
    "DISMISSED": "dismissed",
    "COMMENTED": "commented",
}
_CONCLUSIONS: Mapping[str | None, State] = {
    "success": "success",
    "neutral": "skipped",
    "skipped": "skipped",
    "action_required": "pending",
    None: "pending",
}


class GitHub(Forge):
    KIND = "github"
    PAGE_SIZE: ClassVar[Mapping[str, int]] = {"per_page": 100}
    STATE_FIELD = "state"

    def reviews(self, number: int) -> list[Review]:
        return [
            Review(login(each["user"]), _DECISIONS[each["state"]], each["commit_id"])
            for each in self.api.pages(f"{self._repo}/pulls/{number}/reviews")
            if each["state"] in _DECISIONS
        ]

    def runs(self, commit: str) -> list[Check]:
        """Check runs, and the workflow runs that have not passed.

        A workflow that is queued, awaits approval or could not start has no check run to say so.
        """
        workflows = self._workflow_runs(commit)
        current = _newest(workflows, "workflow_id", "event")
        replaced = {each.get("check_suite_id") for each in workflows if each not in current}
        path = f"{self._repo}/commits/{commit}/check-runs"
        jobs = [
            {**job, "suite": (job["check_suite"] or {"id": 0})["id"]}
            for job in self.api.pages(path, "check_runs", filter="latest")
        ]
        return [
            *(
                _check(job)
                for job in _newest(jobs, "suite", "name")
                if job["suite"] not in replaced
            ),
            *(check for check in map(_check, current) if check.state in ("pending", "failure")),
        ]

    def add_labels(self, pull: PullRequest, names: Sequence[str]) -> None:
        spelled = [self.labels[name.lower()]["name"] for name in names]
        self.api.call("POST", f"{self._repo}/issues/{pull.number}/labels", labels=spelled)

    def remove_label(self, pull: PullRequest, name: str) -> None:
        spelled = quote(self.labels.get(name.lower(), {"name": name})["name"], safe="")
        try:
            self.api.call("DELETE", f"{self._repo}/issues/{pull.number}/labels/{spelled}")
        except Rejected as error:
            already_gone = error.status == 404
            if not already_gone:
                raise

    def assign(self, pull: PullRequest, assignee: str) -> None:
        self.api.call("POST", f"{self._repo}/issues/{pull.number}/assignees", assignees=[assignee])

    def _workflow_runs(self, commit: str) -> list[Any]:
        try:
            path = f"{self._repo}/actions/runs"
            return list(self.api.pages(path, "workflow_runs", head_sha=commit))
        except Rejected as error:
            server_has_no_actions = error.status == 404
            if not server_has_no_actions:
                raise
            return []

    def _team_members(self, organisation: str, team: str) -> list[Any]:
        return list(self.api.pages(f"/orgs/{organisation}/teams/{team.lower()}/members"))

    def _is_bot(self, user: Mapping[str, Any]) -> bool:
        return user.get("type") == "Bot"


def _newest(runs: Iterable[Any], *keys: str) -> list[Any]:
    """Of the runs that agree in `keys`, the one made last."""
    in_order = sorted(runs, key=lambda run: run["id"])
    return list({tuple(run[key] for key in keys): run for run in in_order}.values())


def _check(run: Mapping[str, Any]) -> Check:
    conclusion = run["conclusion"] if run["status"] == "completed" else None
    return Check(run.get("name") or "unnamed", _CONCLUSIONS.get(conclusion, "failure"))
