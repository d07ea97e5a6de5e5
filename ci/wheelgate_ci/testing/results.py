# SPDX-License-Identifier: Apache-2.0
"""What a test command reported of itself."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

#: The exit status of pytest, and of unittest, when there is no test.
NOTHING_COLLECTED = 5
_UNITTEST_SUMMARY = re.compile(r"^Ran (\d+) tests? in \S+\s+(?:OK|FAILED)(.*)", re.MULTILINE)


@dataclass
class Results:
    """Each test's outcome, built up from our plugins' events while they arrive."""

    #: `sys.prefix` of each test runner that the command started.
    prefixes: set[str] = field(default_factory=set)
    #: None until a collection has ended.
    selected: list[str] | None = None
    #: The files that hold tests, in any shard.
    files: set[str] = field(default_factory=set)
    #: How many tests `emulated-skip` left out, and how many `-k`, `-m` and the like did.
    left_out: int = 0
    deselected: int = 0
    #: The file of each module that was loaded before collection, by name.
    loaded: dict[str, str] = field(default_factory=dict)
    #: The cause, for each module that could not be collected.
    uncollected: dict[str, str] = field(default_factory=dict)
    #: The cause, for each test that failed.
    failures: dict[str, str] = field(default_factory=dict)
    ran: set[str] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)
    running: set[str] = field(default_factory=set)
    times: dict[str, float] = field(default_factory=dict)
    _offset: int = 0

    @property
    def unfinished(self) -> list[str]:
        return [t for t in self.selected or () if t not in self.ran and t not in self.skipped]

    @property
    def progress(self) -> str:
        if self.selected is None:
            return "collecting"
        failed = f", {len(self.failures)} failed" if self.failures else ""
        return f"{len(self.selected) - len(self.unfinished)}/{len(self.selected)}{failed}"

    def catch_up(self, events: Path) -> None:
        with events.open("rb") as lines:
            lines.seek(self._offset)
            for line in lines:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    self._take(json.loads(line))

    def _take(self, event: dict[str, Any]) -> None:
        kind = event["event"]
        if kind == "began":
            self.prefixes.add(event["prefix"])
        elif kind == "loaded":
            self.loaded.update(event["modules"])
        elif kind == "selected":
            self.selected = list(dict.fromkeys([*(self.selected or ()), *event["tests"]]))
            self.files.update(event["files"])
            self.left_out = max(self.left_out, event["left_out"])
            self.deselected = max(self.deselected, event["deselected"])
        elif kind == "uncollected":
            self.uncollected[event["test"]] = event["message"]
        elif kind == "skipped-module":
            self.skipped.add(event["test"])
        elif kind == "start":
            self.running.add(event["test"])
        else:
            self._take_phase(event)

    def _take_phase(self, event: dict[str, Any]) -> None:
        test, when, outcome = event["test"], event["when"], event["outcome"]
        if outcome == "failed":
            self.failures.setdefault(test, event["message"])
        if event["subtest"]:
            return
        self.times[test] = self.times.get(test, 0.0) + event["seconds"]
        if outcome == "skipped":
            self.skipped.add(test)
        elif when == "call" or outcome == "failed":
            self.ran.add(test)
        if when not in ("setup", "call"):
            self.running.discard(test)


@dataclass(frozen=True)
class ProcessFacts:
    """What the import guard recorded about the cell's Python processes, without repeats."""

    pythons: tuple[str, ...] = ()
    machines: tuple[str, ...] = ()
    #: Files of the checkout that were imported in place of the wheel's.
    strays: tuple[str, ...] = ()

    @classmethod
    def read(cls, file: Path) -> ProcessFacts:
        lines = dict.fromkeys(os.fsdecode(file.read_bytes()).splitlines())
        facts = [line.partition(" ") for line in lines]
        keys = ("python", "machine", "stray")
        return cls(*(tuple(value for key, _, value in facts if key == each) for each in keys))


def unittest_failed(output: str) -> bool:
    return any("FAILED" in summary[0] for summary in _UNITTEST_SUMMARY.finditer(output))


def unittest_counts(output: str) -> tuple[int, int]:
    """How many tests ran and how many were skipped, by unittest's closing lines.

    This serves only a runner whose tests all ran where our plugin could not listen.
    """
    summaries = _UNITTEST_SUMMARY.findall(output)
    skipped = sum(int(n) for _, notes in summaries for n in re.findall(r"skipped=(\d+)", notes))
    return max(sum(int(count) for count, _ in summaries) - skipped, 0), skipped
