# SPDX-License-Identifier: Apache-2.0
"""Runs one cell: installs its wheel, runs the tests, and keeps what happened for the rules."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.host.cache import project_cache
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing import coverage
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.cell_run import CellRun
from wheelgate_ci.testing.command import ObservedCommand
from wheelgate_ci.testing.environment import WheelEnvironment, installed
from wheelgate_ci.testing.installation import Installation
from wheelgate_ci.testing.resolution import Limits
from wheelgate_ci.testing.results import ProcessFacts, Results
from wheelgate_ci.testing.settings import COMMAND, EMULATED_SKIP, ENVIRONMENT, JUNIT_DIR
from wheelgate_ci.testing.sharding import Shard
from wheelgate_ci.testing.variants import settings_of
from wheelgate_ci.testing.wheels import NoWheel, Wheels


@dataclass(frozen=True)
class Request:
    """What is asked of every cell."""

    settings: Settings
    shard: Shard | None = None
    #: Added to the test command.
    arguments: Sequence[str] = ()
    limits: Limits = field(default_factory=Limits)
    #: Whether to measure coverage, in the cells whose settings ask for it.
    coverage: bool = False
    #: If any are given, pytest runs only these tests and modules. A missing one is no error.
    only: Sequence[str] = ()

    def junit(self, cell: Cell) -> Path:
        project, chosen = self.settings.project, settings_of(self.settings, cell.variant)[JUNIT_DIR]
        folder = project.root / chosen if chosen else project_cache(project) / "junit"
        part = f"-{self.shard.number}of{self.shard.of}" if self.shard else ""
        return folder / f"{cell}{part}.xml"


def run_cell(
    request: Request,
    cell: Cell,
    interpreter: Interpreter,
    wheels: Wheels,
    watch: Callable[[bytes, Results], None] | None = None,
) -> CellRun:
    """Install the cell's wheel and run its tests. Nothing is judged, and no result is printed.

    The returned run has each test's outcome in `results`, and what was installed in `versions`.
    If the cell could not be set up, `unavailable` or `not_set_up` says why. `watch` is given the
    output as it arrives.

    For a wheel that exists already, pass `OneWheel(path)`. Otherwise use `building.built`.
    """
    began = time.monotonic()
    settings = settings_of(request.settings, cell.variant)
    run = CellRun(cell, request.junit(cell), emulated=interpreter.is_foreign)
    run.commit = _head(settings)
    # An earlier run's file must not pass for this one's.
    for file in (run.junit, run.junit.with_suffix(coverage.SUFFIX)):
        file.unlink(missing_ok=True)
    run.junit.parent.mkdir(parents=True, exist_ok=True)
    # Emulation is slow enough as it is.
    is_wanted = request.coverage and not run.emulated
    measured = is_wanted and coverage.is_measured(request.settings, cell)
    more = coverage.NEEDS if measured else None
    try:
        wheel = wheels.for_interpreter(interpreter)
        run.wheel = wheel.path.name
        with installed(settings, str(cell), interpreter, wheel, more, request.limits) as made:
            _test(replace(request, settings=settings, coverage=measured), run, *made, watch)
    except NoWheel as refusal:
        run.unavailable = refusal
    except Refusal as refusal:
        run.not_set_up = refusal
    run.seconds = time.monotonic() - began
    return run


def _head(settings: Settings) -> str | None:
    git = Git(settings.project.root)
    return git.commit("HEAD") if git.has_commits else None


def _test(
    request: Request,
    run: CellRun,
    environment: WheelEnvironment,
    installation: Installation,
    watch: Callable[[bytes, Results], None] | None,
) -> None:
    settings = request.settings
    run.environment, run.versions = environment.root, installation.versions
    run.lock, run.untested_floors = installation.lock, installation.untested_floors
    run.addopts = {**os.environ, **settings[ENVIRONMENT]}.get("PYTEST_ADDOPTS", "")
    command = _command(request, run, environment, installation)
    measurement = None
    if request.coverage:
        measurement = coverage.Measurement(settings, environment, installation.tested)
        command = replace(command, variables={**command.variables, **measurement.start()})
    environment.facts_file.write_bytes(b"")
    run.done, run.results = command.run(f"{run.cell}: tests", watch)
    run.facts = ProcessFacts.read(environment.facts_file)
    if measurement and not run.done.timed_out:
        measurement.save(run.junit.with_suffix(coverage.SUFFIX))
        run.coverage = run.junit.with_suffix(coverage.SUFFIX)


def _command(
    request: Request, run: CellRun, environment: WheelEnvironment, installation: Installation
) -> ObservedCommand:
    words = request.settings[COMMAND]
    program, *arguments = coverage.without_own_run(words) if request.coverage else words
    if program == "python":
        program = str(environment.python)
    variables = {
        **environment.variables,
        # This would have the tests and their dependencies compiled at every start.
        "PYTHONDONTWRITEBYTECODE": None,
        # For a command that measures coverage itself. Cells share the checkout.
        "COVERAGE_FILE": str(run.junit.with_suffix(coverage.SUFFIX)),
        # Our own run may be measured, and this one is no part of that.
        **dict.fromkeys(["COVERAGE_PROCESS_START", "COVERAGE_PROCESS_CONFIG"]),
    }
    return ObservedCommand(
        request.settings,
        [program, *arguments, *request.arguments],
        variables,
        cache=environment.root / "caches",
        bytecode=environment.bytecode,
        shard=request.shard,
        only=request.only,
        skip=request.settings[EMULATED_SKIP] if run.emulated else (),
        junit=run.junit,
        shipped=installation.shipped,
        measured=request.coverage,
    )
