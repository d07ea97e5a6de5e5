# SPDX-License-Identifier: Apache-2.0
"""The sets of rules, and the model that each one judges."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property

from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.sdist import Sdist
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.gate.code.language import Lint
from wheelgate.gate.code.mentions import Mentions
from wheelgate.gate.code.program import Program
from wheelgate.gate.comparing.baseline import Comparison
from wheelgate.gate.comparing.checkout import Checkout
from wheelgate.gate.policy import Policy
from wheelgate.gate.trials.results import Trials
from wheelgate.report.findings import ERROR, WARNING, Report, Severity
from wheelgate.report.rules import Ignore, RuleSet

#: A wheel that fails one of these cannot be read any further, so they cannot be ignored.
FOUNDATIONS = ("filename", "archive", "dist-info", "metadata")


@dataclass(frozen=True)
class Release:
    """All the files that are being verified."""

    artifacts: Artifacts
    policy: Policy
    #: The wheels that can be read.
    wheels: Sequence[Wheel]
    #: The wheels of the release before it, if they were given.
    baseline: Sequence[Wheel] = ()


@dataclass(frozen=True)
class Code:
    """A readable wheel, with what is known of its code."""

    wheel: Wheel
    program: Program
    linting: Future[Lint]
    #: The distributions that have each top-level module, where the wheel was installed.
    installed: Mapping[str, set[str]] | None
    #: The earlier release's wheel that is most like it, if a baseline was given.
    baseline: Wheel | None = None

    @cached_property
    def old_program(self) -> Program | None:
        return Program(self.baseline) if self.baseline else None

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.program)

    @property
    def lint(self) -> Lint:
        """If ruff could not run, each rule that asks for this fails."""
        return self.linting.result()


@dataclass(frozen=True)
class Source:
    """An sdist, and the readable wheels of its release."""

    sdist: Sdist
    wheels: Sequence[Wheel]


@dataclass(frozen=True)
class Rebuild:
    """The result of building a wheel from the sdist."""

    #: What building the sdist gave.
    outcome: Wheel | Refusal
    #: The release's wheel that is most like it.
    wheel: Wheel | None = None


@dataclass(frozen=True)
class Outcome:
    """What all other rules found, for judging the ignores."""

    report: Report
    ignores: Sequence[Ignore]
    #: The rules that were given something to judge.
    applied: set[str]


RELEASE = RuleSet[Release]("verify: the set of files")
WHEEL = RuleSet[Wheel]("verify: a wheel", hook="wheel")
CODE = RuleSet[Code]("verify: code and binaries")
INSTALL = RuleSet[Trials]("verify: installing and importing")
SDIST = RuleSet[Source]("verify: the sdist")
REBUILD = RuleSet[Rebuild]("verify: building the sdist")
BASELINE = RuleSet[Comparison]("verify: against a baseline")
BASELINE_FILES = RuleSet[Release]("verify: against a baseline")
CHECKOUT = RuleSet[Checkout]("verify: against the checkout")
IGNORES = RuleSet[Outcome]("verify: ignores")


def error_if(certain: object) -> Severity:
    return ERROR if certain else WARNING


def warning_if(doubtful: object) -> Severity:
    return WARNING if doubtful else ERROR


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items joined by commas, with a count of the rest."""
    words = list(map(str, items))
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more
