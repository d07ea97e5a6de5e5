# SPDX-License-Identifier: Apache-2.0
"""Runs one cell many times over, and boils each run down to which tests failed."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.host import fetching
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.cell_run import CellRun
from wheelgate_ci.testing.resolution import Limits
from wheelgate_ci.testing.results import NOTHING_COLLECTED
from wheelgate_ci.testing.runner import Request, run_cell
from wheelgate_ci.testing.settings import FETCH, JUNIT_DIR, RESOLUTION, VARIANTS, uses_pytest
from wheelgate_ci.testing.variants import settings_of
from wheelgate_ci.testing.wheels import Wheels

#: Stands for a failure that belongs to no test, as when a conftest.py cannot be imported.
WHOLE_RUN = "the test command"
_SITE_PACKAGES = re.compile(r"(?<![^\s(\"'])[^\s(\"']*[/\\]site-packages[/\\]")


@dataclass(frozen=True)
class Outcome:
    #: The cause, for each test or module that failed.
    failures: Mapping[str, str] = field(default_factory=dict)
    passed: Collection[str] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    environment: Path | None = None
    #: Why the tests could not be started. The outcome then says nothing about them.
    obstacle: str = ""
    #: How a crash or the time limit ended the run, which leaves the later tests untried.
    cut_short: str = ""

    @classmethod
    def of(cls, run: CellRun) -> Outcome:
        if not run.done:
            return cls(obstacle=str(run.unavailable or run.not_set_up))
        results = run.results
        failures, cut_short = {**results.uncollected, **results.failures}, ""
        if not run.done.ok and run.done.returncode != NOTHING_COLLECTED:
            # A crash or a time-out leaves the test that was running unfinished.
            ended = run.done.failure("the test command", lines=12)
            failures = {**dict.fromkeys(results.running, ended), **failures} or {WHOLE_RUN: ended}
            if results.running or run.done.timed_out:
                cut_short = ended.partition("\n")[0]
        passed = results.ran - failures.keys()
        return cls(failures, passed, run.versions, run.environment, cut_short=cut_short)

    @property
    def is_green(self) -> bool:
        return bool(self.passed) and not self.failures

    @property
    def why_not_green(self) -> str:
        first = next((f"{test}: {gist(why)}" for test, why in self.failures.items()), "no test ran")
        return self.obstacle or first


def gist(cause: str) -> str:
    """The end of a failure's message, which is where its exception stands."""
    return _SITE_PACKAGES.sub("", "\n".join(cause.strip().splitlines()[-8:]))


def pins(versions: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(f"{name}=={version}" for name, version in sorted(versions.items()))


@dataclass(frozen=True)
class Bench:
    """The cell in which every run of one command takes place."""

    cell: Cell
    interpreter: Interpreter
    #: Takes what a run would otherwise leave in the checkout.
    scratch: Path

    @classmethod
    def set_up(cls, settings: Settings, python: str, variant: str, scratch: Path) -> Bench:
        interpreter = fetching.obtain(python, fetch=settings[FETCH])
        return cls(Cell.of(interpreter, variant), interpreter, scratch)

    def configured(self, settings: Settings, resolution: str | None = None) -> Settings:
        """The cell's settings, so that no variant can override what is asked for here."""
        own = settings_of(settings, self.cell.variant)
        return own.with_values(
            {JUNIT_DIR: str(self.scratch), RESOLUTION: resolution or own[RESOLUTION], VARIANTS: {}}
        )

    def run(
        self,
        settings: Settings,
        wheels: Wheels,
        limits: Limits | None = None,
        *,
        only: Collection[str] = (),
        arguments: Sequence[str] = (),
    ) -> Outcome:
        """Run the tests, or `only` those. Any limits take the place of the project's resolution."""
        settings = self.configured(settings, "highest" if limits else None)
        if uses_pytest(settings):
            arguments = ["--continue-on-collection-errors", "--maxfail=0", *arguments]
        chosen = () if WHOLE_RUN in only else tuple(only)
        request = Request(settings, arguments=arguments, limits=limits or Limits(), only=chosen)
        return Outcome.of(run_cell(request, self.cell, self.interpreter, wheels))
