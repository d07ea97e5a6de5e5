# SPDX-License-Identifier: Apache-2.0
"""The release workflow: build once, test and gate those files, upload them, and announce them."""

from __future__ import annotations

from wheelgate.config.settings import Settings
from wheelgate.publishing.settings import ENVIRONMENT
from wheelgate.versions.patterns import PLACEHOLDER, USUAL_TAG
from wheelgate.versions.settings import TAG
from wheelgate_ci.diagnosis.settings import PROJECTS
from wheelgate_ci.workflows.building import Artifact, build_jobs
from wheelgate_ci.workflows.jobs import Jobs
from wheelgate_ci.workflows.matrix import matrix_jobs
from wheelgate_ci.workflows.package import Package
from wheelgate_ci.workflows.settings import TESTPYPI
from wheelgate_ci.workflows.steps import Data, expression, literal, workflow
from wheelgate_ci.workflows.uploading import Target, upload_jobs

# A published release may be immutable, so it stays a draft until it has its files.
_GITHUB_RELEASE = """\
(cd dist && sha256sum -- *) >SHA256SUMS
gh release view "$TAG" >/dev/null 2>&1 ||
  gh release create "$TAG" --draft --verify-tag --title "$TAG" --notes-file release-notes/notes.md
gh release upload "$TAG" --clobber dist/* SHA256SUMS
gh release edit "$TAG" --draft=false --prerelease="$PRERELEASE" --latest="$LATEST"
"""


def release(settings: Settings) -> Data | None:
    package = Package.of(settings)
    if not package:
        return None
    jobs = Jobs(settings, full_history=True, whole_tree=True)
    target = Target.of(package.settings, package.settings[ENVIRONMENT])
    check = [jobs.wheelgate("release check")]
    made, dist = build_jobs(jobs, package.settings, before=check, if_=expression(jobs.at_home))
    gate = [
        *dist.receive(jobs),
        jobs.wheelgate("release baseline dist --out baseline", target.reading_variables),
        jobs.wheelgate("verify dist --baseline baseline"),
    ]
    made.update(matrix_jobs(jobs, settings, dist))
    made["gate"] = jobs.job(
        "gate", gate, needs=list(dist.makers), environment=target.reading_environment
    )
    if package.settings[PROJECTS]:
        steps = [*dist.receive(jobs), jobs.wheelgate("downstream dist")]
        made["downstream"] = jobs.job("downstream", steps, needs=list(dist.makers))
    notes = Artifact("release-notes", ["notes"])
    made["notes"] = _notes(jobs, notes)
    after = list(made)
    if settings[TESTPYPI]:
        made.update(upload_jobs(jobs, dist, Target.testpypi(), after, suffix="-testpypi"))
        after = [*after, "confirm-testpypi"]
    made.update(upload_jobs(jobs, dist, target, after))
    made["github-release"] = _github_release(jobs, dist, notes)
    on = {"push": {"tags": _tag_patterns(package.settings)}}
    group = f"{jobs.titled('release')}-{expression('github.ref')}"
    return workflow(jobs.titled("Release"), on, group, made, env=package.env)


def _tag_patterns(settings: Settings) -> list[str]:
    """The default follows the tags that a clone has, so it must not shape a committed file."""
    if settings.origin(TAG) == "default" or settings[TAG] == USUAL_TAG:
        return ["v[0-9]*", "[0-9]+.[0-9]*"]
    return [literal(settings[TAG], TAG.key).replace(PLACEHOLDER, "[0-9]*")]


def _notes(jobs: Jobs, notes: Artifact) -> Data:
    steps = [
        jobs.wheelgate(f"release notes --current --output {notes.folder}/notes.md"),
        *notes.send(jobs, "notes"),
    ]
    return jobs.job("notes", steps, needs="build", outputs=notes.outputs())


def _github_release(jobs: Jobs, dist: Artifact, notes: Artifact) -> Data:
    env = {
        "GH_TOKEN": expression("github.token"),
        "GH_REPO": expression("github.repository"),
        "TAG": expression("github.ref_name"),
        "PRERELEASE": expression("needs.compare.outputs.prerelease"),
        "LATEST": expression("needs.compare.outputs.latest"),
    }
    announce = {"name": "Create the GitHub release", "run": _GITHUB_RELEASE, "env": env}
    return jobs.bare_job(
        "GitHub release",
        [*dist.receive(None), *notes.receive(None), announce],
        needs=[*dist.makers, *notes.makers, "compare", "confirm"],
        permissions={"contents": "write"},
    )
