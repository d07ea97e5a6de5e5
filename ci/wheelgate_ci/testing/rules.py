# SPDX-License-Identifier: Apache-2.0
"""What must hold for a cell to pass."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from wheelgate.host.interpreters import arch_of
from wheelgate.report.rules import Problem, RuleSet, Skip, Verdict
from wheelgate_ci.testing.cell_run import CellRun
from wheelgate_ci.testing.results import NOTHING_COLLECTED, unittest_failed
from wheelgate_ci.testing.settings import COMMAND, EMULATED_SKIP, TIMEOUT

RULES = RuleSet[CellRun]("matrix")
rule = RULES.rule

_LINES_OF_A_CAUSE = 8
# Options and paths with which pytest collects less, and reports nothing as deselected.
_NARROWING = re.compile(
    r"(^|\s)(--(ignore|lf|last-failed|override-ini|config-file|rootdir)|-[oc]|[^-\s]\S*(/|\.py)|tests?\b)"
)
_WHOLE_OUTPUT = "`wheelgate log --failed` has the whole output"


@rule("cell-available")
def cell_available(run: CellRun) -> Iterator[Problem]:
    """Each cell has an interpreter of its version and architecture, and a wheel that fits it.

    Usually qemu or a Python is missing, or a project with native code has no wheel for an emulated
    cell. Install what the hint names, pass `--dist`, or leave the cell out with `tests.exclude`.
    """
    if run.unavailable:
        yield Problem(run.unavailable.message, hint=run.unavailable.hint)


@rule("cell-install", needs=["cell-available"])
def cell_install(run: CellRun) -> Iterator[Problem]:
    """The wheel builds, and installs in the cell together with the test dependencies.

    Usually a dependency has no release for this Python, or no wheel for this architecture. Give it
    an environment marker, or leave the cell out with `tests.exclude`.
    """
    if run.not_set_up:
        yield Problem(run.not_set_up.message, hint=run.not_set_up.hint)


@rule("lock-current", needs=["cell-install"])
def lock_current(run: CellRun) -> Iterator[Verdict]:
    """The lock file that a cell installs from agrees with what the project declares.

    Usually a requirement was edited, and `uv lock` or `poetry lock` was not run. The tests still
    run, with the locked versions where they can. Set `tests.resolution` to do without the lock.
    """
    if run.lock and run.lock.stale:
        message = f"{run.lock.name} is stale: {run.lock.stale}"
        yield Problem(message, run.lock.name, hint="lock again, and commit the file")
    elif run.lock and run.lock.unverified:
        yield Skip(f"{run.lock.name} may be stale: {run.lock.unverified}")


@rule("tests-timeout", needs=["cell-install"])
def tests_timeout(run: CellRun) -> Iterator[Problem]:
    """The test command ends within `tests.timeout`.

    The message names the test that was running. Emulated cells are about ten times slower, and
    `tests.emulated-skip` lets them leave out the tests of a marker.
    """
    if run.done and run.done.timed_out:
        message = f"the test command {run.done.outcome}{_in_test(run)}"
        yield Problem(message, hint=f"mend the test that hangs, or raise {TIMEOUT.key}")


@rule("tests-pass", needs=["cell-install"])
def tests_pass(run: CellRun) -> Iterator[Problem]:
    """No test fails, every module is collected, and the test command exits with status 0.

    `wheelgate matrix --python VERSION --arch ARCH` runs the one cell again. A module that only a
    cell cannot import is usually missing from the wheel, or an undeclared dependency.
    """
    causes = {**run.results.uncollected, **run.results.failures}
    for test, cause in causes.items():
        what = "failed" if test in run.results.failures else "cannot be collected"
        shown = "\n".join(cause.splitlines()[:_LINES_OF_A_CAUSE])
        # unittest names a test by its module, and not by its file.
        path = test.partition("::")[0] if "::" in test or test in run.results.uncollected else None
        yield Problem(f"{test or '.'} {what}: {shown}", path, hint=_WHOLE_OUTPUT)
    done = run.done
    if not done or causes or done.timed_out or _found_no_test(run):
        return
    if not done.ok or (not run.results.ran and unittest_failed(done.output)):
        yield Problem(done.failure("the test command") + _in_test(run, "\n"), hint=_WHOLE_OUTPUT)


@rule("tests-ran", needs=["cell-install"])
def tests_ran(run: CellRun) -> Iterator[Verdict]:
    """At least one test ran, and so did each that was selected and not skipped.

    Usually `testpaths` is wrong, a marker deselects everything, or a test ends the process. The
    command must run pytest or unittest, since no other runner's tests can be counted.
    """
    results = run.results
    if results.left_out:
        yield Skip(f"{_tests(results.left_out)} left out by {EMULATED_SKIP.key}")
    if run.skipped:
        yield Skip(f"{_tests(run.skipped)} skipped")
    if results.deselected:
        by = (
            f"pytest's options, with PYTEST_ADDOPTS={run.addopts}"
            if run.addopts
            else "pytest's options"
        )
        yield Skip(f"{_tests(results.deselected)} deselected by {by}")
    elif results.selected and _NARROWING.search(run.addopts):
        yield Skip(f"tests may be left out by PYTEST_ADDOPTS={run.addopts}")
    yield from map(Skip, run.untested_floors)
    if not run.done or not (run.done.ok or _found_no_test(run)):
        return
    if not run.tests:
        hint = f"`wheelgate tests list` shows the tests; {COMMAND.key} must run pytest or unittest"
        yield Problem("no test ran", hint=hint)
    elif results.unfinished:
        yield Problem(
            f"the test command ended early{_in_test(run)}: {_tests(len(results.unfinished))} "
            f"did not run, from {results.unfinished[0]}",
            hint="look for a call of pytest.exit or os._exit",
        )
    elif results.running:
        yield Problem(
            f"the test command ended early{_in_test(run)}", hint="look for a call of os._exit"
        )


@rule("cell-interpreter", needs=["cell-install"])
def cell_interpreter(run: CellRun) -> Iterator[Problem]:
    """The tests ran in the cell's environment, and on its Python version and machine.

    Usually `tests.command` starts a tool that makes an environment of its own, such as tox, or one
    that is not among the test dependencies and so is found elsewhere on PATH.
    """
    if not run.tests or not run.environment:
        return
    hint = f"let {COMMAND.key} start `python`, or a program of the test dependencies"
    own = run.environment.resolve()
    elsewhere = [prefix for prefix in run.results.prefixes if Path(prefix).resolve() != own]
    if elsewhere or not run.machine:
        place = elsewhere[0] if elsewhere else "another Python"
        yield Problem(f"the tests ran in {place}, not in the cell's environment", hint=hint)
    elif (run.facts.pythons[0], arch_of(run.machine)) != (run.cell.python, run.cell.arch):
        yield Problem(f"the tests ran on {run.facts.pythons[0]} on {run.machine}", hint=hint)


@rule("wheel-imported", needs=["cell-install"])
def wheel_imported(run: CellRun) -> Iterator[Problem]:
    """The tests took the project's modules from the installed wheel, and none from the checkout.

    Ordinary imports always reach the wheel. This finds a module that was loaded by its path, or
    under another name such as `src.demo`. Import it by the name that users do.
    """
    for path in run.facts.strays:
        yield Problem(
            f"{path} was loaded from the checkout, so the wheel's copy was not tested",
            path,
            hint="import it by the name that the wheel gives it",
        )


def _found_no_test(run: CellRun) -> bool:
    return run.done is not None and run.done.returncode == NOTHING_COLLECTED and not run.tests


def _in_test(run: CellRun, lead: str = " ") -> str:
    return f"{lead}in {', '.join(sorted(run.results.running))}" if run.results.running else ""


def _tests(count: int) -> str:
    return "1 test" if count == 1 else f"{count} tests"
