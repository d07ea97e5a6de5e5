# SPDX-License-Identifier: Apache-2.0
"""All that is known of one cell after its run: the model that the rules judge."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.host.process import Completed
from wheelgate_ci.testing.cell import Cell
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
    environment: Path | None = None
    #: The test command, if it came to that.
    done: Completed | None = None
    results: Results = field(default_factory=Results)
    facts: ProcessFacts = field(default_factory=ProcessFacts)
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
        if self.done and not self.results.prefixes:
            return unittest_counts(self.done.output)
        return len(self.results.ran), len(self.results.skipped)
