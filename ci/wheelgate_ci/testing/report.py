# SPDX-License-Identifier: Apache-2.0
"""What a cell leaves behind: a verdict, JUnit XML, a log entry, and its place in the grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar
from xml.etree import ElementTree

from wheelgate.config.settings import Settings
from wheelgate.config.targets import ARCHS, PYTHONS
from wheelgate.host import joblog
from wheelgate.host.console import printable
from wheelgate.report import text
from wheelgate.report.findings import Finding, NotChecked, Report, Table
from wheelgate_ci.testing.outcome import CellRun
from wheelgate_ci.testing.rules import RULES
from wheelgate_ci.testing.settings import EXCLUDE, Cell, excluded

Entry = TypeVar("Entry", Finding, NotChecked)


@dataclass(frozen=True)
class Verdict:
    run: CellRun
    report: Report

    @property
    def status(self) -> str:
        if self.run.unavailable:
            return "unavailable"
        return "passed" if self.report.ok else "failed"

    @property
    def summary(self) -> str:
        run = self.run
        if not run.done:
            return self.status
        counts = [
            (len(run.results.failures), "failed"),
            (run.skipped, "skipped"),
            (run.results.left_out, "left out"),
        ]
        details = [f"{run.tests} run", *(f"{count} {word}" for count, word in counts if count)]
        return f"{self.status} ({', '.join(details)}; {run.seconds:.1f} s)"

    @property
    def as_json(self) -> dict[str, object]:
        run = self.run
        return {
            "python": run.cell.python,
            "arch": run.cell.arch,
            "status": self.status,
            "machine": run.machine,
            "emulated": run.emulated,
            "tests": run.tests,
            "skipped": run.skipped,
            "left_out": run.results.left_out,
            "seconds": round(run.seconds, 2),
            "wheel": run.wheel,
            "junit": str(run.junit),
        }


def conclude(run: CellRun) -> Verdict:
    """Judge a cell, and record it in its JUnit file and in the log."""
    report = RULES.run(run, artifact=str(run.cell))
    verdict = Verdict(run, report)
    _complete_junit(run, report)
    findings = text.render(replace(report, not_checked=[]), str(run.cell), text.plain)
    output = f"{verdict.summary}\n{findings}"
    joblog.record(str(run.cell), ok=report.ok, seconds=run.seconds, output=output)
    return verdict


def _complete_junit(run: CellRun, report: Report) -> None:
    """See to it that there is a file, and that it shows a failure if the cell failed."""
    try:
        suites = ElementTree.parse(run.junit).getroot()
        if report.ok or any(case.tag in ("failure", "error") for case in suites.iter()):
            return
    except (OSError, ElementTree.ParseError):
        suites = ElementTree.Element("testsuites")
    counts = {"tests": "1", "errors": str(int(not report.ok)), "time": f"{run.seconds:.3f}"}
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="wheelgate")
    case = ElementTree.SubElement(suite, "testcase", classname="wheelgate", name=str(run.cell))
    if not report.ok:
        error = ElementTree.SubElement(case, "error", message=report.errors[0].rule)
        error.text = printable("\n".join(finding.message for finding in report.errors))
    run.junit.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(suites).write(run.junit, encoding="utf-8", xml_declaration=True)


def combine(settings: Settings, verdicts: Sequence[Verdict]) -> Report:
    report = Report(fields={"cells": [verdict.as_json for verdict in verdicts]})
    for verdict in verdicts:
        report.extend(verdict.report)
    for cell, exclusion in excluded(settings).items():
        reason = exclusion.reason or f"left out by {EXCLUDE.key}"
        report.not_checked.append(NotChecked("tests-ran", reason, str(cell)))
    report.findings = _once_each(report.findings)
    report.not_checked = _once_each(report.not_checked)
    report.notes.append(f"JUnit XML is in {verdicts[0].run.junit.parent}")
    report.tables.append(_grid(settings, verdicts))
    return report


def _once_each(entries: Sequence[Entry]) -> list[Entry]:
    """What several cells have in common is said once, with all their names."""
    cells: dict[Entry, list[str]] = {}
    for entry in entries:
        cells.setdefault(replace(entry, artifact=None), []).append(entry.artifact or "")
    return [replace(entry, artifact=", ".join(names)) for entry, names in cells.items()]


def _grid(settings: Settings, verdicts: Sequence[Verdict]) -> Table:
    summaries = {verdict.run.cell: verdict.summary for verdict in verdicts}
    emulated = {verdict.run.cell.arch for verdict in verdicts if verdict.run.emulated}
    archs = settings[ARCHS]
    header = ["python", *(f"{arch} (emulated)" if arch in emulated else arch for arch in archs)]
    rows = [
        [python, *(summaries.get(Cell(python, arch), "excluded") for arch in archs)]
        for python in settings[PYTHONS]
    ]
    return Table(header, rows)
