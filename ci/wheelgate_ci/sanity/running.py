# SPDX-License-Identifier: Apache-2.0
"""Runs sanity's checks side by side, and their fixes one after another."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError, suggestion
from wheelgate.host import console, joblog, process
from wheelgate.report.findings import NotChecked, Report, Table
from wheelgate.report.rules import Problem, Rule
from wheelgate_ci.sanity.checkout import Checkout, NotApplicable
from wheelgate_ci.sanity.checks import RULES
from wheelgate_ci.sanity.environments import Environments
from wheelgate_ci.sanity.registry import FIXES, LEFT_OUT
from wheelgate_ci.sanity.settings import COMMANDS, SKIP, TIMEOUT

_MOST_AT_ONCE = max(4, os.cpu_count() or 1)


def rules(settings: Settings) -> list[Rule[Checkout]]:
    """The built-in checks and the project's own commands, turned off or not."""
    found = {rule.name: rule for rule in RULES}
    for name, words in settings[COMMANDS].items():
        if name in found:
            raise UsageError(f"sanity.commands: {name} is a built-in check", hint="rename yours")
        found[name] = _command_rule(name, words)
    for name in settings[SKIP]:
        if name not in found:
            raise UsageError(f"sanity.skip: no check is named {name}", hint=suggestion(name, found))
    return list(found.values())


def _command_rule(name: str, words: Sequence[str]) -> Rule[Checkout]:
    def succeeds(checkout: Checkout) -> Iterator[Problem]:
        is_at_hand = shutil.which(words[0]) or (checkout.root / words[0]).is_file()
        argv, variables = list(words), {}
        if checkout.environments.isolated or not is_at_hand:
            variables = checkout.environments.of_project().variables
            # Windows looks for a program on our own PATH, not on the child's.
            argv[0] = shutil.which(words[0], path=variables["PATH"]) or words[0]
        timeout = checkout.settings[TIMEOUT]
        step = f"command {name}"
        done = process.run(argv, step=step, cwd=checkout.root, env=variables, timeout=timeout)
        if not done.ok:
            hint = "add its package to sanity.with" if done.returncode is None else ""
            yield Problem(done.failure(words[0]), hint=hint)

    return Rule(name, succeeds)


def check(
    settings: Settings,
    chosen: Sequence[Rule[Checkout]],
    base: str | None = None,
    *,
    isolated: bool = False,
) -> Report:
    """Apply the rules to what changed since `base`, or to everything, and end with one table."""
    environments = Environments(settings, isolated=isolated)
    with environments, ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        checkout = Checkout.read(settings, environments, base)
        results = list(pool.map(lambda rule: _timed(rule, checkout), chosen))
    report = Report()
    checks, rows = [], []
    for rule, (result, seconds) in zip(chosen, results):
        report.extend(result)
        checks.append({"name": rule.name, "status": _status(result), "seconds": round(seconds, 2)})
        rows.append((rule.name, _status(result)[:4].upper(), f"{seconds:.1f} s"))
    report.tables.append(Table(("check", "result", "time"), rows))
    report.fields["checks"] = checks
    return report


def fix(settings: Settings, base: str | None = None) -> None:
    with Environments(settings) as environments:
        _fix(Checkout.read(settings, environments, base), FIXES.keys() - settings[SKIP])


def restyle(settings: Settings, name: str) -> Report:
    """Fix and format one file, and report the lint that remains in it."""
    with Environments(settings) as environments:
        checkout = replace(Checkout.read(settings, environments), changed=frozenset([name]))
        _fix(checkout, {"lint", "format"})
        return next(rule for rule in RULES if rule.name == "lint").apply(checkout)


def _fix(checkout: Checkout, names: set[str]) -> None:
    """One at a time, since they edit the same files, and formatting after the others."""
    for name in sorted(names, key=lambda name: (name == "format", name)):
        # What could not be fixed is reported by the check that follows.
        with suppress(NotApplicable, Refusal):
            FIXES[name](checkout)


def _timed(rule: Rule[Checkout], checkout: Checkout) -> tuple[Report, float]:
    if rule.name in checkout.settings[SKIP]:
        return Report(not_checked=[NotChecked(rule.name, "turned off in sanity.skip")]), 0.0
    began = time.monotonic()
    with console.progress(rule.name):
        result = rule.apply(checkout)
    seconds = time.monotonic() - began
    if _status(result) != "skipped":
        joblog.record(rule.name, ok=result.ok, seconds=seconds)
    return result, seconds


def _status(result: Report) -> str:
    if not result.ok:
        return "failed"
    judged_the_rest = all(each.reason.startswith(LEFT_OUT) for each in result.not_checked)
    return "passed" if judged_the_rest else "skipped"
