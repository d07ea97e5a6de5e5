# SPDX-License-Identifier: Apache-2.0
"""Runs one cell: installs its wheel, runs the tests, and keeps what happened for the rules."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.host.cache import project_cache
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.cell_run import CellRun
from wheelgate_ci.testing.command import ObservedCommand
from wheelgate_ci.testing.environment import WheelEnvironment, installed
from wheelgate_ci.testing.results import ProcessFacts, Results
from wheelgate_ci.testing.settings import COMMAND, EMULATED_SKIP, JUNIT_DIR
from wheelgate_ci.testing.sharding import Shard
from wheelgate_ci.testing.variants import settings_of
from wheelgate_ci.testing.wheels import NoWheel, Wheels, shipped_names


@dataclass(frozen=True)
class Request:
    """What is asked of every cell."""

    settings: Settings
    shard: Shard | None = None
    #: Added to the test command.
    arguments: Sequence[str] = ()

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
    watch: Callable[[bytes, Results], None],
) -> CellRun:
    began = time.monotonic()
    request = replace(request, settings=settings_of(request.settings, cell.variant))
    run = CellRun(cell, request.junit(cell), emulated=interpreter.is_foreign)
    # An earlier run's file must not pass for this one's.
    run.junit.unlink(missing_ok=True)
    try:
        wheel = wheels.for_interpreter(interpreter)
        run.wheel = wheel.path.name
        with installed(request.settings, cell, interpreter, wheel) as environment:
            run.environment = environment.root
            environment.facts_file.write_bytes(b"")
            command = _command(request, run, environment, wheel)
            run.done, run.results = command.run(f"{cell}: tests", watch)
            run.facts = ProcessFacts.read(environment.facts_file)
    except NoWheel as refusal:
        run.unavailable = refusal
    except Refusal as refusal:
        run.not_set_up = refusal
    run.seconds = time.monotonic() - began
    return run


def _command(
    request: Request, run: CellRun, environment: WheelEnvironment, wheel: Wheel
) -> ObservedCommand:
    settings = request.settings
    program, *arguments = settings[COMMAND]
    if program == "python":
        program = str(environment.python)
    variables = {
        **environment.variables,
        "PYTHONPYCACHEPREFIX": str(environment.bytecode),
        # With a prefix, this would have the standard library compiled at every start.
        "PYTHONDONTWRITEBYTECODE": None,
        # Cells share the checkout, and would mix their data there.
        "COVERAGE_FILE": str(run.junit.with_suffix(".coverage")),
    }
    run.junit.parent.mkdir(parents=True, exist_ok=True)
    markers = settings[EMULATED_SKIP]
    return ObservedCommand(
        settings,
        [program, *arguments, *request.arguments],
        variables,
        cache=environment.root / "caches",
        shard=request.shard,
        skip=markers if run.emulated else (),
        junit=run.junit,
        shipped=shipped_names(wheel),
    )
