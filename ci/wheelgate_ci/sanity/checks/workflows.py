# SPDX-License-Identifier: Apache-2.0
"""GitHub workflow files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from wheelgate.report.rules import Problem
from wheelgate_ci.sanity import tools
from wheelgate_ci.sanity.registry import check, itself
from wheelgate_ci.sanity.repository import NotApplicable, Repository
from wheelgate_ci.workflows import files


def _validate(repository: Repository) -> Any:
    names = repository.under_review(f"/{files.FOLDER}/*.yml", f"/{files.FOLDER}/*.yaml")
    options = ["--builtin-schema=vendor.github-workflows", "--output-format=json"]
    done = tools.run(repository, "check-jsonschema", "check_jsonschema", *options, *names)
    return tools.parsed(done, "check-jsonschema")


@check("workflow-schema", _validate)
def workflow_schema(result: Any) -> Iterator[Problem]:
    """Each workflow file fits GitHub's schema.

    GitHub does not run a workflow that it cannot read, and the pull request shows no failure.
    """
    for error in result.get("parse_errors", []):
        yield Problem("not valid YAML", error["filename"])
    for error in result["errors"]:
        cause = error.get("best_deep_match", error)
        yield Problem(f"at {cause['path']}: {cause['message']}", error["filename"])


def _regenerate(repository: Repository) -> None:
    if files.in_use(repository.settings.project):
        files.write(repository.settings.project)


@check("workflow-drift", itself, fix=_regenerate)
def workflow_drift(repository: Repository) -> Iterator[Problem]:
    """The generated workflows are what `wheelgate workflows` would write from today's settings.

    Change the settings, not the files, and run that command again. Other workflows are left alone.
    """
    if not files.in_use(repository.settings.project):
        raise NotApplicable("no workflow is generated")
    yield from files.drift(repository.settings.project)
