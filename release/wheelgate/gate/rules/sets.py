# SPDX-License-Identifier: Apache-2.0
"""The sets of rules, and the model that each one judges."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.sdist import Sdist
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.gate.code.language import Lint
from wheelgate.gate.code.program import Program
from wheelgate.gate.policy import Policy
from wheelgate.gate.trials import Trials
from wheelgate.report.findings import ERROR, WARNING, Report, Severity
from wheelgate.report.rules import Ignore, RuleSet

#: A wheel that fails one of these cannot be read any further, so they cannot be ignored.
FOUNDATIONS = ("filename", "archive", "dist-info", "metadata")


@dataclass(frozen=True)
class Release:
    artifacts: Artifacts
    policy: Policy
    #: The wheels that can be read.
    wheels: Sequence[Wheel]


@dataclass(frozen=True)
class Code:
    wheel: Wheel
    program: Program
    linting: Future[Lint]
    #: The distributions that have each top-level module, where the wheel was installed.
    installed: Mapping[str, set[str]] | None

    @property
    def lint(self) -> Lint:
        """If ruff could not run, each rule that asks for this fails."""
        return self.linting.result()


@dataclass(frozen=True)
class Source:
    sdist: Sdist
    wheels: Sequence[Wheel]


@dataclass(frozen=True)
class Rebuild:
    #: What building the sdist gave.
    outcome: Wheel | Refusal
    #: The release's wheel that is most like it.
    wheel: Wheel | None = None


@dataclass(frozen=True)
class Change:
    old: Wheel
    new: Wheel


@dataclass(frozen=True)
class Outcome:
    report: Report
    ignores: Sequence[Ignore]
    #: The rules that were given something to judge.
    applied: set[str]


RELEASE = RuleSet[Release]("verify: the set of files")
WHEEL = RuleSet[Wheel]("verify: a wheel", hook="wheel")
CODE = RuleSet[Code]("verify: code and binaries")
INSTALL = RuleSet[Trials]("verify: installing")
SDIST = RuleSet[Source]("verify: the sdist")
REBUILD = RuleSet[Rebuild]("verify: building the sdist")
BASELINE = RuleSet[Change]("verify: against a baseline")
IGNORES = RuleSet[Outcome]("verify: ignores")


def error_if(certain: object) -> Severity:
    return ERROR if certain else WARNING


def warning_if(doubtful: object) -> Severity:
    return WARNING if doubtful else ERROR


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few, for a message."""
    words = list(map(str, items))
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more
