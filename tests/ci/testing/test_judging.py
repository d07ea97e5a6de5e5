# SPDX-License-Identifier: Apache-2.0
"""Verdicts on runs that are hard to bring about for real."""

from dataclasses import replace

import pytest

from wheelgate.host.process import Completed
from wheelgate.report.findings import Report
from wheelgate_ci.matrix import summary
from wheelgate_ci.testing import report, results
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.cell_run import CellRun
from wheelgate_ci.testing.rules import RULES


@pytest.fixture
def run(tmp_path):
    return CellRun(
        Cell("3.10", "arm64"),
        tmp_path / "junit.xml",
        emulated=True,
        environment=tmp_path,
        done=Completed((), 0, b"", b"", 1.0),
        results=results.Results(prefixes={str(tmp_path)}, selected=["a"], ran={"a"}),
        facts=results.ProcessFacts(("3.10",), ("aarch64",)),
    )


def errors(run):
    return {finding.rule: finding.message for finding in RULES.run(run).findings}


def test_a_sound_run_passes(run):
    assert errors(run) == {}


@pytest.mark.parametrize("facts", [(("3.10",), ("x86_64",)), (("3.11",), ("aarch64",)), ((), ())])
def test_the_test_process_must_be_what_the_cell_claims(run, facts):
    run.facts = results.ProcessFacts(*facts)
    assert set(errors(run)) == {"cell-interpreter"}


def test_a_pytest_of_another_environment_does_not_count(run):
    run.results.prefixes.add("/gone")
    assert "ran in /gone" in errors(run)["cell-interpreter"]


@pytest.mark.parametrize(("timed_out", "rule"), [(True, "tests-timeout"), (False, "tests-pass")])
def test_a_hang_or_a_crash_names_the_test(run, timed_out, rule):
    run.done = Completed((), -9, b"", b"", 1.0, timed_out)
    run.results.running.add("tests/test_a.py::test_b")
    assert "in tests/test_a.py::test_b" in errors(run)[rule]


def test_a_command_that_runs_no_known_runner_fails(run):
    run.results = results.Results()
    assert errors(run) == {"tests-ran": "no test ran"}


def test_a_failure_that_cells_share_is_reported_once(run):
    run.results.failures["test_a.py::test"] = "assert 0"
    other = replace(
        run, cell=Cell("3.9", "arm64"), facts=results.ProcessFacts(("3.9",), ("aarch64",))
    )
    combined = summary.combine([*map(report.conclude, [other, run])], {}, Report())
    assert [finding.artifact for finding in combined.findings] == ["3.9-arm64, 3.10-arm64"]
    assert [cell["status"] for cell in combined.fields["cells"]] == ["failed", "failed"]


@pytest.mark.parametrize(
    ("addopts", "deselected", "listed"),
    [("-k a", 2, True), ("--ignore=tests/b", 0, True), ("tests", 0, True), ("-v -n 2", 0, False)],
)
def test_what_pytest_addopts_leaves_out_is_listed(run, addopts, deselected, listed):
    run.addopts, run.results.deselected = addopts, deselected
    gaps = [addopts in gap.reason for gap in RULES.run(run).not_checked]
    assert gaps == ([True] if listed else [])


def test_a_failure_in_unittests_summary_counts_where_no_test_was_heard(run):
    run.results = results.Results()
    run.done = Completed((), 0, b"", b"Ran 2 tests in 0.1s\n\nFAILED (failures=1)\n", 1.0)
    assert set(errors(run)) == {"tests-pass"}


def test_unittests_skips_are_not_counted_as_run():
    assert results.unittest_counts("Ran 3 tests in 0.001s\n\nOK (skipped=2)\n") == (1, 2)
