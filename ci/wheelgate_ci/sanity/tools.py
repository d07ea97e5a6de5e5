# SPDX-License-Identifier: Apache-2.0
"""Runs the tools behind sanity's checks. One that is missing or crashes fails its check."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wheelgate.errors import Refusal
from wheelgate.host import process
from wheelgate.host.cache import project_cache
from wheelgate.host.process import Argument, Completed
from wheelgate_ci.sanity.checkout import Checkout
from wheelgate_ci.sanity.settings import TIMEOUT

# Like `python -m`, but a module of the project cannot stand in for one that the tool imports.
_RUN_MODULE = (
    "import sys; sys.path[:] = filter(None, sys.path); import runpy; name = sys.argv.pop(1); "
    "runpy.run_path(name, run_name='__main__') if name.endswith('.py') else "
    "runpy.run_module(name, run_name='__main__', alter_sys=True)"
)


def run(
    checkout: Checkout,
    step: str,
    module: str,
    *args: Argument,
    python: Path = Path(sys.executable),
    variables: Mapping[str, str] | None = None,
) -> Completed:
    """Run an installed module, or a file, in the project's root."""
    return process.run(
        [python, "-c", _RUN_MODULE, module, *args],
        step=step,
        cwd=checkout.root,
        env={"NO_COLOR": "1", "FORCE_COLOR": None, "PYTHONUTF8": "1", **(variables or {})},
        timeout=checkout.settings[TIMEOUT],
    )


def cache(checkout: Checkout, tool: str) -> Path:
    folder = project_cache(checkout.settings.project) / tool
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
