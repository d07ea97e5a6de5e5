# SPDX-License-Identifier: Apache-2.0
"""Whether a wheel installs: on each Python, with its lowest dependencies, and with each extra."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from wheelgate.gate.rules.sets import INSTALL, error_if
from wheelgate.gate.trials import extras
from wheelgate.gate.trials.floors import has_floor
from wheelgate.gate.trials.results import FailedFloor, Trial, Trials
from wheelgate.report.rules import Problem, Skip, Verdict

rule = INSTALL.rule

# These match what uv prints.
_ENVIRONMENT = re.compile(r"Using .* environment at: .*\n")
_NO_SOLUTION = "No solution found"
_BUILD_FAILED = re.compile(r"Failed to (?:download and )?build `([\w.-]+)")
_NO_WHEEL_HERE = re.compile(r"no wheels with a matching (platform|Python \w+) tag")

_FOR_MAINTAINERS = re.compile(
    r"(^|-)(dev|develop|test(s|ing)?|docs?|lint(ing)?|rtd|qa|checks?|ci|typ(e|es|ing)|mypy)($|-)"
)
_UV_LINES_SHOWN = 12


@rule("install")
def install(trials: Trials) -> Iterator[Verdict]:
    """The wheel installs with its dependencies, on the oldest and newest Python that it claims.

    A Python that cannot be had is listed as not checked, but a wheel for this platform has to be
    installed on at least one. If a dependency does not build on one Python, and the wheel installs
    on another, that is a warning. A wheel for another platform is not checked, which `--strict`
    fails.
    """
    if trials.is_for_host and not trials.done and not trials.program.wheel.is_for_python_2:
        hint = "install a Python that it claims, or pass --static"
        yield Problem(f"was installed nowhere: {'; '.join(trials.gaps)}", hint=hint)
    else:
        yield from map(Skip, trials.gaps)
    pythons = defaultdict(list)
    for trial in trials.done:
        if trial.install_failure:
            pythons[_ENVIRONMENT.sub("", trial.install_failure)].append(trial.python)
    for failure, names in pythons.items():
        build, where = _BUILD_FAILED.search(failure), " and ".join(names)
        if build and not trials.is_for_host:
            yield Skip(f"{build[1]} has no wheel, and does not build on Python {where}")
        else:
            message = f"does not install on Python {where}: {failure}"
            hint = "check the requirements, and that your index has them"
            yield Problem(message, hint=hint, severity=error_if(not (build and trials.successful)))


@rule("floor")
def floor(trials: Trials) -> Iterator[Verdict]:
    """What imports with the newest dependencies also imports with the lowest that the wheel allows.

    Each requirement is lowered to its first version that has a wheel, on the oldest Python to which
    it applies, and the modules, entry points and smoke script are tried again. Usually the code has
    begun to use something newer than the requirement says. If there is no floor, this is a warning.
    """
    metadata = trials.program.wheel.metadata
    for trial in trials.successful:
        yield from map(Skip, trial.untried_floors)
        for failed in trial.failed_floors:
            yield _too_low(failed, trial, metadata.path)
    if metadata.dependencies:
        yield from untried(trials)


def _too_low(failed: FailedFloor, trial: Trial, path: str) -> Problem:
    name, is_declared = failed.requirement.name, has_floor(failed.requirement)
    message = (
        f"with {name} {failed.version}, which the wheel allows, {failed.target} fails on Python"
        f" {trial.python}: {failed.failure.text}"
    )
    if is_declared:
        hint = f"raise the floor of {name}{failed.requirement.specifier} to a version that works"
        hint += "; `wheelgate bounds` finds it"
    else:
        hint = f"give {name} a floor, with >= and a version that `wheelgate bounds` finds"
    return Problem(message, path, None, hint, error_if(is_declared))


@rule("extra-resolves")
def extra_resolves(trials: Trials) -> Iterator[Verdict]:
    """Each extra can be resolved together with the wheel's requirements.

    Usually it names a version that does not exist, or one that a requirement excludes. If it fails
    on only some of the Pythons, that is a warning, and for a maintainers' extra such as `docs` it
    is only listed. An extra that has no wheels for this platform, or that a wheelhouse without an
    index cannot supply, is not checked.
    """
    metadata = trials.program.wheel.metadata
    for extra in extras.resolvable(metadata):
        said = {t.python: t.unresolved_extras.get(extra, "") for t in trials.successful}
        conflicts = {python: text for python, text in said.items() if _is_conflict(text)}
        if not trials.has_index and conflicts:
            yield Skip(f"the extra {extra} does not resolve from the wheelhouse alone")
            continue
        is_everywhere = bool(conflicts) and all(said.values())
        is_reported = is_everywhere or (conflicts and not _FOR_MAINTAINERS.search(extra))
        if is_reported:
            lines = list(conflicts.values())[-1].splitlines()[:_UV_LINES_SHOWN]
            message = f"the extra {extra} does not resolve on Python {' and '.join(conflicts)}: "
            hint = f"correct the requirements of {extra}, or give them markers"
            severity = error_if(is_everywhere)
            yield Problem(message + "\n".join(lines), metadata.path, None, hint, severity)
        for python, text in said.items():
            if text and not (is_reported and python in conflicts):
                yield Skip(f"the extra {extra} on Python {python}: {_obstacle(text)}")
    if extras.resolvable(metadata):
        yield from untried(trials)


def _is_conflict(said: str) -> bool:
    return _NO_SOLUTION in said and not _NO_WHEEL_HERE.search(" ".join(said.split()))


def _obstacle(said: str) -> str:
    if build := _BUILD_FAILED.search(said):
        return f"{build[1]} does not build here"
    if _NO_SOLUTION in said:
        return "what it requires is not published for this Python or platform"
    return said.partition("\n")[0]


def untried(trials: Trials) -> Iterator[Skip]:
    """Why a rule that needs the installed wheel has nothing to judge, on some Python or on all."""
    if not trials.done:
        yield from map(Skip, trials.gaps)
    for trial in trials.done:
        if trial.install_failure:
            yield Skip(f"install failed on Python {trial.python}")
