# SPDX-License-Identifier: Apache-2.0
"""`wheelgate sanity`"""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError, suggestion
from wheelgate.host import console, joblog, process
from wheelgate.report.findings import NotChecked, Report, Table
from wheelgate.report.rules import Problem, Rule
from wheelgate.versions.settings import API_SINCE
from wheelgate_ci.sanity.checks import RULES
from wheelgate_ci.sanity.registry import FIXES
from wheelgate_ci.sanity.repository import NotApplicable, Repository
from wheelgate_ci.sanity.settings import COMMANDS, SKIP, TIMEOUT

_MOST_AT_ONCE = max(4, os.cpu_count() or 1)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fix", action="store_true", help="first mend what can be mended")
    parser.add_argument("--changed", metavar="BASE", help="only what changed since BASE")
    parser.add_argument(
        "--isolated",
        action="store_true",
        help="type-check in an environment made for the project, not in the active one",
    )
    SKIP.add_flag(parser, "--skip", metavar="CHECK,...")
    API_SINCE.add_flag(parser, "--api-since", metavar="REF")


def run(args: argparse.Namespace, settings: Settings) -> Report:
    settings.project.require()
    rules = _rules(settings)
    if args.fix:
        _fix(Repository.read(settings, args.changed))
    repository = Repository.read(settings, args.changed, args.isolated)
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        results = list(pool.map(lambda rule: _timed(rule, repository), rules))

    report = Report()
    checks = []
    for rule, (result, seconds) in zip(rules, results):
        report.extend(result)
        checks.append({"name": rule.name, "status": _status(result), "seconds": round(seconds, 2)})
    rows = [(str(c["name"]), str(c["status"])[:4].upper(), f"{c['seconds']:.1f} s") for c in checks]
    report.tables.append(Table(("check", "result", "time"), rows))
    report.fields["checks"] = checks
    return report


def _rules(settings: Settings) -> list[Rule[Repository]]:
    rules = {rule.name: rule for rule in RULES}
    for name, words in settings[COMMANDS].items():
        if name in rules:
            raise UsageError(f"sanity.commands: {name} is a built-in check", hint="rename yours")
        rules[name] = _command_rule(name, words)
    for name in settings[SKIP]:
        if name not in rules:
            raise UsageError(f"sanity.skip: no check is named {name}", hint=suggestion(name, rules))
    return list(rules.values())


def _command_rule(name: str, words: Sequence[str]) -> Rule[Repository]:
    def succeeds(repository: Repository) -> Iterator[Problem]:
        timeout = repository.settings[TIMEOUT]
        done = process.run(words, step=f"command {name}", cwd=repository.root, timeout=timeout)
        if not done.ok:
            yield Problem(done.failure(words[0]))

    return Rule(name, succeeds)


def _fix(repository: Repository) -> None:
    """One at a time, since they edit the same files, and formatting after the others."""
    for name in sorted(FIXES.keys() - repository.settings[SKIP], key=lambda n: (n == "format", n)):
        # What could not be mended is reported by the check that follows.
        with suppress(NotApplicable, Refusal):
            FIXES[name](repository)


def _timed(rule: Rule[Repository], repository: Repository) -> tuple[Report, float]:
    if rule.name in repository.settings[SKIP]:
        return Report(not_checked=[NotChecked(rule.name, "turned off in sanity.skip")]), 0.0
    began = time.monotonic()
    with console.progress(rule.name):
        result = rule.apply(repository)
    seconds = time.monotonic() - began
    if _status(result) != "skipped":
        joblog.record(rule.name, ok=result.ok, seconds=seconds)
    return result, seconds


def _status(result: Report) -> str:
    if not result.ok:
        return "failed"
    return "skipped" if result.not_checked else "passed"
