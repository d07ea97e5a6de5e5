# SPDX-License-Identifier: Apache-2.0
"""The three jobs that take built files to an index: compare, publish and confirm.

Only the second has the right to upload. It checks nothing out and installs nothing, so the
project's code and its dependencies never run beside that right.
"""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate.publishing import settings as publish
from wheelgate_ci.workflows import scripts
from wheelgate_ci.workflows.building import Artifact
from wheelgate_ci.workflows.jobs import Jobs
from wheelgate_ci.workflows.steps import Data, action, expression, keyed, literal


@dataclass(frozen=True)
class Target:
    """Where the files go. With no `upload_url`, that is PyPI."""

    #: The GitHub environment that guards the upload.
    environment: str
    upload_url: str | None = None
    #: The simple index of a private repository. PyPI and TestPyPI have None.
    private_index: str | None = None
    #: What tells wheelgate's commands about it, where the project's settings do not.
    options: str = ""

    @classmethod
    def of(cls, settings: Settings, environment: str) -> Target:
        environment = literal(environment, "an environment's name")
        section, url = settings[publish.REPOSITORY], settings[publish.REPOSITORY_URL]
        if not url and section in (None, "pypi"):
            return cls(environment)
        # These load twine, which is slow, and which most projects' workflows do not need.
        from wheelgate.publishing.destination import simple_index_of
        from wheelgate.publishing.twine_client import pypi_upload_urls

        if not url and section != "testpypi":
            raise UsageError(
                f"a workflow has no ~/.pypirc in which to look up the repository {section}",
                hint=f"set {publish.REPOSITORY_URL.key}",
            )
        url = literal(url or pypi_upload_urls()[1], publish.REPOSITORY_URL.key)
        if url.rstrip("/") + "/" in pypi_upload_urls():
            return cls(environment, url)
        index = settings[publish.INDEX_URL] or simple_index_of(url)
        return cls(environment, url, literal(index, publish.INDEX_URL.key))

    @classmethod
    def testpypi(cls) -> Target:
        from wheelgate.publishing.destination import simple_index_of
        from wheelgate.publishing.twine_client import pypi_upload_urls

        url = pypi_upload_urls()[1]
        options = shlex.join(["--repository", "testpypi", "--index-url", simple_index_of(url)])
        return cls("testpypi", url, options=f" {options}")

    @property
    def reading_environment(self) -> str | None:
        """The GitHub environment whose secrets can read the index, and cannot upload."""
        return "index" if self.private_index else None

    @property
    def reading_variables(self) -> dict[str, str]:
        variables = {
            publish.INDEX_USERNAME_VARIABLE: expression("secrets.INDEX_USERNAME"),
            publish.INDEX_PASSWORD_VARIABLE: expression("secrets.INDEX_PASSWORD"),
        }
        return variables if self.private_index else {}


def upload_jobs(
    jobs: Jobs,
    dist: Artifact,
    target: Target,
    after: Sequence[str],
    *,
    suffix: str = "",
    condition: str | None = None,
    guards: Sequence[Data] = (),
) -> Data:
    """The jobs by id, in order. They start `after` those, if `condition` holds.

    `guards` are further steps that the publishing job must pass before it uploads.
    """
    compare, upload, confirm = (f"{step}{suffix}" for step in ("compare", "publish", "confirm"))
    needs = list(dict.fromkeys([*dist.makers, *after]))
    describe = f'release describe dist{target.options} --output "$GITHUB_OUTPUT"'
    comparing = [
        *dist.receive(jobs),
        jobs.wheelgate(f"publish dist{target.options} --dry-run", target.reading_variables),
        {"id": "describe", **jobs.wheelgate(describe)},
    ]
    facts = ("index", "prerelease", "latest")
    outputs = {fact: expression(f"steps.describe.outputs.{fact}") for fact in facts}
    # Credentials go only to an address that stands in the workflow itself.
    index = target.private_index or expression(f"needs.{compare}.outputs.index")
    confirming = [
        *dist.receive(jobs),
        jobs.wheelgate(f"publish dist{target.options} --confirm", target.reading_variables),
    ]
    reader = target.reading_environment
    return {
        compare: jobs.job(
            compare, comparing, if_=condition, needs=needs, environment=reader, outputs=outputs
        ),
        upload: jobs.bare_job(
            upload,
            [*dist.receive(None), *guards, *_uploading(target, index)],
            needs=[*needs, compare],
            environment=target.environment,
            permissions={} if target.private_index else {"id-token": "write"},
        ),
        confirm: jobs.job(confirm, confirming, needs=[*dist.makers, upload], environment=reader),
    }


def _uploading(target: Target, index: str) -> list[Data]:
    variables = {"INDEX": index}
    inputs: Data = {"repository_url": target.upload_url}
    if target.private_index:
        user = expression("secrets.PUBLISH_USERNAME || '__token__'")
        password = expression("secrets.PUBLISH_PASSWORD")
        variables.update(INDEX_USERNAME=user, INDEX_PASSWORD=password)
        # Only PyPI's trusted publishing takes attestations.
        inputs.update(user=user, password=password, attestations=False)
    set_aside = keyed(
        name="Set aside what the index already has",
        id="set-aside",
        shell="python",
        run=scripts.source("set_aside"),
        env=variables,
    )
    upload = action("pypa/gh-action-pypi-publish", **inputs)
    return [set_aside, {"if": expression("steps.set-aside.outputs.remaining != '0'"), **upload}]
