# SPDX-License-Identifier: Apache-2.0
"""Takes a release through the gate: runs each step, and has the rules judge what it gave."""

from __future__ import annotations

import sysconfig
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.sdist import Sdist
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.gate import rules
from wheelgate.gate.code.language import Lint
from wheelgate.gate.code.program import Program
from wheelgate.gate.comparing import pairing
from wheelgate.gate.comparing.baseline import Comparison
from wheelgate.gate.comparing.checkout import Checkout, tracked_files
from wheelgate.gate.comparing.size_chart import size_chart
from wheelgate.gate.policy import Policy
from wheelgate.gate.rules.sets import FOUNDATIONS, Code, Outcome, Rebuild, Release, Source
from wheelgate.gate.trials import runner
from wheelgate.gate.trials.results import Trials
from wheelgate.host import console
from wheelgate.report.findings import ERROR, Finding, NotChecked, Report
from wheelgate.report.rules import RuleSet

Model = TypeVar("Model")

_STATIC = "--static runs no code"
_BUILD_SECONDS = 2 * 3600
#: An installer is not trusted with a wheel that fails one of these.
_UNSAFE_TO_INSTALL = {"member-path", "duplicate-member"}


@dataclass
class Inspection:
    artifacts: Artifacts
    policy: Policy
    static: bool = False
    #: Whether a wheel that could not be installed is an error.
    must_install: bool = False
    pythons: Sequence[str] = ()
    baseline: Sequence[Wheel] | None = None
    _report: Report = field(default_factory=Report, init=False)
    _applied: set[str] = field(default_factory=set, init=False)

    def run(self) -> Report:
        self._report.notes += self.policy.notes
        wheels = [wheel for wheel in map(Wheel, self.artifacts.wheels) if self._inspect(wheel)]
        release = Release(self.artifacts, self.policy, wheels, self.baseline or ())
        self._judge(rules.RELEASE, release)
        if self.baseline:
            self._judge(rules.BASELINE_FILES, release)
        for path in self.artifacts.sdists:
            self._inspect_sdist(path, wheels)
        self._judge(rules.IGNORES, Outcome(self._report, self.policy.ignores, self._applied))
        return self._report

    def _judge(self, rule_set: RuleSet[Model], model: Model, path: Path | None = None) -> set[str]:
        """Returns the rules that found an error."""
        ignores = [each for each in self.policy.ignores if each.rule not in FOUNDATIONS]
        report = rule_set.run(model, path.name if path else None, ignores)
        report.not_checked = list(dict.fromkeys(report.not_checked))
        self._applied.update(rule.name for rule in rule_set)
        self._report.extend(report)
        return {finding.rule for finding in report.errors}

    def _skip(self, reason: str, path: Path, *rule_sets: RuleSet[Any]) -> None:
        names = [rule.name for rule_set in rule_sets for rule in rule_set]
        self._report.not_checked += [NotChecked(name, reason, path.name) for name in names]

    def _inspect(self, wheel: Wheel) -> bool:
        """Returns whether the wheel can be read."""
        with console.progress(f"reading {wheel.path.name}"):
            failed = self._judge(rules.WHEEL, wheel, wheel.path)
        if fatal := sorted(failed.intersection(FOUNDATIONS)):
            compared: list[RuleSet[Any]] = [] if self.baseline is None else [rules.BASELINE]
            compared += [rules.CHECKOUT] if self.policy.owns(wheel.path) else []
            self._skip(f"{fatal[0]} failed", wheel.path, rules.CODE, rules.INSTALL, *compared)
            return False
        # ruff and uv both ask sysconfig, whose first use is not thread-safe before Python 3.12.
        sysconfig.get_config_vars()
        program = Program(wheel, self.policy.imports)
        with ThreadPoolExecutor(1) as pool:
            lint = pool.submit(Lint.of, program)
            trials = self._try(program, failed)
        installed = trials.installed if trials else None
        old = pairing.nearest(wheel, self.baseline or ())
        self._judge(rules.CODE, Code(wheel, program, lint, installed, baseline=old), wheel.path)
        if self.baseline is not None:
            self._compare_with_baseline(program, old)
        if self.policy.owns(wheel.path):
            self._compare_with_checkout(program)
        return True

    def _try(self, program: Program, failed: set[str]) -> Trials | None:
        """Install the wheel and run its code, unless that is unwanted or unsafe."""
        path = program.wheel.path
        unsafe = sorted(failed & _UNSAFE_TO_INSTALL)
        if self.static or unsafe:
            self._skip(_STATIC if self.static else f"{unsafe[0]} failed", path, rules.INSTALL)
            return None
        trials = runner.run(program, self.policy, self.pythons)
        errors = self._judge(rules.INSTALL, trials, path)
        if self.must_install and not trials.successful and "install" not in errors:
            reason = trials.gaps[0] if trials.gaps else "it could not be installed on this host"
            hint = "verify it on a host that can run it, or pass --static"
            self._report.findings.append(Finding("install", ERROR, reason, path.name, hint=hint))
        if trials.successful:
            versions = " and ".join(trial.python for trial in trials.successful)
            self._report.notes.append(f"{path.name} was installed and tried on Python {versions}")
        return trials

    def _compare_with_baseline(self, program: Program, old: Wheel | None) -> None:
        wheel = program.wheel
        if old:
            comparison = Comparison(old, program, self.artifacts.has_platform_wheels)
            self._judge(rules.BASELINE, comparison, wheel.path)
            self._report.notes.append(size_chart(old, wheel))
        else:
            self._skip("the baseline folder has no wheel", wheel.path, rules.BASELINE)

    def _compare_with_checkout(self, program: Program) -> None:
        wheel, policy = program.wheel, self.policy
        tracked = tracked_files(policy.project.root)
        if not tracked:
            self._skip("git tracks no file of the project", wheel.path, rules.CHECKOUT)
        elif not policy.is_declared(wheel.filename.version):
            reason = f"the checkout is of version {policy.declared_version}"
            self._skip(reason, wheel.path, rules.CHECKOUT)
        else:
            checkout = Checkout(program, tracked, self.artifacts.has_platform_wheels)
            self._judge(rules.CHECKOUT, checkout, wheel.path)

    def _inspect_sdist(self, path: Path, wheels: Sequence[Wheel]) -> None:
        failed = self._judge(rules.SDIST, Source(Sdist.read(path), wheels), path)
        blocking = sorted(failed & {"sdist-archive", "sdist-agrees"})
        if self.static or blocking:
            self._skip(_STATIC if self.static else f"{blocking[0]} failed", path, rules.REBUILD)
            return
        # `build` is slow to import, and a static run never needs it.
        from wheelgate.building.backend import Backend

        with tempfile.TemporaryDirectory(prefix="wheelgate-") as folder:
            try:
                rebuilt = Wheel(
                    Backend(self.policy.project, timeout=_BUILD_SECONDS).wheel(path, Path(folder))
                )
                rebuild = Rebuild(rebuilt, pairing.nearest(rebuilt, wheels))
            except Refusal as refusal:
                rebuild = Rebuild(refusal)
            self._judge(rules.REBUILD, rebuild, path)
