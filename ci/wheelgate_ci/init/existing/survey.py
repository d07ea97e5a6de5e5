# SPDX-License-Identifier: Apache-2.0
"""All that a project's tox settings and workflows say, taken together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wheelgate.config.project import Project
from wheelgate.config.repository import Repository
from wheelgate.errors import Refusal
from wheelgate_ci.init.existing import runs, shell, tox, workflows
from wheelgate_ci.init.existing.purposes import Purpose, purpose, unwrap, values_of
from wheelgate_ci.init.existing.shell import Command
from wheelgate_ci.init.existing.tox import ToxEnvironment
from wheelgate_ci.init.existing.workflows import Job


@dataclass(frozen=True)
class Survey:
    project: Project
    jobs: list[Job]
    tox_file: Path | None
    environments: list[ToxEnvironment]
    #: Why tox could not be asked.
    tox_failure: Refusal | None = None

    @classmethod
    def of(cls, project: Project) -> Survey:
        # The workflows at the top of a repository may be about any of its other folders.
        jobs = workflows.read(project.root) if Repository.of(project).root == project.root else []
        file = tox.settings_file(project)
        try:
            return cls(project, jobs, file, tox.read(project, file) if file else [])
        except Refusal as refusal:
            return cls(project, jobs, file, [], refusal)

    def commands(self, job: Job) -> list[Command]:
        """Each command of a job once, with make targets and scripts opened up."""
        steps = dict.fromkeys(step for leg in job.legs for step in leg.commands)
        leaves = (leaf for step in steps for leaf in shell.followed(step, self.project.root))
        return list(dict.fromkeys(leaves))

    def does(self, job: Job, wanted: Purpose) -> bool:
        return wanted in map(purpose, self.commands(job))

    @cached_property
    def jobs_on_changes(self) -> list[Job]:
        """The jobs that judge a pull request or a push. One that publishes judges nothing."""
        return [j for j in self.jobs if j.judges_changes and not self.does(j, Purpose.PUBLISH)]

    @cached_property
    def test_jobs(self) -> list[Job]:
        return [job for job in self.jobs_on_changes if any(map(self._tests, self.commands(job)))]

    def _tests(self, command: Command) -> bool:
        if purpose(command) is Purpose.TOX:
            asked = self.asked_of_tox(command)
            return not asked or any(map(self.runs_tests, asked))
        if purpose(command) is Purpose.NOX:
            return any(map(is_test_session, asked_of_nox(command) or ["tests"]))
        return purpose(command) is Purpose.TESTS

    def asked_of_tox(self, command: Command) -> list[ToxEnvironment]:
        """The environments that a command names. Empty if it names none that can be told."""
        words = unwrap(command.words)[0]
        names = names_for_tox(command)
        factors = {f for each in values_of(words, "-f") for f in each.split("-")}
        return [
            each
            for each in self.environments
            if each.name in names or (factors and factors <= set(each.name.split("-")))
        ]

    @cached_property
    def _tox_commands(self) -> list[Command]:
        commands = (each for job in self.jobs_on_changes for each in self.commands(job))
        return [each for each in commands if purpose(each) is Purpose.TOX]

    @cached_property
    def _asked_in_ci(self) -> set[str]:
        return {each.name for command in self._tox_commands for each in self.asked_of_tox(command)}

    @property
    def ci_avoids_tox(self) -> bool:
        """Whether CI runs the tests without tox, so that nothing shows tox's settings to work."""
        return bool(self.test_jobs) and not self._tox_commands

    def is_run(self, environment: ToxEnvironment) -> bool:
        """Whether a plain `tox` or CI runs it, and fails with it."""
        is_named = environment.is_listed or environment.name in self._asked_in_ci
        return is_named and not environment.may_fail

    def runs_tests(self, environment: ToxEnvironment) -> bool:
        return self.is_run(environment) and Purpose.TESTS in self.purposes(environment)

    def purposes(self, environment: ToxEnvironment) -> set[Purpose]:
        leaves = (shell.followed(each, self.project.root) for each in environment.commands)
        return {purpose(leaf) for commands in leaves for leaf in commands}

    @cached_property
    def tox_runs(self) -> dict[str, runs.Run]:
        """The environments that cells can stand for, by name."""
        return dict(self._tox_runs())

    def _tox_runs(self) -> Iterator[tuple[str, runs.Run]]:
        for environment in filter(self.is_run, self.environments):
            if run := runs.of_tox(environment, self.project):
                yield environment.name, run


def names_for_tox(command: Command) -> list[str]:
    given = [*values_of(unwrap(command.words)[0], "-e"), command.variables.get("TOXENV", "")]
    return [name for each in given for name in each.split(",") if name]


def asked_of_nox(command: Command) -> list[str]:
    """The sessions that a nox command names."""
    words = unwrap(command.words)[0]
    names: list[str] = []
    is_name = False
    for word in words[: words.index("--")] if "--" in words else words:
        if word.startswith("-"):
            is_name = word in ("-s", "-e", "--session", "--sessions")
        elif is_name:
            names.append(word)
    return names


def is_test_session(name: str) -> bool:
    return name.replace("(", "-").partition("-")[0] in ("test", "tests", "pytest", "unit")
