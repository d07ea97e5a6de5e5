# SPDX-License-Identifier: Apache-2.0
"""GitHub workflow files."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from wheelgate.report.rules import Problem
from wheelgate_ci.sanity import tools
from wheelgate_ci.sanity.checkout import Checkout, NotApplicable
from wheelgate_ci.sanity.registry import check, itself
from wheelgate_ci.sanity.workflow_leniency import as_github_reads
from wheelgate_ci.workflows import files


def _validate(checkout: Checkout) -> Any:
    names = checkout.under_review(f"/{files.FOLDER}/*.yml", f"/{files.FOLDER}/*.yaml")
    result = _against_schema(checkout, names)
    # The schema is stricter than GitHub, so what it refuses is tried again as GitHub reads it.
    refused = sorted({error["filename"] for error in result["errors"]})
    if refused:
        with tempfile.TemporaryDirectory() as scratch:
            copies = {str(Path(scratch, f"{n}.json")): name for n, name in enumerate(refused)}
            for copy, name in copies.items():
                workflow = as_github_reads((checkout.root / name).read_text("utf-8-sig"))
                Path(copy).write_text(json.dumps(workflow, default=str), "utf-8")
            errors = _against_schema(checkout, list(copies))["errors"]
        result["errors"] = [{**each, "filename": copies[each["filename"]]} for each in errors]
    return result


def _against_schema(checkout: Checkout, names: Sequence[str]) -> Any:
    options = ["--builtin-schema=vendor.github-workflows", "--output-format=json"]
    python = checkout.environments.python_with("check-jsonschema")
    done = tools.run(
        checkout, "check-jsonschema", "check_jsonschema", *options, *names, python=python
    )
    return tools.parsed(done, "check-jsonschema")


@check("workflow-schema", _validate)
def workflow_schema(result: Any) -> Iterator[Problem]:
    """Each workflow file fits GitHub's schema.

    GitHub does not run a workflow that it cannot read, and the pull request shows no failure.
    Forms that GitHub accepts although the schema does not, such as a strategy with no matrix, pass.
    """
    for error in result.get("parse_errors", []):
        yield Problem("not valid YAML", error["filename"])
    for error in result["errors"]:
        cause = error.get("best_deep_match", error)
        yield Problem(f"at {cause['path']}: {cause['message']}", error["filename"])


def _regenerate(checkout: Checkout) -> None:
    if files.in_use(checkout.settings.project):
        files.write(checkout.settings.project)


@check("workflow-drift", itself, fix=_regenerate)
def workflow_drift(checkout: Checkout) -> Iterator[Problem]:
    """The generated workflows are what `wheelgate workflows` would write from today's settings.

    Change the settings, not the files, and run that command again. Other workflows are left alone.
    """
    if not files.in_use(checkout.settings.project):
        raise NotApplicable("no workflow is generated")
    yield from files.drift(checkout.settings.project)
