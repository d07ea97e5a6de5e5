# SPDX-License-Identifier: Apache-2.0
"""The workflow that labels pull requests and finds their reviewers."""

from __future__ import annotations

from wheelgate.config.settings import Settings
from wheelgate_ci.workflows import ci
from wheelgate_ci.workflows.jobs import Jobs
from wheelgate_ci.workflows.settings import TRIAGE_ENVIRONMENT
from wheelgate_ci.workflows.steps import Data, expression, workflow

# Triage leaves checks of this name out of those that must be green, or it would wait for itself.
_NAME = "triage"
_EVENTS = ["opened", "reopened", "synchronize", "edited", "ready_for_review", "converted_to_draft"]
_PERMISSIONS = {
    "actions": "read",
    "checks": "read",
    "contents": "read",
    "issues": "write",
    "pull-requests": "write",
    "statuses": "write",
}
# Long enough to wait out an hourly rate limit.
_MINUTES = 75


def triage(settings: Settings) -> Data:
    jobs = Jobs(settings, full_history=False)
    environment = settings[TRIAGE_ENVIRONMENT]
    token = {"GITHUB_TOKEN": expression("secrets.TRIAGE_TOKEN" if environment else "github.token")}
    job = jobs.job(
        _NAME,
        [jobs.wheelgate("pr triage", token)],
        if_=expression(jobs.at_home),
        permissions=_PERMISSIONS,
        timeout_minutes=_MINUTES,
        environment=environment,
    )
    on = {
        "pull_request_target": {"types": _EVENTS},
        "workflow_run": {"workflows": [jobs.titled(ci.NAME)], "types": ["completed"]},
        # This notices approvals: their own event has a read-only token for a fork.
        "schedule": [{"cron": "17 * * * *"}],
        "workflow_dispatch": None,
    }
    # Every run sweeps all pull requests, one run at a time: none races, and none is missed.
    return workflow(_NAME, on, _NAME, {_NAME: job})
