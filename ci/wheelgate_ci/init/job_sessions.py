# SPDX-License-Identifier: Apache-2.0
"""Makes a nox session of the work in a workflow job that nothing else takes over."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from wheelgate_ci.init import sessions
from wheelgate_ci.init.existing import shell
from wheelgate_ci.init.existing.purposes import Purpose, purpose, unwrap
from wheelgate_ci.init.existing.shell import Command
from wheelgate_ci.init.existing.survey import Survey
from wheelgate_ci.init.existing.workflows import Job, Leg

IsCovered = Callable[[Command], bool]

_MAKES_ENVIRONMENT = re.compile(r"((uv )?venv|virtualenv)( |$)")
_IN_ENVIRONMENT = re.compile(r"[/\\](bin|Scripts)\b|venv\b")


def for_the_rest(job: Job, survey: Survey, is_covered: IsCovered) -> sessions.Session | None:
    """None unless that work is plain commands, the same in each leg, and safe on a laptop."""
    first, *others = (_remaining_steps(job, leg, survey, is_covered) for leg in job.legs)
    # If the tests need the rest of the job, as after `pip uninstall`, no cell can stand for them.
    is_whole = job not in survey.test_jobs or survey.does(job, Purpose.PREPARE)
    if (
        job.is_conditional
        or any(steps != first for steps in others)
        or (is_whole and any(leg.system != "linux" for leg in job.legs))
        or not all(_can_be_copied(step, job.legs[0], survey) for step in first)
    ):
        return None
    steps = [
        replace(step, variables=_shared_variables(step, twins))
        for step, *twins in zip(first, *others)
    ]
    versions = {leg.python for leg in job.legs}
    python = versions.pop() if len(versions) == 1 else None
    return sessions.of_commands(job.name if is_whole else "checks", steps, python, survey.project)


def _shared_variables(step: Command, twins: list[Command]) -> dict[str, str]:
    pairs = step.variables.items()
    return {
        name: value for name, value in pairs if all(t.variables.get(name) == value for t in twins)
    }


def _remaining_steps(job: Job, leg: Leg, survey: Survey, is_covered: IsCovered) -> list[Command]:
    """The steps that are not covered, and the earlier ones that set things up for them."""
    needs_tests = survey.does(job, Purpose.PREPARE)
    seen: set[Command] = set()
    steps, end = [], 0
    for step in leg.commands:
        new = set(shell.followed(step, survey.project.root)) - seen
        seen |= new
        purposes = set(map(purpose, new))
        is_work = not all(map(is_covered, new)) or (needs_tests and Purpose.TESTS in purposes)
        if is_work or purposes & {Purpose.INSTALL, Purpose.ARRANGE}:
            steps.append(step)
        if is_work:
            end = len(steps)
    return _without_own_environment(steps[:end])


def _without_own_environment(steps: list[Command]) -> list[Command]:
    """A session has an environment already, which serves unless a command names the job's."""
    rest = [step for step in steps if not _MAKES_ENVIRONMENT.match(" ".join(unwrap(step.words)[0]))]
    return steps if any(_IN_ENVIRONMENT.search(str(step)) for step in rest) else rest


def _can_be_copied(step: Command, leg: Leg, survey: Survey) -> bool:
    changes_the_machine = any(
        purpose(each) is Purpose.PREPARE and "pip" not in unwrap(each.words)[0][:2]
        for each in shell.followed(step, survey.project.root)
    )
    return (
        step.is_plain
        and step not in leg.conditional
        # `rm -rf src` is harmless on a runner only.
        and purpose(step) not in (Purpose.ARRANGE, Purpose.TOX, Purpose.NOX)
        and not changes_the_machine
        and not any("*" in word for word in step.words if not word.startswith("-"))
        and "secrets." not in str(step.variables)
    )
