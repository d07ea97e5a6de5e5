# SPDX-License-Identifier: Apache-2.0
"""Decides the settings that take the place of a project's own test runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.config.targets import ARCHS, PYTHONS, admits
from wheelgate.config.workspace import Workspace
from wheelgate.git.runner import Git
from wheelgate.releasing.settings import BRANCHES
from wheelgate.versions.patterns import USUAL_TAG
from wheelgate.versions.settings import TAG
from wheelgate_ci.init import claims, variants
from wheelgate_ci.init.existing import pythons, runs
from wheelgate_ci.init.existing.purposes import Purpose, purpose, unwrap, values_of
from wheelgate_ci.init.existing.runs import Recipe, Run
from wheelgate_ci.init.existing.survey import Survey
from wheelgate_ci.init.existing.workflows import Leg
from wheelgate_ci.init.variants import Table

_SYSTEMS = ("linux", "macos", "windows")
_THRESHOLD = re.compile(r"""(?m)^[^#\n]*--(?:cov-)?fail-under[=\s"',]+([\d.]+)""")
_TEST_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py")


def settings_table(settings: Settings, survey: Survey) -> Table:
    """The content of `[tool.wheelgate]`, but for the checks and sessions."""
    project = settings.project
    found = _runs(survey)
    legs = [leg for job in survey.test_jobs or survey.jobs_on_changes for leg in job.legs]
    chosen = [each for each in wanted_pythons(survey) if claims.can_be_tested(each)]
    systems = [each for each in _SYSTEMS if any(leg.system == each for leg in legs)] or ["linux"]
    default = variants.default_recipe(found) if found else _unaided_recipe(project)

    tests = variants.differences(default, Recipe())
    if threshold := _coverage_threshold(survey):
        tests["coverage"] = threshold
    if excluded := list(_exclusions(survey, legs, chosen, systems)):
        tests["exclude"] = excluded
    is_native = claims.has_native_code(project)
    table = {
        "pythons": chosen,
        "archs": list(settings[ARCHS]),
        "systems": systems if systems != ["linux"] else [],
        "tests": tests,
        "variants": variants.tables(found, default, chosen, systems),
        "build": {"builder": "cibuildwheel"} if is_native else {},
        "release": _release_table(settings),
        "wheel": {"wheels": "any"} if is_native else {},
        "sanity": {"with": lines} if (lines := _mypy_requirements(survey)) else {},
    }
    return {key: value for key, value in table.items() if value}


def _release_table(settings: Settings) -> Table:
    """The project's habits, written down since a runner's shallow clone does not show them."""
    table: Table = {} if settings[TAG] == USUAL_TAG else {"tag": settings[TAG]}
    head = Git(settings.project.root).run("symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    branch = head.text.strip().removeprefix("origin/")
    if head.ok and not any(fnmatchcase(branch, pattern) for pattern in settings[BRANCHES]):
        table["branches"] = [branch, *settings[BRANCHES]]
    return table


def _mypy_requirements(survey: Survey) -> list[str]:
    """What tox installs beside mypy, such as stubs. It would be lost with tox's settings."""
    for environment in filter(survey.is_run, survey.environments):
        if any(unwrap(each.words)[0][0] == "mypy" for each in environment.commands):
            return [line for line in environment.deps if line != "mypy" and line[0].isalpha()]
    return []


def wanted_pythons(survey: Survey) -> list[str]:
    """Those that the project claims, and those that it tests on today."""
    tested = [leg.python for job in survey.test_jobs or survey.jobs_on_changes for leg in job.legs]
    tested += [each.python for each in survey.environments if survey.runs_tests(each)]
    admitted = [p for p in set(tested) if p and admits(survey.project, pythons.version(p))]
    return pythons.in_order([*_claimed_pythons(survey.project), *admitted])


def _claimed_pythons(project: Project) -> Sequence[str]:
    """A workspace's root that ships nothing claims only what all its packages do."""
    claimed = Settings(project)[PYTHONS]
    workspace = Workspace.at(project)
    if not workspace or workspace.root in workspace.packages:
        return claimed
    theirs = [Settings(each)[PYTHONS] for each in workspace.shipped]
    return [python for python in claimed if all(python in each for each in theirs)] or claimed


def _runs(survey: Survey) -> list[Run]:
    """tox's, else those of the main test job, and then those of the other jobs."""
    found = list(survey.tox_runs.values())
    # A job that prepares more than a setting can is only good for the default, failing all else.
    jobs = [job for job in survey.test_jobs if not survey.does(job, Purpose.PREPARE)]
    jobs = sorted(jobs or survey.test_jobs[: not found], key=lambda job: -len(job.legs))
    is_main = True
    for job in jobs:
        own = [run for leg in job.legs for run in runs.of_leg(leg, survey.project)]
        if not is_main:
            found += [replace(run, label=f"{job.name}-{run.label}".strip("-")) for run in own]
        elif own:
            found += [run for run in own if run.label or not survey.tox_runs]
            is_main = False
    return found


def _unaided_recipe(project: Project) -> Recipe:
    """For a project with neither tox nor a test job: its own script, else pytest."""
    scripts = [name for name in _TEST_SCRIPTS if (project.root / name).is_file()]
    if scripts:
        return Recipe(("python", scripts[0]))
    is_django_site = (project.root / "manage.py").is_file() and not project.table("tool.pytest")
    return Recipe(("python", "manage.py", "test")) if is_django_site else Recipe()


def _coverage_threshold(survey: Survey) -> float | None:
    """The share that the project's CI asks for today, if it measures coverage at all."""
    commands = [each for job in survey.jobs_on_changes for each in survey.commands(job)]
    commands += [c for each in survey.environments if survey.is_run(each) for c in each.commands]
    uses_nox = any(survey.does(job, Purpose.NOX) for job in survey.test_jobs)
    commands = [each for each in commands if purpose(each) in (Purpose.TESTS, Purpose.COVERAGE)]
    given = [v for c in commands for v in values_of(c.words, "--fail-under", "--cov-fail-under")]
    if uses_nox and (noxfile := survey.project.root / "noxfile.py").is_file():
        given += _THRESHOLD.findall(noxfile.read_text("utf-8-sig", "replace"))
    if any(re.search(r"coverage report|--cov\b", str(each)) for each in commands):
        given.append(str(survey.project.table("tool.coverage.report").get("fail_under")))
    numbers = [float(each) for each in given if re.fullmatch(r"\d+(\.\d+)?", each)]
    highest = max(numbers, default=None)
    return int(highest) if highest and highest.is_integer() else highest


def _exclusions(
    survey: Survey, legs: Sequence[Leg], chosen: Sequence[str], systems: Sequence[str]
) -> Iterator[Table]:
    """Cells that the old matrix excluded, and PyPy or a free-threaded build where it had none."""
    tested = {(leg.python, leg.system) for leg in legs}
    excluded = {pair for job in survey.test_jobs for pair in job.excluded}
    for python in chosen:
        is_special = python != pythons.version(python)
        for system in systems:
            is_unwanted = (python, system) in excluded or (is_special and system != systems[0])
            if is_unwanted and (python, system) not in tested:
                yield {"python": python, "system": system, "reason": "never tested there"}
