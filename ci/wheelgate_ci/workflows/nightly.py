# SPDX-License-Identifier: Apache-2.0
"""The nightly workflow: test with the newest dependencies, and publish if there is a new commit."""

from __future__ import annotations

from wheelgate.config.settings import Settings
from wheelgate.dist.settings import NIGHTLY_NAME, USUAL_NIGHTLY_NAME
from wheelgate.publishing.settings import NIGHTLY_ENVIRONMENT
from wheelgate_ci.workflows.building import build_jobs
from wheelgate_ci.workflows.jobs import Jobs
from wheelgate_ci.workflows.matrix import LAST_NIGHTLY, matrix_jobs
from wheelgate_ci.workflows.package import Package
from wheelgate_ci.workflows.settings import NIGHTLY_CRON
from wheelgate_ci.workflows.steps import Data, expression, workflow
from wheelgate_ci.workflows.uploading import Target, upload_jobs

# A schedule always runs on the default branch. By hand, any branch can be chosen.
_ON_DEFAULT_BRANCH = (
    "(github.event_name == 'schedule'"
    " || github.ref == format('refs/heads/{0}', github.event.repository.default_branch))"
)
_FIND_LAST_COMMIT = """\
last=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch "$GITHUB_REF_NAME" --status success \\
  --limit 1 --json headSha --jq '.[].headSha')
echo "commit=$last" >>"$GITHUB_OUTPUT"
"""
# An upload cannot be undone, so none starts until a maintainer has asked for them.
_IS_WANTED = (
    "vars.PUBLISH_NIGHTLIES == 'true'"
    " && (github.event_name != 'schedule' || needs.last-nightly.outputs.commit != github.sha)"
)
_ONLY_NIGHTLIES = """\
cd dist
for file in *; do
  if ! [[ $file =~ ^[^-]+-[^-]+\\.dev2[0-9]{7}(-.+\\.whl|\\.tar\\.gz)$ ]]; then
    echo "::error::Only a nightly's version may be published without the release's review."
    exit 1
  fi
done
"""


def nightly(settings: Settings) -> Data | None:
    package = Package.of(settings)
    if not package:
        return None
    jobs = Jobs(settings, full_history=True, whole_tree=True)
    options = "--nightly"
    if package.settings.origin(NIGHTLY_NAME) == "default":
        # An index grants its rights by project, so whoever can upload a nightly under the
        # project's own name can upload a release.
        options += f" --nightly-name '{USUAL_NIGHTLY_NAME}'"
    may_run = expression(f"{jobs.at_home} && {_ON_DEFAULT_BRANCH}")
    made, dist = build_jobs(jobs, package.settings, options, if_=may_run)
    made[LAST_NIGHTLY] = _last_nightly(jobs, may_run)
    made.update(matrix_jobs(jobs, settings, dist, nightly=True))
    gate = [*dist.receive(jobs), jobs.wheelgate("verify dist")]
    made["gate"] = jobs.job("gate", gate, needs=list(dist.makers))
    target = Target.of(package.settings, package.settings[NIGHTLY_ENVIRONMENT])
    guard = {"name": "Refuse all but nightlies", "run": _ONLY_NIGHTLIES}
    wanted = expression(_IS_WANTED)
    made.update(upload_jobs(jobs, dist, target, list(made), condition=wanted, guards=[guard]))
    on = {"schedule": [{"cron": settings[NIGHTLY_CRON]}], "workflow_dispatch": None}
    return workflow(jobs.titled("Nightly"), on, jobs.titled("nightly"), made, env=package.env)


def _last_nightly(jobs: Jobs, condition: str) -> Data:
    step = {
        "name": "Find the commit of the last nightly that passed",
        "id": "find",
        "run": _FIND_LAST_COMMIT,
        "env": {"GH_TOKEN": expression("github.token"), "GH_REPO": expression("github.repository")},
    }
    return jobs.bare_job(
        "last nightly",
        [step],
        if_=condition,
        permissions={"actions": "read"},
        outputs={"commit": expression("steps.find.outputs.commit")},
    )
