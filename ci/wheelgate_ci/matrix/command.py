# SPDX-License-Identifier: Apache-2.0
"""`wheelgate matrix`: build once, then test the wheel in each cell."""

from __future__ import annotations

import argparse
from contextlib import ExitStack
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.config.targets import ARCHS, PYTHONS, SYSTEMS
from wheelgate.errors import Refusal
from wheelgate.host import console, interpreters
from wheelgate.host.interpreters import Interpreter
from wheelgate.report.findings import ERROR, Finding, Report, Table
from wheelgate_ci.matrix import cells, coverage, summary
from wheelgate_ci.testing import green_runs, report, sharding, variants
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.cell_run import CellRun
from wheelgate_ci.testing.runner import Request, run_cell
from wheelgate_ci.testing.settings import JOBS, JUNIT_DIR, TIMEOUT
from wheelgate_ci.testing.wheels import GivenWheels, Wheels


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
        "--defer-coverage",
        action="store_true",
        help="measure, and leave the verdict to a later job",
    )
    parser.add_argument(
        "--combine-coverage",
        metavar="DIR",
        help="judge the cells' data below DIR, and test nothing",
    )
    parser.add_argument(
        "arguments", nargs="*", metavar="-- ARGUMENT", help="added to the test command"
    )


def run(args: argparse.Namespace, settings: Settings) -> Report:
    settings.project.require()
    if args.list:
        return summary.listing(variants.cells(settings, args.variant))
    chosen, not_run = cells.here(settings, args.variant)
    given = GivenWheels(settings, args.dist) if args.dist is not None else None
    if args.combine_coverage is not None:
        return coverage.of_jobs(settings, Path(args.combine_coverage), chosen, given)
    pythons = cells.obtain_interpreters(settings, chosen)
    if args.fetch_only:
        return _interpreter_report(pythons)

    request = Request(settings, args.shard, args.arguments, coverage=True)
    available = {cell: each for cell, each in pythons.items() if isinstance(each, Interpreter)}
    verdicts = {
        cell: _unavailable(request, cell, why)
        for cell, why in pythons.items()
        if isinstance(why, Refusal)
    }
    measured = Report()
    if available:
        with ExitStack() as stack:
            wheels = given or stack.enter_context(
                built(settings, cells.builder(available.values()))
            )
            # Emulated cells take longest, so they start first.
            order = sorted(available, key=lambda cell: not available[cell].is_foreign)
            verdicts |= cells.side_by_side(
                settings, order, lambda cell: _test(request, cell, available[cell], wheels)
            )
            if not args.defer_coverage:
                measured = coverage.of_run(request, list(verdicts.values()), available, wheels)
    return summary.combine([verdicts[cell] for cell in chosen], not_run, measured)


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
    verdict = _announce(cell_run)
    green_runs.record(request, verdict)
    return verdict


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
