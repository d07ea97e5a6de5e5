# SPDX-License-Identifier: Apache-2.0
"""`wheelgate matrix`: build once, then test the wheel in each cell."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

from wheelgate.config.settings import Settings
from wheelgate.config.targets import ARCHS, PYTHONS
from wheelgate.errors import Refusal
from wheelgate.host import console, fetching, interpreters
from wheelgate.host.interpreters import Interpreter
from wheelgate.report.findings import ERROR, Finding, Report, Table
from wheelgate_ci.testing import report, sharding
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.outcome import CellRun
from wheelgate_ci.testing.runner import Request, run_cell
from wheelgate_ci.testing.settings import FETCH, JOBS, JUNIT_DIR, TIMEOUT, Cell, cells
from wheelgate_ci.testing.wheels import GivenWheels, Wheels

T = TypeVar("T")


def configure(parser: argparse.ArgumentParser) -> None:
    PYTHONS.add_flag(
        parser, "--python", action="append", metavar="3.X", help="test this Python; repeatable"
    )
    ARCHS.add_flag(
        parser, "--arch", action="append", metavar="ARCH", help="x86_64 or arm64; repeatable"
    )
    sharding.add_flag(parser)
    parser.add_argument("--dist", metavar="DIR", help="test the wheels in DIR, and build none")
    JOBS.add_flag(parser, "--jobs", metavar="N")
    TIMEOUT.add_flag(parser, "--timeout", metavar="SECONDS")
    JUNIT_DIR.add_flag(parser, "--junit-dir", metavar="DIR")
    parser.add_argument(
        "--fetch-only", action="store_true", help="get each cell's interpreter, and test nothing"
    )
    parser.add_argument(
        "arguments", nargs="*", metavar="-- ARGUMENT", help="added to the test command"
    )


def run(args: argparse.Namespace, settings: Settings) -> Report:
    settings.project.require()
    request = Request(settings, args.shard, args.arguments)
    chosen = cells(settings)
    given = GivenWheels(settings, args.dist) if args.dist is not None else None
    pythons = _side_by_side(settings, chosen, lambda cell: _interpreter(settings, cell))
    if args.fetch_only:
        return _interpreter_report(pythons)

    available = {cell: each for cell, each in pythons.items() if isinstance(each, Interpreter)}
    verdicts = {
        cell: _unavailable(request, cell, why)
        for cell, why in pythons.items()
        if isinstance(why, Refusal)
    }
    if available:
        with ExitStack() as stack:
            wheels = given or stack.enter_context(built(settings, _builder(available.values())))
            # Emulated cells take longest, so they start first.
            order = sorted(available, key=lambda cell: not available[cell].is_foreign)
            verdicts |= _side_by_side(
                settings, order, lambda cell: _test(request, cell, available[cell], wheels)
            )
    return report.combine(settings, [verdicts[cell] for cell in chosen])


def _side_by_side(
    settings: Settings, chosen: Sequence[Cell], work: Callable[[Cell], T]
) -> dict[Cell, T]:
    with ThreadPoolExecutor(settings[JOBS]) as pool:
        return dict(zip(chosen, pool.map(work, chosen)))


def _interpreter(settings: Settings, cell: Cell) -> Interpreter | Refusal:
    try:
        return fetching.obtain(cell.python, cell.arch, fetch=settings[FETCH])
    except Refusal as refusal:
        return refusal


def _builder(available: Iterable[Interpreter]) -> Interpreter:
    """The newest native cell's Python, since the project may not support our own."""
    native = [each for each in available if not each.is_foreign]
    return max(native, key=lambda each: int(each.version[2:]), default=interpreters.current())


def _unavailable(request: Request, cell: Cell, why: Refusal) -> report.Verdict:
    emulated = cell.arch != interpreters.host_arch()
    junit = request.junit(cell)
    junit.unlink(missing_ok=True)
    return _announce(CellRun(cell, junit, emulated, unavailable=why))


def _test(request: Request, cell: Cell, interpreter: Interpreter, wheels: Wheels) -> report.Verdict:
    with console.progress(f"testing {cell}") as show:
        show("installing")
        cell_run = run_cell(request, interpreter, wheels, lambda _, results: show(results.progress))
    return _announce(cell_run)


def _announce(cell_run: CellRun) -> report.Verdict:
    verdict = report.conclude(cell_run)
    console.say(f"{cell_run.cell} {verdict.summary}")
    return verdict


def _interpreter_report(pythons: dict[Cell, Interpreter | Refusal]) -> Report:
    findings, rows = [], []
    for cell, found in pythons.items():
        if isinstance(found, Refusal):
            findings.append(
                Finding("cell-available", ERROR, found.message, str(cell), hint=found.hint)
            )
        else:
            rows.append([str(cell), found.release, str(found.executable)])
    table = Table(["cell", "python", "executable"], rows)
    return Report(findings, tables=[table], notes=["Nothing was tested."])
