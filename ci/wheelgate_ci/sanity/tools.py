# SPDX-License-Identifier: Apache-2.0
"""Runs the tools behind sanity's checks. One that is missing or crashes fails its check."""

from __future__ import annotations

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from wheelgate.errors import Refusal
from wheelgate.host import process
from wheelgate.host.cache import project_cache
from wheelgate.host.process import Argument, Completed
from wheelgate_ci.sanity.repository import Repository
from wheelgate_ci.sanity.settings import TIMEOUT

# Like `python -m`, but a module of the project cannot stand in for one that the tool imports.
_RUN_MODULE = (
    "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def require(module: str) -> None:
    if find_spec(module) is None:
        raise Refusal(
            f"{module} is not installed, so this check could not run",
            hint="run `nox -s sanity`, or install wheelgate with its `sanity` extra",
        )


def run(
    repository: Repository, step: str, module: str, *args: Argument, **variables: str
) -> Completed:
    """Run an installed module in the project's root."""
    require(module)
    return process.run(
        [sys.executable, "-c", _RUN_MODULE, module, *args],
        step=step,
        cwd=repository.root,
        env={"NO_COLOR": "1", "FORCE_COLOR": None, "PYTHONUTF8": "1", **variables},
        timeout=repository.settings[TIMEOUT],
    )


def cache(repository: Repository, tool: str) -> Path:
    folder = project_cache(repository.settings.project) / tool
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def parsed(done: Completed, tool: str) -> Any:
    """The JSON of a tool that either succeeded, or failed for faults that the JSON lists."""
    try:
        document = json.loads(done.stdout)
    except ValueError:
        raise Refusal(done.failure(tool)) from None
    if not done.ok and (done.timed_out or not document):
        raise Refusal(done.failure(tool))
    return document
