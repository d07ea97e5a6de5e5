# SPDX-License-Identifier: Apache-2.0
"""What happened when a wheel was installed and used."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from wheelgate.dist.metadata import extras_of
from wheelgate.gate.code.suppliers import suppliers
from wheelgate.gate.rules.sets import INSTALL
from wheelgate.gate.trials import Attempt, Trials
from wheelgate.report.rules import Problem, Skip, Verdict

rule = INSTALL.rule


@rule("install")
def install(trials: Trials) -> Iterator[Verdict]:
    """The wheel installs with its dependencies, on this Python and the oldest that it claims.

    A wheel that no Python on this host takes is listed as not checked; with `--strict` it fails.
    """
    yield from map(Skip, trials.gaps)
    for trial in trials.done:
        if trial.install_failure:
            message = f"does not install on Python {trial.python}: {trial.install_failure}"
            yield Problem(message, hint="check the requirements, and that your index has them")


@rule("import")
def imports(trials: Trials) -> Iterator[Verdict]:
    """Each of `wheel.imports` imports from the new environment, and Python then exits in order.

    An exception, a crash, a hang and a silent exit all fail. Usually a dependency is undeclared,
    or a data file was left out.
    """
    essential = trials.policy.imports or trials.wheel.layout.main_roots
    for attempt, pythons in _failures(trials, "import"):
        if attempt.target not in essential and (extra := _extra_for(trials, attempt)):
            yield Skip(f"{attempt.target} needs the extra {extra}")
        else:
            message = f"import {attempt.target} fails on Python {pythons}: {attempt.failure}"
            yield Problem(message, trials.wheel.layout.modules.get(attempt.target))
    yield from _untried(trials)


@rule("script-load")
def script_load(trials: Trials) -> Iterator[Verdict]:
    """The function of each console and GUI script can be loaded. It is not called."""
    for attempt, pythons in _failures(trials, "script"):
        entries = [e for e in trials.wheel.scripts if f"{e.module}:{e.attribute}" == attempt.target]
        script = f"the script {entries[0].name} ({attempt.target})"
        if extra := _extra_for(trials, attempt):
            yield Skip(f"{script} needs the extra {extra}")
        elif attempt.missing and entries[0].needs_extra:
            yield Skip(f"{script} needs an extra")
        else:
            message = f"{script} does not load on Python {pythons}: {attempt.failure}"
            yield Problem(message, trials.wheel.info("entry_points.txt"))
    if trials.wheel.scripts:
        yield from _untried(trials)


@rule("smoke")
def smoke(trials: Trials) -> Iterator[Verdict]:
    """The script in `wheel.smoke` passes against the installed wheel.

    It runs in an empty folder, and can import nothing from the checkout.
    """
    for attempt, pythons in _failures(trials, "smoke"):
        yield Problem(f"{attempt.target} fails on Python {pythons}: {attempt.failure}")
    if trials.policy.smoke:
        yield from _untried(trials)


def _failures(trials: Trials, kind: str) -> Iterator[tuple[Attempt, str]]:
    """Each target that failed, once, with the Pythons on which it did."""
    failed = defaultdict(list)
    for trial in trials.done:
        for attempt in trial.attempts:
            if attempt.kind == kind and attempt.failure:
                failed[attempt.target, attempt.failure.partition("\n")[0]].append(
                    (attempt, trial.python)
                )
    for group in failed.values():
        yield group[0][0], " and ".join(python for _, python in group)


def _extra_for(trials: Trials, attempt: Attempt) -> str | None:
    requirements = trials.wheel.metadata.requirements
    if not attempt.missing or attempt.missing.partition(".")[0] in trials.wheel.layout.modules:
        return None
    extras = [extras_of(each) for each in suppliers(attempt.missing, requirements)]
    return min(set().union(*extras)) if extras and all(extras) else None


def _untried(trials: Trials) -> Iterator[Skip]:
    if not trials.done:
        yield from map(Skip, trials.gaps)
    for trial in trials.done:
        if trial.install_failure:
            yield Skip(f"install failed on Python {trial.python}")
