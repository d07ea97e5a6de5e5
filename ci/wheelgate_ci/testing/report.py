# SPDX-License-Identifier: Apache-2.0
"""What a cell leaves behind: a verdict, JUnit XML and a log entry."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from xml.etree import ElementTree

from wheelgate.host import joblog
from wheelgate.host.console import printable
from wheelgate.report import text
from wheelgate.report.findings import Report
from wheelgate_ci.testing.cell_run import CellRun
from wheelgate_ci.testing.results import Results
from wheelgate_ci.testing.rules import RULES


@dataclass(frozen=True)
class CellVerdict:
    """A cell's run, and what the rules made of it."""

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
            **asdict(run.cell),
            "status": self.status,
            "machine": run.machine,
            "emulated": run.emulated,
            "tests": run.tests,
            "skipped": run.skipped,
            "left_out": run.results.left_out,
            "deselected": run.results.deselected,
            "seconds": round(run.seconds, 2),
            "wheel": run.wheel,
            "junit": str(run.junit),
            "commit": run.commit,
            "versions": run.versions,
        }


def conclude(run: CellRun) -> CellVerdict:
    """Judge a cell, and record it in its JUnit file and in the log."""
    report = RULES.run(run, artifact=str(run.cell))
    verdict = CellVerdict(run, report)
    _complete_junit(run, report)
    findings = text.render(replace(report, not_checked=[]), str(run.cell), text.plain)
    output = f"{verdict.summary}\n{findings}"
    joblog.record(str(run.cell), ok=report.ok, seconds=run.seconds, output=output)
    return verdict


def _complete_junit(run: CellRun, report: Report) -> None:
    """See to it that there is a file, and that it shows a failure if the cell failed."""
    try:
        suites = ElementTree.parse(run.junit).getroot()
    except (OSError, ElementTree.ParseError):
        suites = _junit_of(run.results)
    shows_failure = any(case.tag in ("failure", "error") for case in suites.iter())
    if not len(suites) or not (report.ok or shows_failure):
        _add_verdict(suites, run, report)
    run.junit.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(suites).write(run.junit, encoding="utf-8", xml_declaration=True)


def _junit_of(results: Results) -> ElementTree.Element:
    """For a runner that writes no JUnit XML, such as unittest's, or that did not get to."""
    suites = ElementTree.Element("testsuites")
    if not results.times:
        return suites
    counts = len(results.times), len(results.failures), len(results.skipped)
    attributes = dict(zip(("tests", "failures", "skipped"), map(str, counts)))
    suite = ElementTree.SubElement(suites, "testsuite", attributes, name="tests")
    for test, seconds in results.times.items():
        owner, _, name = printable(test).rpartition("::" if "::" in test else ".")
        case = ElementTree.SubElement(
            suite, "testcase", classname=owner, name=name, time=f"{seconds:.3f}"
        )
        if test in results.failures:
            ElementTree.SubElement(case, "failure", message=printable(results.failures[test]))
        elif test in results.skipped:
            ElementTree.SubElement(case, "skipped")
    return suites


def _add_verdict(suites: ElementTree.Element, run: CellRun, report: Report) -> None:
    counts = {"tests": "1", "errors": str(int(not report.ok)), "time": f"{run.seconds:.3f}"}
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="wheelgate")
    case = ElementTree.SubElement(suite, "testcase", classname="wheelgate", name=str(run.cell))
    if not report.ok:
        error = ElementTree.SubElement(case, "error", message=report.errors[0].rule)
        error.text = printable("\n".join(finding.message for finding in report.errors))
