# SPDX-License-Identifier: Apache-2.0
"""`wheelgate matrix`: build once, then test the wheel in each cell."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

from wheelgate.config.settings import Settings
from wheelgate.config.targets import ARCHS, PYTHONS, SYSTEMS, PythonName
from wheelgate.errors import Refusal, UsageError
from wheelgate.host import console, fetching, interpreters
from wheelgate.host.interpreters import Interpreter
from wheelgate.report.findings import ERROR, Finding, Report, Table
from wheelgate_ci.matrix import summary
from wheelgate_ci.testing import report, sharding, variants
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.cell_run import CellRun
from wheelgate_ci.testing.runner import Request, run_cell
from wheelgate_ci.testing.settings import EXCLUDE, FETCH, JOBS, JUNIT_DIR, TIMEOUT
from wheelgate_ci.testing.wheels import GivenWheels, Wheels

T = TypeVar("T")


def configure(parser: argparse.ArgumentParser) -> None:
    PYTHONS.add_flag(
        parser,
        "--python",
        action="append",
        metavar="3.X",
        help="3.12, 3.14t or pypy3.11; repeatable",
    )
    ARCHS.add_flag(
        parser, "--arch", action="append", metavar="ARCH", help="x86_64 or arm64; repeatable"
    )
    SYSTEMS.add_flag(
        parser, "--system", action="append", metavar="NAME", help="linux, macos or windows"
    )
    parser.add_argument(
        "--variant", action="append", default=[], metavar="NAME", help="only this one; repeatable"
    )
    parser.add_argument("--list", action="store_true", help="show the cells, and run nothing")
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
    if args.list:
        return summary.listing(variants.cells(settings, args.variant))
    request = Request(settings, args.shard, args.arguments)
    chosen, not_run = _cells_here(settings, args.variant)
    given = GivenWheels(settings, args.dist) if args.dist is not None else None
    pythons = _interpreters(settings, chosen)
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
    return summary.combine([verdicts[cell] for cell in chosen], not_run)


def _cells_here(settings: Settings, names: Sequence[str]) -> tuple[list[Cell], dict[Cell, str]]:
    """The cells that this host runs, and the reason why it runs none of the others."""
    host, described = interpreters.host_system(), variants.cells(settings, names)
    here = [cell for cell in described if cell.system == host]
    if not here and not settings.is_overridden(SYSTEMS):
        # A project that CI tests on Linux alone can still be tried on a Mac.
        widened = variants.cells(settings.with_values({SYSTEMS: (host,)}), names)
        here = [cell for cell in widened if cell.system == host]
    if not here:
        systems = " and ".join(dict.fromkeys(cell.system for cell in described))
        raise UsageError(f"these cells run on {systems}, and this machine runs {host}")
    not_run = {cell: f"needs a {cell.system} machine" for cell in described if cell not in here}
    for cell, exclusion in variants.excluded(settings, names).items():
        not_run[cell] = exclusion.reason or f"left out by {EXCLUDE.key}"
    return here, not_run


def _side_by_side(
    settings: Settings, chosen: Sequence[Cell], work: Callable[[Cell], T]
) -> dict[Cell, T]:
    jobs = min(variants.settings_of(settings, cell.variant)[JOBS] for cell in chosen)
    with ThreadPoolExecutor(jobs) as pool:
        return dict(zip(chosen, pool.map(work, chosen)))


def _interpreters(settings: Settings, chosen: Sequence[Cell]) -> dict[Cell, Interpreter | Refusal]:
    """Each cell's Python, or why there is none. One that variants share is fetched once."""

    def obtain(cell: Cell) -> Interpreter | Refusal:
        fetch = variants.settings_of(settings, cell.variant)[FETCH]
        try:
            return fetching.obtain(cell.python, cell.arch, fetch=fetch)
        except Refusal as refusal:
            return refusal

    first = {(cell.python, cell.arch): cell for cell in reversed(chosen)}
    found = _side_by_side(settings, list(first.values()), obtain)
    return {cell: found[first[cell.python, cell.arch]] for cell in chosen}


def _builder(available: Iterable[Interpreter]) -> Interpreter:
    """The newest native cell's Python, since the project may not support the one that runs us."""

    def preference(interpreter: Interpreter) -> tuple[bool, bool, int]:
        name = PythonName.parse(interpreter.name)
        return name.implementation == "cpython", not name.free_threaded, name.minor

    native = [each for each in available if not each.is_foreign]
    return max(native, key=preference, default=interpreters.current())


def _unavailable(request: Request, cell: Cell, why: Refusal) -> report.CellVerdict:
    emulated = cell.arch != interpreters.host_arch()
    junit = request.junit(cell)
    junit.unlink(missing_ok=True)
    return _announce(CellRun(cell, junit, emulated, unavailable=why))


def _test(
    request: Request, cell: Cell, interpreter: Interpreter, wheels: Wheels
) -> report.CellVerdict:
    with console.progress(f"testing {cell}") as show:
        show("installing")
        cell_run = run_cell(
            request, cell, interpreter, wheels, lambda _, results: show(results.progress)
        )
    return _announce(cell_run)


def _announce(cell_run: CellRun) -> report.CellVerdict:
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
