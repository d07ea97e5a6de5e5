# SPDX-License-Identifier: Apache-2.0
"""Says whether the failing tests fail at a given commit with given dependencies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelgate.config.settings import Settings
from wheelgate.errors import WheelgateError
from wheelgate.host import console
from wheelgate_ci.diagnosis.bisect.clone import Clone
from wheelgate_ci.diagnosis.experiment import WHOLE_RUN, Bench, Outcome
from wheelgate_ci.testing import lock_files
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.environment import installed
from wheelgate_ci.testing.resolution import Limits
from wheelgate_ci.testing.wheels import Wheels

#: Runs that the search leaves unused of this many go to ruling out a flaky test.
_USUAL_RUNS = 12
_MOST_REPEATS = 6


class State(NamedTuple):
    commit: str
    #: None for the versions that the project's own settings give.
    limits: Limits | None = None


class Observation(NamedTuple):
    state: State
    outcome: Outcome
    #: Those of the followed tests that failed.
    failing: Sequence[str]


class Flaky(Exception):
    """The same state gave two answers."""


@dataclass
class Tester:
    clone: Clone
    bench: Bench
    arguments: Sequence[str]
    stack: ExitStack
    #: The failing tests that the search follows.
    followed: Sequence[str] = ()
    #: Whether they fail only when the other tests run too.
    need_company: bool = False
    runs: int = 0
    #: Why, for each thing that could not be tried.
    skipped: dict[str, str] = field(default_factory=dict)
    _built: tuple[str, Settings, Wheels] | None = None

    def run(self, state: State, label: str) -> Outcome:
        self.runs += 1
        only = () if self.need_company else self.followed
        with console.progress(f"run {self.runs}: {label}"):
            try:
                settings, wheels = self._build(state.commit)
                return self.bench.run(
                    settings, wheels, state.limits, only=only, arguments=self.arguments
                )
            except WheelgateError as error:
                return Outcome(obstacle=error.message)

    def observe(self, state: State, label: str) -> Observation | None:
        """None, with a note in `skipped`, if the run says nothing about the followed tests.

        A test that does not exist at that commit does not fail there.
        """
        outcome = self.run(state, label)
        failing = [test for test in self.followed if test in outcome.failures]
        files = {test.partition("::")[0] for test in self.followed}
        blocked = files.union([WHOLE_RUN]) & outcome.failures.keys()
        if outcome.obstacle or (blocked and not failing):
            self.skipped[label] = outcome.why_not_green
            return None
        return Observation(state, outcome, failing)

    def confirm(self, good: Observation, bad: Observation, repeats: int = 0) -> None:
        """Run both sides of a boundary again. Raises Flaky if either changes its answer."""
        repeats = repeats or min(max(_USUAL_RUNS - self.runs, 2), _MOST_REPEATS)
        # Twice in a row, or a test that fails on every second run would keep in step.
        for side in [bad, good, good, bad, bad, good][:repeats]:
            again = self.observe(side.state, "the same again, to rule out chance")
            if again and bool(again.failing) != bool(side.failing):
                raise Flaky

    @property
    def package(self) -> str:
        """The name of the project's own wheel."""
        return self._build(self.clone.tip)[1].for_interpreter(self.bench.interpreter).filename.name

    def versions_at(self, commit: str, moment: str) -> Mapping[str, str]:
        """What that commit's lock file installs, or else what the index had at that moment."""
        with console.progress("finding the dependencies of the good commit"):
            settings, wheels = self._build(commit)
            is_locked = bool(lock_files.committed(settings.project))
            settings = self.bench.configured(settings, "locked" if is_locked else "highest")
            python, limits = self.bench.interpreter, Limits(date=None if is_locked else moment)
            wheel = wheels.for_interpreter(python)
            with installed(settings, str(self.bench.cell), python, wheel, None, limits) as made:
                return made[1].versions

    def _build(self, commit: str) -> tuple[Settings, Wheels]:
        """A search among dependencies stays at one commit, and builds it once."""
        if not self._built or self._built[0] != commit:
            self._built = None
            self.stack.close()
            settings = self.clone.check_out(commit)
            wheels = self.stack.enter_context(built(settings, self.bench.interpreter))
            self._built = commit, settings, wheels
        return self._built[1:]


@contextmanager
def tester_for(clone: Clone, bench: Bench, arguments: Sequence[str]) -> Iterator[Tester]:
    with ExitStack() as stack:
        yield Tester(clone, bench, arguments, stack)
