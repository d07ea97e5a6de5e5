# SPDX-License-Identifier: Apache-2.0
"""The workflow for pull requests and pushes."""

from __future__ import annotations

from wheelgate.config.settings import Settings
from wheelgate.config.targets import ARCHS
from wheelgate.releasing.settings import BRANCHES
from wheelgate.versions.origin import version_comes_from_git
from wheelgate.versions.settings import API_SINCE
from wheelgate_ci.workflows.settings import RUNNERS
from wheelgate_ci.workflows.steps import Data, Jobs, expression, literal, workflow

NAME = "CI"

# A required check that is skipped counts as passed, so this job always runs and judges for itself.
_ALL_SUCCEEDED = """\
echo "$RESULTS"
for result in ${RESULTS:-none}; do
  test "$result" = success || exit 1
done
"""


def ci(settings: Settings) -> Data:
    needs_history = version_comes_from_git(settings.project) or bool(settings[API_SINCE])
    jobs = Jobs(settings, full_history=needs_history)
    arch = next(iter(settings[RUNNERS]), None) or max(settings[ARCHS])
    checks = {
        "sanity": jobs.job_on(arch, "sanity", [jobs.nox("sanity")]),
        "wheel": jobs.job_on(arch, "wheel", [jobs.nox("wheel")]),
        **jobs.matrix(),
    }
    results = {"RESULTS": expression("join(needs.*.result, ' ')")}
    summary = {
        "name": "summary",
        "if": expression("always()"),
        "needs": list(checks),
        "runs-on": jobs.hosted,
        "timeout-minutes": 5,
        "steps": [{"name": "Require every job to pass", "run": _ALL_SUCCEEDED, "env": results}],
    }
    on = {
        "pull_request": None,
        "push": {"branches": [literal(branch, BRANCHES.key) for branch in settings[BRANCHES]]},
        "merge_group": None,
        "workflow_dispatch": None,
    }
    cancel = expression("github.event_name == 'pull_request'")
    return workflow(
        NAME, on, f"ci-{expression('github.ref')}", {**checks, "summary": summary}, cancel
    )
