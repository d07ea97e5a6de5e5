# SPDX-License-Identifier: Apache-2.0
"""The workflows that publish: build once, test and gate those files, then upload those files."""

from __future__ import annotations

from wheelgate.building.settings import BUILDER, RUNNERS
from wheelgate.config.settings import Setting, Settings
from wheelgate.publishing.settings import ENVIRONMENT, NIGHTLY_ENVIRONMENT
from wheelgate.versions.settings import TAG
from wheelgate_ci.workflows.settings import NIGHTLY_CRON
from wheelgate_ci.workflows.steps import Data, Jobs, action, expression, literal, upload, workflow

_GITHUB_RELEASE = """\
gh release view "$TAG" >/dev/null 2>&1 ||
  gh release create "$TAG" --verify-tag --notes-file release-notes.md
gh release upload "$TAG" --clobber dist/* SHA256SUMS
"""


def release(settings: Settings) -> Data:
    jobs = Jobs(settings, full_history=True)
    gate = [
        jobs.wheelgate("release baseline dist --out baseline"),
        jobs.wheelgate("verify dist --baseline baseline"),
    ]
    checked = _built_and_checked(jobs, [jobs.wheelgate("release check")], "build", gate)
    publish = _publish(jobs, ENVIRONMENT, needs=list(checked))
    announce = [
        _download(),
        jobs.wheelgate("release notes --current --output release-notes.md"),
        jobs.wheelgate("release checksums dist --output SHA256SUMS"),
        {
            "name": "Create the GitHub release",
            "run": _GITHUB_RELEASE,
            "env": {"GH_TOKEN": expression("github.token"), "TAG": expression("github.ref_name")},
        },
    ]
    github = jobs.job(
        "GitHub release", announce, needs="publish", permissions={"contents": "write"}
    )
    tags = literal(settings[TAG], TAG.key).replace("{version}", "[0-9]*")
    return workflow(
        "Release",
        {"push": {"tags": [tags]}},
        f"release-{expression('github.ref')}",
        {**checked, "publish": publish, "github-release": github},
    )


def nightly(settings: Settings) -> Data:
    jobs = Jobs(settings, full_history=True)
    checked = _built_and_checked(jobs, [], "build --nightly", [jobs.wheelgate("verify dist")])
    # An upload cannot be undone, so none starts until a maintainer has asked for them.
    wanted = expression("vars.PUBLISH_NIGHTLIES == 'true'")
    publish = _publish(jobs, NIGHTLY_ENVIRONMENT, if_=wanted, needs=list(checked))
    on = {"schedule": [{"cron": settings[NIGHTLY_CRON]}], "workflow_dispatch": None}
    return workflow("Nightly", on, "nightly", {**checked, "publish": publish})


def _built_and_checked(jobs: Jobs, before: list[Data], build: str, gate: list[Data]) -> Data:
    """The jobs that hold no credentials. Only hosted runners build what is published."""
    native = jobs.settings[BUILDER] == "cibuildwheel"
    steps = [
        *before,
        jobs.wheelgate(f"{build} --sdist-only" if native else build),
        upload("dist-source" if native else "dist-all", "dist"),
    ]
    built = {"build": jobs.job("build", steps, if_=expression(jobs.at_home))}
    if native:
        built["wheels"] = _native_wheels(jobs)
    return {
        **built,
        **jobs.matrix([_download()], "--dist dist", needs=list(built)),
        "gate": jobs.job("gate", [_download(), *gate], needs=list(built)),
    }


def _native_wheels(jobs: Jobs) -> Data:
    runner = expression("matrix.runner")
    runners = [literal(label, RUNNERS.key) for label in jobs.settings[RUNNERS]]
    steps = [
        _download("dist-source"),
        jobs.wheelgate("build --from-sdist dist"),
        jobs.wheelgate("verify dist --wheels any"),
        upload(f"dist-{runner}", "dist/*.whl"),
    ]
    strategy = {"fail-fast": False, "matrix": {"runner": runners}}
    return jobs.job(f"wheels on {runner}", steps, runs_on=runner, needs="build", strategy=strategy)


def _publish(jobs: Jobs, environment: Setting[str], **keys: object) -> Data:
    return jobs.job(
        "publish",
        [_download(), jobs.wheelgate("publish dist")],
        **keys,
        environment=literal(jobs.settings[environment], environment.key),
        permissions={"contents": "read", "id-token": "write"},
    )


def _download(pattern: str = "dist-*") -> Data:
    return action("actions/download-artifact", pattern=pattern, merge_multiple=True, path="dist")
