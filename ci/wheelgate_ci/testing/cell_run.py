# SPDX-License-Identifier: Apache-2.0
"""All that is known of one cell after its run: the model that the rules judge."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.host.process import Completed
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.locks import Lock
from wheelgate_ci.testing.results import ProcessFacts, Results, unittest_counts


@dataclass
class CellRun:
    cell: Cell
    junit: Path
    emulated: bool
    #: Why there is no interpreter, or no wheel for it.
    unavailable: Refusal | None = None
    #: Why the wheel was not built or installed.
    not_set_up: Refusal | None = None
    wheel: str | None = None
    #: HEAD of the checkout, if there is one.
    commit: str | None = None
    environment: Path | None = None
    #: The version of each distribution in the environment.
    versions: dict[str, str] = field(default_factory=dict)
    lock: Lock | None = None
    #: In a `lowest` cell, the floors that lie below what was installed.
    untested_floors: list[str] = field(default_factory=list)
    #: The options that PYTEST_ADDOPTS gave to pytest.
    addopts: str = ""
    #: The test command, if it came to that.
    done: Completed | None = None
    results: Results = field(default_factory=Results)
    facts: ProcessFacts = field(default_factory=ProcessFacts)
    #: The data file, if coverage was measured.
    coverage: Path | None = None
    seconds: float = 0.0

    @property
    def machine(self) -> str | None:
        return next(iter(self.facts.machines), None)

    @property
    def tests(self) -> int:
        """How many tests ran, to pass or to fail."""
        return self._counts[0]

    @property
    def skipped(self) -> int:
        return self._counts[1]

    @property
    def _counts(self) -> tuple[int, int]:
        if self.done and self.results.selected is None and not self.results.times:
            return unittest_counts(self.done.output)
        return len(self.results.ran), len(self.results.skipped)
