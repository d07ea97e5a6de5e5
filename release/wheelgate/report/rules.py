# SPDX-License-Identifier: Apache-2.0
"""Rules, and the one runner that applies them.

A rule is a function from a read-only model to problems. Its docstring is its reference entry.
"""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Generic, TypeVar, Union

from wheelgate.config import plugins
from wheelgate.errors import UsageError, WheelgateError
from wheelgate.host import joblog
from wheelgate.report.findings import ERROR, Finding, NotChecked, Report, Severity

Model = TypeVar("Model")


@dataclass(frozen=True)
class Problem:
    """What a rule yields for a fault. `severity` overrides the rule's own."""

    message: str
    path: str | None = None
    line: int | None = None
    hint: str = ""
    severity: Severity | None = None


@dataclass(frozen=True)
class Skip:
    """What a rule yields for something that it could not judge."""

    reason: str


Verdict = Union[Problem, Skip]
Check = Callable[[Model], Iterable[Verdict]]


@dataclass(frozen=True)
class Ignore:
    """Silences a rule's findings, on every path or on those that match a pattern."""

    rule: str
    reason: str
    path: str | None = None

    def matches(self, finding: Finding) -> bool:
        on_path = self.path is None or fnmatchcase(finding.path or "", self.path)
        return finding.rule == self.rule and on_path


@dataclass(frozen=True)
class Rule(Generic[Model]):
    name: str
    check: Check[Model]
    severity: Severity = ERROR
    needs: Sequence[str] = ()

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.check) or ""

    def apply(self, model: Model, artifact: str | None = None) -> Report:
        report = Report()
        for verdict in self._verdicts(model):
            if isinstance(verdict, Skip):
                report.not_checked.append(NotChecked(self.name, verdict.reason, artifact))
            else:
                report.findings.append(self._finding(verdict, artifact))
        return report

    def _verdicts(self, model: Model) -> Iterator[Verdict]:
        # A rule that could not finish has passed nothing, and must not stop the others.
        try:
            yield from self.check(model)
        except WheelgateError as refusal:
            yield Problem(refusal.message, refusal.path, hint=refusal.hint, severity=ERROR)
        except Exception as crash:
            joblog.record(f"rule {self.name}", ok=False, output=traceback.format_exc())
            yield Problem(
                f"the check crashed: {type(crash).__name__}: {crash}",
                hint="`wheelgate log --failed` has the details",
                severity=ERROR,
            )

    def _finding(self, problem: Problem, artifact: str | None) -> Finding:
        severity = problem.severity or self.severity
        return Finding(
            self.name, severity, problem.message, artifact, problem.path, problem.line, problem.hint
        )


@dataclass(frozen=True)
class PluginRule(Generic[Model]):
    """Another package's rule, as `wheelgate.api` makes it, for the set that has this hook."""

    hook: str
    rule: Rule[Model]


def _plugin_rules(hook: str) -> Iterator[tuple[str, Rule[Any]]]:
    """Each installed plug-in's rules for `hook`, with the name of the plug-in."""
    for plugin, module in plugins.load("rules").items():
        found = [each for each in vars(module).values() if isinstance(each, PluginRule)]
        if not found:
            # Whatever it meant to check would never run.
            message = f"the plug-in {plugin} defines no rule with wheelgate.api"
            raise UsageError(message, hint="see docs/plugins.md, or uninstall the plug-in")
        yield from ((plugin, each.rule) for each in found if each.hook == hook)


class RuleSet(Generic[Model]):
    """The rules that judge one kind of model, in the order of their definition.

    A set that names a `hook` also holds the rules that installed plug-ins have for that hook.
    """

    def __init__(self, title: str, hook: str | None = None) -> None:
        self.title = title
        self._hook = hook
        self._rules: dict[str, Rule[Model]] = {}

    def __iter__(self) -> Iterator[Rule[Model]]:
        """Every rule, each after those that it needs."""
        ordered: dict[str, Rule[Model]] = {}

        def place(name: str) -> None:
            if name not in ordered:
                for needed in self._rules[name].needs:
                    place(needed)
                ordered[name] = self._rules[name]

        for name in self._rules:
            place(name)
        for plugin, rule in _plugin_rules(self._hook) if self._hook else ():
            if rule.name in ordered:
                message = f"the plug-in {plugin} has a rule named {rule.name}, which is taken"
                raise UsageError(message, hint="rename the rule, or uninstall the plug-in")
            ordered[rule.name] = rule
        return iter(ordered.values())

    def rule(
        self, name: str, *, severity: Severity = ERROR, needs: Sequence[str] = ()
    ) -> Callable[[Check[Model]], Check[Model]]:
        """Add the decorated function. It runs only if the rules in `needs` found no error."""

        def add(check: Check[Model]) -> Check[Model]:
            if name in self._rules:
                raise ValueError(f"{self.title} has a rule named {name} already")
            self._rules[name] = Rule(name, check, severity, tuple(needs))
            return check

        return add

    def run(
        self, model: Model, artifact: str | None = None, ignores: Sequence[Ignore] = ()
    ) -> Report:
        report = Report()
        blocked_by: dict[str, str] = {}
        for rule in self:
            cause = next((blocked_by[name] for name in rule.needs if name in blocked_by), None)
            if cause:
                blocked_by[rule.name] = cause
                report.not_checked.append(NotChecked(rule.name, f"{cause} failed", artifact))
                continue
            result = rule.apply(model, artifact)
            _set_aside(result, ignores)
            if not result.ok:
                blocked_by[rule.name] = rule.name
            report.extend(result)
        return report


@dataclass(frozen=True)
class StepRules:
    """What must hold for a command's steps, by the name under which a step reports otherwise."""

    title: str
    errors: Mapping[str, str] = field(default_factory=dict)
    warnings: Mapping[str, str] = field(default_factory=dict)


def _set_aside(report: Report, ignores: Sequence[Ignore]) -> None:
    found, report.findings = report.findings, []
    for finding in found:
        ignored = any(ignore.matches(finding) for ignore in ignores)
        (report.ignored if ignored else report.findings).append(finding)
