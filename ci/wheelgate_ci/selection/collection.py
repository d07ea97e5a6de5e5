# SPDX-License-Identifier: Apache-2.0
"""Asks the project's own pytest which tests it would run."""

from __future__ import annotations

import os
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError
from wheelgate.host.cache import project_cache
from wheelgate.host.interpreters import active_python
from wheelgate_ci.testing.command import ObservedCommand
from wheelgate_ci.testing.results import NOTHING_COLLECTED, Results
from wheelgate_ci.testing.settings import COMMAND, uses_pytest
from wheelgate_ci.testing.sharding import Shard

_RULE = "tests-pass"
_OPTIONS = ("--collect-only", "-qq", "--assert=plain")


def collect(settings: Settings, shard: Shard | None) -> Results:
    """Collect the tests without running them.

    Any error in collection is a Refusal, because a partial list would be taken for the whole.
    """
    if not uses_pytest(settings):
        raise UsageError(f"tests can be listed only if {COMMAND.key} runs pytest")
    python = active_python()
    program, *arguments = settings[COMMAND]
    argv = [str(python) if program == "python" else program, *arguments, *_OPTIONS]
    cache = project_cache(settings.project) / "collection"
    path = os.pathsep.join([str(python.parent), *os.get_exec_path()])
    variables = {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    done, results = ObservedCommand(settings, argv, variables, cache, shard).run("collect")
    if results.uncollected:
        causes = [f"{test} cannot be collected: {why}" for test, why in results.uncollected.items()]
        raise Refusal("\n".join(causes), hint=_hint(python), rule=_RULE)
    if results.selected is None or not (done.ok or done.returncode == NOTHING_COLLECTED):
        raise Refusal(done.failure("collecting the tests"), hint=_hint(python), rule=_RULE)
    return results


def _hint(python: Path) -> str:
    return f"tests are collected with {python}, which needs the project and its test dependencies"
