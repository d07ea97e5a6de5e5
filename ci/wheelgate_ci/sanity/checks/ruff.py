# SPDX-License-Identifier: Apache-2.0
"""Lint and format, by ruff with the project's own configuration."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wheelgate.report.rules import Problem
from wheelgate_ci.sanity import tools
from wheelgate_ci.sanity.registry import check
from wheelgate_ci.sanity.repository import NotApplicable, Repository

Diagnostics = list[dict[str, Any]]

_FIX_HINT = "run `wheelgate sanity --fix`"


def _ruff(repository: Repository, *command: str) -> Diagnostics:
    names = repository.under_review("*.py", "*.pyi", "*.ipynb")
    options = ["--output-format=json", "--force-exclude"]
    options.append(f"--cache-dir={tools.cache(repository, 'ruff')}")
    # The names of a large repository do not fit on a command line.
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "files")
        listing.write_bytes(os.fsencode("".join(f"./{name}\n" for name in names)))
        step = " ".join(["ruff", *command])
        done = tools.run(repository, step, "ruff", *command, *options, f"@{listing}")
    if done.ok and b"No Python files found" in done.stderr:
        raise NotApplicable("ruff's configuration excludes every file under review")
    if done.ok and not done.stdout.startswith(b"["):
        return []
    found: Diagnostics = tools.parsed(done, "ruff")
    return [{**each, "filename": repository.relative(each["filename"])} for each in found]


def _problem(diagnostic: dict[str, Any], message: str) -> Problem:
    fixable = (diagnostic.get("fix") or {}).get("applicability") == "safe"
    line = (diagnostic.get("location") or {}).get("row")
    return Problem(message, diagnostic["filename"], line, hint=_FIX_HINT if fixable else "")


@check(
    "lint",
    lambda repository: _ruff(repository, "check", "--no-fix", "--no-fix-only"),
    fix=lambda repository: _ruff(repository, "check", "--fix"),
)
def lint(diagnostics: Diagnostics) -> Iterator[Problem]:
    """Every Python file, tests included, passes `ruff check`.

    The rules are those of the project's ruff configuration. `--fix` applies ruff's safe fixes.
    """
    for each in diagnostics:
        yield _problem(each, f"{each['code']} {each['message']}")


@check(
    "format",
    lambda repository: _ruff(repository, "format", "--check"),
    fix=lambda repository: _ruff(repository, "format"),
)
def formatted(diagnostics: Diagnostics) -> Iterator[Problem]:
    """Every Python file, tests included, is as `ruff format` would write it.

    `--fix` formats them.
    """
    for each in diagnostics:
        yield _problem(each, each["message"])
