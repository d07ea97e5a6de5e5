# SPDX-License-Identifier: Apache-2.0
"""The workflow for pull requests and pushes."""

from __future__ import annotations

import re
import shlex

from wheelgate.config.settings import Settings
from wheelgate.config.targets import ARCHS
from wheelgate.config.workspace import Workspace
from wheelgate.releasing.settings import BRANCHES
from wheelgate.versions.origin import version_comes_from_git
from wheelgate.versions.settings import API_SINCE
from wheelgate_ci.workflows.building import build_jobs, is_native
from wheelgate_ci.workflows.jobs import Jobs
from wheelgate_ci.workflows.matrix import coverage_job, matrix_jobs
from wheelgate_ci.workflows.package import Package
from wheelgate_ci.workflows.settings import NOX, RUNNERS, SESSIONS
from wheelgate_ci.workflows.steps import Data, expression, literal, slug, workflow

NAME = "CI"

# A required check that is skipped counts as passed, so this job always runs and judges for itself.
_ALL_SUCCEEDED = """\
echo "$RESULTS"
for result in ${RESULTS:-none}; do
  test "$result" = success || exit 1
done
"""


def ci(settings: Settings) -> Data:
    full_history = _needs_history(settings)
    jobs = Jobs(settings, full_history=full_history, whole_tree=True)
    own = Jobs(settings, full_history=full_history, whole_tree=True, projects_uv=True)
    own_linux = [arch for arch in settings[RUNNERS] if "-" not in arch]
    arch = next(iter(own_linux), None) or max(settings[ARCHS])
    checks = {
        "sanity": jobs.job_on(arch, "sanity", [jobs.nox("sanity")]),
        "wheel": jobs.job_on(arch, "wheel", [jobs.nox("wheel")]),
    }
    for name in settings[SESSIONS]:
        checks[f"session-{slug(name)}"] = own.job_on(arch, name, [_session(settings, name)])
    cells = matrix_jobs(jobs, settings)
    checks.update(cells)
    checks.update(coverage_job(jobs, settings, list(cells)))
    checks.update(_release_wheels(jobs))
    on = {
        "pull_request": None,
        "push": {"branches": [literal(branch, BRANCHES.key) for branch in settings[BRANCHES]]},
        "merge_group": None,
        "workflow_dispatch": None,
    }
    group = f"{jobs.titled('ci')}-{expression('github.ref')}"
    cancel = expression("github.event_name == 'pull_request'")
    all_jobs = {**checks, "summary": _summary(jobs, list(checks))}
    return workflow(jobs.titled(NAME), on, group, all_jobs, cancel)


def _needs_history(settings: Settings) -> bool:
    workspace = Workspace.of(settings.project)
    projects = [settings.project, *(workspace.packages if workspace else ())]
    return any(map(version_comes_from_git, projects)) or bool(settings[API_SINCE])


def _session(settings: Settings, name: str) -> Data:
    """Beside a noxfile of wheelgate's own, the project's sessions may be in either file."""
    words = list(settings[NOX])
    place = next((n for n, word in enumerate(words[:-1]) if word in ("-f", "--noxfile")), None)
    if place is not None and (settings.project.root / "noxfile.py").is_file():
        ours = settings.project.root / words[place + 1]
        text = ours.read_text("utf-8-sig", "replace") if ours.is_file() else ""
        bare = re.escape(name.partition("(")[0])
        if not re.search(rf"""def {bare}\(|name=["']{bare}["']""", text):
            del words[place : place + 2]
            # A runner has one Python on PATH. Ours fetch the others by uv, and these need an extra.
            if words[0] == "uvx":
                words[1:1] = ["--with", "nox[pbs]"]
    return {"run": literal(shlex.join([*words, "-s", name]), SESSIONS.key)}


def _release_wheels(jobs: Jobs) -> Data:
    """Native wheels break in ways that only their own builds show, so each change builds them."""
    package = Package.of(jobs.settings)
    if not package or not is_native(package.settings):
        return {}
    built, _ = build_jobs(jobs, package.settings)
    return {key: {**job, "env": package.env} if package.env else job for key, job in built.items()}


def _summary(jobs: Jobs, needs: list[str]) -> Data:
    results = {"RESULTS": expression("join(needs.*.result, ' ')")}
    step = {"name": "Require every job to pass", "run": _ALL_SUCCEEDED, "env": results}
    always = expression("always()")
    return jobs.bare_job(jobs.titled("summary"), [step], if_=always, needs=needs, timeout_minutes=5)
