# SPDX-License-Identifier: Apache-2.0
"""The three workflows that label pull requests and find their reviewers.

A run for a fork's pull request has a read-only token, and takes its workflow from the fork. So one
workflow with no rights only listens, and its end starts another, from the default branch, that does
the work. That one takes nothing from the first but the commit that GitHub says it ran for.
"""

from __future__ import annotations

from wheelgate.config.settings import Settings
from wheelgate_ci.forge.model import TRIAGE_EVENTS_WORKFLOW, TRIAGE_JOB
from wheelgate_ci.workflows import ci
from wheelgate_ci.workflows.jobs import Jobs
from wheelgate_ci.workflows.settings import TRIAGE_ENVIRONMENT
from wheelgate_ci.workflows.steps import Data, expression, workflow

_CHANGES = ["opened", "reopened", "synchronize", "edited", "ready_for_review", "converted_to_draft"]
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


def triage_events(settings: Settings) -> Data:
    """Runs, and does nothing, whenever a pull request is changed or reviewed."""
    step = {"run": "echo 'The end of this run starts the triage workflow.'"}
    job = Jobs(settings, full_history=False).bare_job(TRIAGE_JOB, [step], timeout_minutes=5)
    on = {
        "pull_request": {"types": _CHANGES},
        "pull_request_review": {"types": ["submitted", "dismissed"]},
    }
    group = f"triage-events-{expression('github.event.pull_request.number')}"
    return {**workflow(TRIAGE_EVENTS_WORKFLOW, on, group, {TRIAGE_JOB: job}), "permissions": {}}


def triage(settings: Settings) -> Data:
    """Judges the one pull request whose event or CI run has just ended."""
    jobs = Jobs(settings, full_history=False)
    sources = [TRIAGE_EVENTS_WORKFLOW, jobs.titled(ci.NAME)]
    on = {"workflow_run": {"workflows": sources, "types": ["completed"]}}
    for_pull_request = "startsWith(github.event.workflow_run.event, 'pull_request')"
    job = _job(jobs, f"{jobs.at_home} && {for_pull_request}")
    # A run that waits is replaced by the next of its group, so each head has a group of its own.
    group = f"triage-{expression('github.event.workflow_run.head_sha')}"
    return workflow(TRIAGE_JOB, on, group, {TRIAGE_JOB: job})


def triage_schedule(settings: Settings) -> Data:
    """Judges all pull requests, for reminders and for what starts no event, such as an outside CI.

    After 60 quiet days GitHub turns off a workflow that has a schedule, with its other triggers.
    """
    jobs = Jobs(settings, full_history=False)
    on = {"schedule": [{"cron": "17 * * * *"}], "workflow_dispatch": None}
    return workflow("triage schedule", on, "triage", {TRIAGE_JOB: _job(jobs, jobs.at_home)})


def _job(jobs: Jobs, condition: str) -> Data:
    environment = jobs.settings[TRIAGE_ENVIRONMENT]
    token = {"GITHUB_TOKEN": expression("secrets.TRIAGE_TOKEN" if environment else "github.token")}
    return jobs.job(
        TRIAGE_JOB,
        [jobs.wheelgate("pr triage", token)],
        if_=expression(condition),
        permissions=_PERMISSIONS,
        timeout_minutes=_MINUTES,
        environment=environment,
    )
