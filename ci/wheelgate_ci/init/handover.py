# SPDX-License-Identifier: Apache-2.0
"""Accounts for each tox environment and each workflow job: taken over, or left as it is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from wheelgate_ci.init import job_sessions, sessions
from wheelgate_ci.init.existing import runs, shell
from wheelgate_ci.init.existing.purposes import Purpose, purpose, unwrap
from wheelgate_ci.init.existing.shell import Command
from wheelgate_ci.init.existing.survey import Survey, asked_of_nox, is_test_session, names_for_tox
from wheelgate_ci.init.existing.tox import SITE, ToxEnvironment, label
from wheelgate_ci.init.existing.workflows import Job
from wheelgate_ci.init.sessions import Session

# An action that only shows results decides nothing, so a workflow can go without it.
_REPORTS = re.compile(
    r"codecov|coveralls|diff-cover|coverage-comment|test-report|test-summary", re.I
)
_SANITY_DOES = {
    "lint": re.compile(r"ruff check( --output-format[= ]\w+| [^-]\S*)*"),
    "format": re.compile(r"ruff format( --check| --diff| [^-]\S*)*"),
    "types": re.compile(r"mypy( src/?)?"),
}
_NAMED_FOR_TESTS = re.compile(r"(?<![a-z])(unit)?test(s|ing)?(?![a-z]|.pypi)", re.I)
_OTHER_SECTIONS = re.compile(r"^\[(pytest|flake8|isort|coverage|\w+style)", re.M)


@dataclass
class Handover:
    survey: Survey
    #: The checks of sanity that are on, and so do the work of the old commands for them.
    checks: Collection[str]
    sessions: dict[str, Session] = field(default_factory=dict)
    #: The sessions that CI runs.
    in_ci: list[str] = field(default_factory=list)
    #: For each reason, the environments and jobs that were not taken over for it.
    left: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    removable: list[str] = field(default_factory=list)
    #: Workflows that do other things than test, and that nothing replaces.
    untouched: list[str] = field(default_factory=list)
    #: The environments that only tox can still run.
    _kept_in_tox: list[ToxEnvironment] = field(default_factory=list)

    @classmethod
    def of(cls, survey: Survey, checks: Collection[str]) -> Handover:
        handover = cls(survey, checks)
        has_all_of_tox = handover._take_tox()
        files = defaultdict(list)
        for job in survey.jobs_on_changes:
            files[job.file].append(job)
        for file, jobs in files.items():
            if any(job in survey.test_jobs for job in jobs):
                taken = [handover._take_job(job) for job in jobs]
                handover.removable += [file] * all(taken)
            elif unread := [str(job) for job in jobs if _NAMED_FOR_TESTS.search(job.name)]:
                handover.left["tests by a command that init does not know"] += unread
            elif not all(map(handover._only_builds, jobs)):
                handover.untouched.append(Path(file).name)
        if has_all_of_tox:
            handover._retire_tox()
        return handover

    @property
    def ungated(self) -> list[Job]:
        """The old jobs that publish."""
        return [job for job in self.survey.jobs if self.survey.does(job, Purpose.PUBLISH)]

    def _only_builds(self, job: Job) -> bool:
        """Whether the job is there just to give a publishing job its files."""
        does_no_more = not job.needs_github and all(
            map(self._is_covered, self.survey.commands(job))
        )
        return does_no_more and any(each.file == job.file for each in self.ungated)

    def _add(self, session: Session, *, in_ci: bool) -> None:
        name = re.sub(r"[^\w.-]+", "-", session.name).strip("-.")
        while name in sessions.RESERVED or self.sessions.get(name, session).body != session.body:
            name += "-extra"
        self.sessions[name] = replace(session, name=name)
        if in_ci and name not in self.in_ci:
            self.in_ci.append(name)

    def _take_tox(self) -> bool:
        """Make a session of each environment that is no cell. True if none was left."""
        survey = self.survey
        if survey.tox_file and survey.tox_failure:
            self.left["tox could not read it"].append(survey.tox_file.name)
        others = []
        for each in filter(self._needs_a_session, survey.environments):
            if each.error or SITE in str([each.commands, each.variables, each.folder]):
                self._keep_in_tox(each, each.error or "works in site-packages")
            else:
                others.append(each)
        for each in (each for each in survey.environments if each.name in survey.tox_runs):
            if reason := self._changes_the_build(each.variables):
                self._keep_in_tox(each, reason)
        is_complete = bool(survey.environments) and not self.left
        made = {each.name: sessions.of_tox(each, survey.project) for each in others}
        merged = sessions.merged(made, {each.name: each.label for each in others})
        for each in others:
            self._add(merged[each.name], in_ci=survey.is_run(each) and not survey.ci_avoids_tox)
            if each.may_fail and each.is_listed:
                self.left["may fail, so CI does not run its session"].append(f"tox's {each.name}")
        for each in (each for each in survey.environments if each.name not in made):
            self._note_reports(f"tox's {each.name}", [c.words[0] for c in each.commands])
        return is_complete

    def _keep_in_tox(self, environment: ToxEnvironment, reason: str) -> None:
        self.left[reason].append(f"tox's {environment.name}")
        self._kept_in_tox.append(environment)

    def _changes_the_build(self, variables: Iterable[str]) -> str:
        names = runs.read_by_build(variables, self.survey.project)
        return f"the build reads {', '.join(names)}; see build.environment" if names else ""

    def _needs_a_session(self, environment: ToxEnvironment) -> bool:
        survey = self.survey
        run = runs.of_tox(environment, survey.project)
        if run and any(run.recipe == each.recipe for each in survey.tox_runs.values()):
            return False
        purposes = survey.purposes(environment)
        only_coverage = purposes - {Purpose.NOTHING} == {Purpose.COVERAGE}
        return bool(environment.error or (purposes and not only_coverage))

    def _note_reports(self, place: str, tools: list[str]) -> None:
        for tool in dict.fromkeys(filter(_REPORTS.search, tools)):
            self.left[f"reports with {tool}"].append(place)

    def _retire_tox(self) -> None:
        survey, file = self.survey, self.survey.tox_file
        assert file
        callers = {
            Path(job.file).name
            for job in survey.jobs
            if job.file not in self.removable and survey.does(job, Purpose.TOX)
        }
        text = file.read_text("utf-8-sig", "replace")
        is_shared = file.name in ("pyproject.toml", "setup.cfg") or _OTHER_SECTIONS.search(text)
        what = f"tox's part of {file.name}" if is_shared else file.name
        unless = f", once nox takes its place in {', '.join(sorted(callers))}" if callers else ""
        self.removable.insert(0, what + unless)

    def _take_job(self, job: Job) -> bool:
        """True if the new CI judges all that this job does."""
        commands = self.survey.commands(job)
        self._note_reports(str(job), [*job.needs_github, *(each.words[0] for each in commands)])
        if needs := [each for each in job.needs_github if not _REPORTS.search(each)]:
            self.left[f"uses {', '.join(needs)}"].append(str(job))
            return False
        if unsure := self._unsure_installations(job):
            self.left[f"{_shortened(unsure[0])} depends on the run"].append(str(job))
            return False
        variables = (name for each in commands for name in each.variables)
        if job in self.survey.test_jobs and (reason := self._changes_the_build(variables)):
            self.left[reason].append(str(job))
            return False
        for name in dict.fromkeys(self._own_sessions(job)):
            if is_test_session(name):
                self.left["the cells run plain pytest instead"] = ["noxfile.py's test session"]
            elif name not in self.in_ci:
                self.in_ci.append(name)
        remaining = [each for each in commands if not self._is_covered(each)]
        if not remaining:
            return True
        session = job_sessions.for_the_rest(job, self.survey, self._is_covered)
        if session:
            self._add(session, in_ci=True)
        else:
            self.left[f"runs {_shortened(remaining[0])}"].append(str(job))
        return session is not None

    def _unsure_installations(self, job: Job) -> list[Command]:
        """What a test job installs under a condition or from a variable, so no variant has it."""
        return [
            step
            for leg in (job.legs if job in self.survey.test_jobs else ())
            for step in leg.commands
            if (step in leg.conditional and runs.changes_dependencies(step, self.survey.project))
            or (purpose(step) is Purpose.INSTALL and "pip" in step.words[:3] and "$" in str(step))
        ]

    def _own_sessions(self, job: Job) -> Iterator[str]:
        steps = (step for leg in job.legs for step in leg.commands if step not in leg.not_run)
        root = self.survey.project.root
        for command in (leaf for step in steps for leaf in shell.followed(step, root)):
            if purpose(command) is Purpose.NOX and self._is_covered(command):
                yield from asked_of_nox(command)

    def _is_covered(self, command: Command) -> bool:
        """Whether a cell, a session from tox, sanity or the wheel step does this command's work."""
        kind = purpose(command)
        if kind is Purpose.TOX:
            labels = {"", *(each.label for each in self.survey.environments)}
            # tox also makes up environments from factors, and those it has not told us about.
            unknown = [n for n in names_for_tox(command) if "$" not in n and label(n) not in labels]
            listed = [each for each in self.survey.environments if each.is_listed]
            asked = self.survey.asked_of_tox(command) or listed
            needs_tox = any(each in asked for each in self._kept_in_tox)
            return bool(self.survey.environments) and not unknown and not needs_tox
        if kind is Purpose.NOX:
            names = asked_of_nox(command)
            others = [name for name in names if not is_test_session(name)]
            return bool(names) and "$" not in str(others) and sessions.RESERVED.isdisjoint(others)
        line = " ".join(unwrap(command.words)[0])
        is_sanity = any(_SANITY_DOES[n].fullmatch(line) for n in self.checks if n in _SANITY_DOES)
        return is_sanity or kind not in (Purpose.OTHER, Purpose.PREPARE)


def _shortened(command: Command) -> str:
    line = " ".join(" ".join(command.words).split())
    return f"`{line}`" if len(line) <= 44 else f"`{line[:40]} ...`"
