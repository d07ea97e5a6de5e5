# SPDX-License-Identifier: Apache-2.0
"""Combines the coverage data of several cells, and holds it to the project's threshold."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError
from wheelgate.host import fetching, interpreters
from wheelgate.host.interpreters import Interpreter
from wheelgate.report.findings import ERROR, Finding, NotChecked, Report, Table
from wheelgate_ci.matrix import cells
from wheelgate_ci.testing import coverage, variants
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.environment import installed
from wheelgate_ci.testing.report import CellVerdict
from wheelgate_ci.testing.runner import Request
from wheelgate_ci.testing.settings import COVERAGE, FETCH
from wheelgate_ci.testing.wheels import Wheels

RULE = "coverage"
#: The name of the combined data file. `coverage html --data-file` and others can read it.
COMBINED = "combined.sqlite"
_SHARD = re.compile(r"-\d+of\d+$")
_MOST_ROWS = 20
_MOST_RANGES = 6


def of_run(
    request: Request,
    verdicts: Sequence[CellVerdict],
    pythons: Mapping[Cell, Interpreter],
    wheels: Wheels,
) -> Report:
    """The coverage of the cells that have just run."""
    settings = request.settings
    threshold = coverage.threshold(settings)
    if threshold is None:
        return Report()
    files = {each.run.cell: each.run.coverage for each in verdicts if each.run.coverage}
    if not files:
        return Report(not_checked=[NotChecked(RULE, "no native cell has measured it")])
    # The flags are left out, since they have replaced the project's own list of Pythons.
    absent = _absent(Settings(settings.project, environ={}), files)
    partial = f"{', '.join(map(str, absent))} did not run" if absent else ""
    if request.shard or request.arguments or not all(each.report.ok for each in verdicts):
        partial = "not every test has run and passed"
    newest = cells.builder(pythons[cell] for cell in files)
    cell = next(cell for cell in files if pythons[cell] == newest)
    out = files[cell].with_name(COMBINED)
    try:
        figures = _combine(settings, list(files.values()), cell, newest, wheels, out)
    except Refusal as refusal:
        return Report([Finding(RULE, ERROR, refusal.message, hint=refusal.hint)])
    return _judge(figures, threshold, partial)


def of_jobs(settings: Settings, folder: Path, here: Sequence[Cell], given: Wheels | None) -> Report:
    """The coverage of the cells whose data files CI jobs have left below `folder`."""
    threshold = coverage.threshold(settings)
    if threshold is None:
        raise UsageError("no cell measures coverage", hint=f"set {COVERAGE.key}")
    expected = {str(c): c for c in variants.cells(settings) if coverage.is_measured(settings, c)}
    files = {
        file: expected[name]
        for file in sorted(folder.rglob(f"*{coverage.SUFFIX}"))
        if (name := _SHARD.sub("", file.stem)) in expected
    }
    if not files:
        hint = "give it the --junit-dir of each job"
        raise Refusal(f"there is no coverage data in {folder}", hint=hint, rule=RULE)
    native = [cell for cell in here if cell.arch == interpreters.host_arch()] or here
    measuring = [cell for cell in native if coverage.is_measured(settings, cell)] or native
    cell = max(measuring, key=lambda cell: cells.preference(cell.python))
    interpreter = fetching.obtain(cell.python, cell.arch, fetch=settings[FETCH])
    with ExitStack() as stack:
        wheels = given or stack.enter_context(built(settings, cells.builder([interpreter])))
        figures = _combine(settings, list(files), cell, interpreter, wheels, folder / COMBINED)
    report = _judge(figures, threshold)
    for cell in _absent(settings, files.values()):
        report.not_checked.append(NotChecked(RULE, f"there is no data in {folder}", str(cell)))
    return report


def _absent(settings: Settings, measured: Iterable[Cell]) -> list[Cell]:
    """The cells that should have added to the coverage. One architecture stands for the other."""
    have = {replace(cell, arch="") for cell in measured}
    expected = (cell for cell in variants.cells(settings) if coverage.is_measured(settings, cell))
    return [cell for cell in expected if replace(cell, arch="") not in have]


def _combine(
    settings: Settings,
    files: Sequence[Path],
    cell: Cell,
    interpreter: Interpreter,
    wheels: Wheels,
    out: Path,
) -> Any:
    """coverage.py's figures for `files` together.

    It runs in the environment of `cell`, which has the project's version of it and its plug-ins.
    """
    own = variants.settings_of(settings, cell.variant)
    wheel = wheels.for_interpreter(interpreter)
    parts = [str(file.absolute()) for file in files]
    with installed(own, str(cell), interpreter, wheel, coverage.NEEDS) as (environment, _):
        return coverage.call(own, environment, "report", parts=parts, out=str(out.absolute()))


def _judge(figures: Mapping[str, Any], threshold: float, partial: str = "") -> Report:
    """`partial` says why the data is not the whole matrix's. A shortfall then proves nothing."""
    percent = figures["totals"]["percent_covered"]
    report = Report(fields={"coverage": {"percent": percent, "threshold": threshold}})
    short = f"coverage is {_shown(percent)}, below the {threshold:g}% of {COVERAGE.key}"
    if percent >= threshold:
        report.notes.append(f"Coverage is {_shown(percent)}, and {threshold:g}% is required.")
    elif partial:
        report.not_checked.append(NotChecked(RULE, f"{short}, but {partial}"))
    else:
        hint = f"test the lines that the table lists, or lower {COVERAGE.key}"
        report.findings.append(Finding(RULE, ERROR, short, hint=hint))
    report.tables.append(_table(figures))
    return report


def _table(figures: Mapping[str, Any]) -> Table:
    """The files that miss most, and the total."""

    def missed(each: Mapping[str, Any]) -> int:
        return int(each["missing_lines"] + each.get("missing_branches", 0))

    def row(name: str, each: Mapping[str, Any]) -> list[str]:
        lines = _ranges(each.get("missing", ()))
        return [name, _shown(each["percent_covered"]), str(missed(each)), lines]

    files = figures["files"]
    worst = sorted(
        (name for name in files if missed(files[name])), key=lambda name: -missed(files[name])
    )
    rows = [row(name, files[name]) for name in worst[:_MOST_ROWS]]
    rows.append(row(f"all {len(files)} files", figures["totals"]))
    return Table(["file", "covered", "missed", "lines not run"], rows)


def _shown(percent: float) -> str:
    """Rounded down, so that 99.99% never reads as all."""
    return f"{math.floor(round(percent * 10, 6)) / 10:g}%"


def _ranges(lines: Sequence[int]) -> str:
    runs = itertools.groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0])
    spans = [[line for _, line in run] for _, run in runs]
    texts = [f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans]
    return ", ".join(texts[:_MOST_RANGES]) + (", ..." if texts[_MOST_RANGES:] else "")
