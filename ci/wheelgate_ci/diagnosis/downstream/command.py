# SPDX-License-Identifier: Apache-2.0
"""`wheelgate downstream`"""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from wheelgate.building.backend import Backend
from wheelgate.building.workspace import scratch_folder
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.config.targets import python_name
from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.ownership import Owner
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import UsageError, WheelgateError
from wheelgate.host import console, interpreters
from wheelgate.host.cache import project_cache
from wheelgate.report.findings import ERROR, Finding, NotChecked, Report, Table
from wheelgate_ci.diagnosis.downstream import isolation, sources
from wheelgate_ci.diagnosis.downstream.comparison import Comparison, compare
from wheelgate_ci.diagnosis.experiment import Bench, gist
from wheelgate_ci.diagnosis.releases import Releases
from wheelgate_ci.diagnosis.settings import PROJECTS, TIMEOUT
from wheelgate_ci.testing import settings as tests
from wheelgate_ci.testing.cell import DEFAULT_VARIANT
from wheelgate_ci.testing.wheels import best_for, open_wheel


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "dist",
        nargs="?",
        metavar="DIST",
        help="the candidate or its folder; by default it is built",
    )
    add("--baseline", metavar="OLD.whl", help="by default the last release on the index")
    PROJECTS.add_flag(parser, "--project", action="append", metavar="REQUIREMENT")
    add("--python", type=python_name, metavar="3.X", help="by default the one that runs wheelgate")
    TIMEOUT.add_flag(parser, "--timeout", metavar="SECONDS")


def run(args: argparse.Namespace, settings: Settings) -> Report:
    if not settings[PROJECTS]:
        raise UsageError("no dependant is named", hint=f"set {PROJECTS.key}, or give --project")
    with scratch_folder() as scratch:
        python = args.python or interpreters.current().name
        bench = Bench.set_up(settings, python, DEFAULT_VARIANT, scratch)
        releases = Releases(settings.project, bench.interpreter)
        candidate = _candidate(args.dist, settings, bench)
        baseline = _baseline(args.baseline, candidate, settings, bench, releases)
        if not baseline:
            reason = f"{candidate.filename.name} has no earlier release to compare with"
            return _report(dict.fromkeys(settings[PROJECTS], reason))
        survey = _Survey(settings, bench, releases, baseline, candidate)
        with isolation.without_secrets(), ThreadPoolExecutor(settings[tests.JOBS]) as pool:
            results = pool.map(survey.test, range(len(settings[PROJECTS])), settings[PROJECTS])
            return _report(dict(zip(settings[PROJECTS], results)))


def _fitting(place: str, settings: Settings, bench: Bench, folder: str) -> Wheel:
    """A private copy, whose address proves later that it was this file that got installed."""
    paths: Sequence[Path] = Artifacts.find([place]).wheels
    paths = [each for each in paths if Owner.of(settings).owns(each.name)] or paths
    wheels = list(map(open_wheel, paths))
    if len({(each.filename.name, each.filename.version) for each in wheels}) > 1:
        raise UsageError(f"{place} holds more than one release", hint="name one wheel")
    wheel = best_for(bench.interpreter, wheels)
    if not wheel:
        raise UsageError(f"no wheel in {place} fits {bench.interpreter}", hint="give --python")
    (bench.scratch / folder).mkdir()
    return Wheel(Path(shutil.copy(wheel.path, bench.scratch / folder)))


def _candidate(dist: str | None, settings: Settings, bench: Bench) -> Wheel:
    if dist:
        return _fitting(dist, settings, bench, "candidate")
    backend = Backend(settings.project.require(), bench.interpreter.executable)
    folder = bench.scratch / "candidate"
    return open_wheel(backend.wheel(backend.sdist(folder), folder))


def _baseline(
    given: str | None, candidate: Wheel, settings: Settings, bench: Bench, releases: Releases
) -> str | None:
    name = candidate.filename.name
    if given:
        old = _fitting(given, settings, bench, "baseline")
        if old.filename.name != name:
            raise UsageError(f"the baseline is {old.filename.name}, but the candidate is {name}")
        return f"{name} @ {old.path.as_uri()}"
    # Before a release is prepared, the candidate still has the last one's version.
    earlier = [r.version for r in releases.of(name) if r.version <= candidate.filename.version]
    last = max(earlier, key=lambda version: (not version.is_prerelease, version), default=None)
    return f"{name}=={last}" if last else None


@dataclass(frozen=True)
class _Survey:
    settings: Settings
    bench: Bench
    releases: Releases
    baseline: str
    candidate: Wheel

    def test(self, number: int, given: str) -> Comparison | str:
        """The comparison, or why there is none."""
        scratch = self.bench.scratch / f"dependant-{number}"
        scratch.mkdir()
        from_file = self.settings.origin(PROJECTS) == "pyproject.toml"
        base = self.settings.project.root if from_file else Path.cwd()
        folder = None
        try:
            with console.progress(f"testing {given}"):
                folder = sources.fetch(given, base, self.releases, scratch)
                theirs = isolation.settings_for(Project.at(folder).require(), scratch / "home")
                theirs = theirs.with_values({tests.TIMEOUT: self.settings[TIMEOUT]})
                bench = replace(self.bench, scratch=scratch)
                return compare(theirs, bench, self.baseline, self.candidate)
        except WheelgateError as error:
            return error.message
        finally:
            if folder and folder.is_relative_to(scratch):
                shutil.rmtree(project_cache(Project(folder)), ignore_errors=True)


def _report(results: dict[str, Comparison | str]) -> Report:
    report, rows = Report(), []
    entries: list[dict[str, object]] = []
    for given, result in results.items():
        if isinstance(result, str):
            report.not_checked.append(NotChecked("downstream", result, given))
            entries.append({"project": given, "status": "untested", "new_failures": []})
            rows.append([given, "untested", "", ""])
            continue
        status, failures = "broken" if result.new_failures else "passed", list(result.new_failures)
        entry = {"project": given, "status": status, "new_failures": failures}
        entries.append({**entry, "cap": result.cap or None})
        rows.append([given, status, str(result.passed_before), str(len(failures))])
        _describe(report, given, result)
    report.tables.append(Table(("project", "status", "passed before", "newly failing"), rows))
    report.fields["downstream"] = entries
    return report


def _describe(report: Report, given: str, result: Comparison) -> None:
    if result.new_failures:
        (first, why), *others = result.new_failures.items()
        tests = f"{first} and {len(others)} more fail" if others else f"{first} fails"
        message = f"{tests} only with the candidate\n{gist(why)}"
        report.findings.append(Finding("downstream", ERROR, message, given))
    if result.cap:
        report.notes.append(
            f"{given} requires {result.cap}, so its users will not get the candidate"
        )
    if result.failed_before:
        reason = f"{result.failed_before} of its tests fail with the last release too"
        report.not_checked.append(NotChecked("downstream", reason, given))
    if result.flaky:
        reason = f"{', '.join(result.flaky[:5])} failed once and passed once"
        report.not_checked.append(NotChecked("downstream", reason, given))
