# SPDX-License-Identifier: Apache-2.0
"""`wheelgate bisect`: confirms both ends, tells code from dependencies, and searches the one."""

from __future__ import annotations

import argparse
from collections.abc import Mapping

from wheelgate.building.workspace import scratch_folder
from wheelgate.config.settings import Settings
from wheelgate.config.targets import python_name
from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.host import interpreters
from wheelgate.report.findings import ERROR, Finding, NotChecked, Report
from wheelgate_ci.diagnosis.bisect import answers, commits, packages
from wheelgate_ci.diagnosis.bisect.clone import private_clone
from wheelgate_ci.diagnosis.bisect.requirers import RequirementGraph
from wheelgate_ci.diagnosis.bisect.start import NO_DATES, Start, UndatedIndex
from wheelgate_ci.diagnosis.bisect.tester import Flaky, Observation, State, Tester, tester_for
from wheelgate_ci.diagnosis.experiment import Bench, gist, pins
from wheelgate_ci.diagnosis.releases import Releases
from wheelgate_ci.testing import variants
from wheelgate_ci.testing.cell import DEFAULT_VARIANT
from wheelgate_ci.testing.resolution import Limits


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--good", metavar="REF", help="a commit that passed; by default the last green run's")
    add("--python", type=python_name, metavar="3.X", help="by default the one that runs wheelgate")
    add("--variant", default=DEFAULT_VARIANT, metavar="NAME", help="the variant that fails")
    add("arguments", nargs="*", metavar="-- ARGUMENT", help="added to the test command")


def run(args: argparse.Namespace, settings: Settings) -> Report:
    project = settings.project.require()
    Git(project.root).commit("HEAD")
    Git(project.root).require_history("the commits in between are needed")
    if args.variant != DEFAULT_VARIANT:
        variants.cells(settings, [args.variant])
    with scratch_folder() as scratch:
        python = args.python or interpreters.current().name
        bench = Bench.set_up(settings, python, args.variant, scratch)
        start = Start.choose(project, bench.cell, args.good)
        with private_clone(project) as clone, tester_for(clone, bench, args.arguments) as tester:
            try:
                report = _search(tester, start, Releases(project, bench.interpreter))
            except Flaky:
                report = _flaky(tester)
    report.not_checked += [
        NotChecked("culprit", f"{k}: {gist(v)}") for k, v in tester.skipped.items()
    ]
    report.fields = {"culprit": None, **report.fields, "runs": tester.runs}
    return report


def _search(tester: Tester, start: Start, releases: Releases) -> Report:
    today = _failing_today(tester)
    if not today:
        return Report(notes=["The tests pass, so there is nothing to bisect."])
    assert today.outcome.environment
    graph = RequirementGraph(today.outcome.environment, today.outcome.versions)
    failing = list(tester.followed)
    gaps = []
    try:
        old = start.versions(tester)
    except UndatedIndex:
        old = today.outcome.versions
        gaps.append(f"{NO_DATES}, and no green run is on record, so today's dependencies were used")
    report = _blame(tester, start, today, old, graph, releases, gaps)
    explained = report.fields.get("tests", failing)
    if others := [
        test for test in failing if isinstance(explained, list) and test not in explained
    ]:
        gaps.append(f"{others[0]} ({len(others)} in all) may fail for another reason")
    report.not_checked += [NotChecked("culprit", gap) for gap in gaps]
    return report


def _failing_today(tester: Tester) -> Observation | None:
    """Find the failing tests, and see that they fail twice."""
    tip = State(tester.clone.tip)
    first = tester.run(tip, "all tests, as things are")
    if first.is_green:
        return None
    if not first.failures:
        raise Refusal(f"the tests cannot be run as things are\n{first.why_not_green}")
    tester.followed = list(first.failures)
    again = tester.observe(tip, "the failing tests alone")
    if again and not again.failing and first.passed:
        tester.need_company = True
        again = tester.observe(tip, "all tests again")
    if not again or not again.failing:
        raise Flaky
    return again


def _blame(
    tester: Tester,
    start: Start,
    today: Observation,
    old: Mapping[str, str],
    graph: RequirementGraph,
    releases: Releases,
    gaps: list[str],
) -> Report:
    tip, held = tester.clone.tip, Limits(preferred=pins(old))
    bad: Observation | None = Observation(State(tip, held), today.outcome, today.failing)
    if old != today.outcome.versions:
        bad = tester.observe(State(tip, held), "today's code with the old dependencies")
    if bad and not bad.failing:
        if not packages.moved(bad, today):
            raise Flaky
        package = packages.find(tester, bad, today, graph.needed_first(), releases)
        tester.confirm(package.good, package.bad)
        route = graph.route_to(package.name, tester.package)
        return answers.of_package(package, route, releases)
    good = tester.observe(State(start.commit, held), "the good commit with its dependencies")
    if good and good.failing and bad:
        # Some tests may have been failing all along. Follow the others.
        tester.followed = [test for test in bad.failing if test not in good.failing]
        bad = bad._replace(failing=tester.followed)
        good = good._replace(failing=[]) if tester.followed else good
    if not good or good.failing:
        return _no_good_start(tester, good, gaps)
    if start.commit == tip:
        raise Flaky
    bad = bad or tester.observe(today.state, "as things are")
    if not bad or not bad.failing:
        raise Flaky
    commit = commits.find(tester, good, bad)
    tester.confirm(commit.good, commit.bad)
    return answers.of_commit(commit, tester.clone)


def _no_good_start(tester: Tester, seen: Observation | None, gaps: list[str]) -> Report:
    if seen:
        tester.followed = seen.failing
        tester.confirm(seen, seen, repeats=2)
    why = seen.outcome.why_not_green if seen else tester.skipped.popitem()[1]
    message = "\n".join(["the good commit does not pass either", *gaps, why])
    gaps.clear()
    return Report([Finding("good-start", ERROR, message, hint="name an earlier one with --good")])


def _flaky(tester: Tester) -> Report:
    tests = ", ".join(tester.followed[:5])
    message = f"{tests} is flaky: the same code and dependencies both passed and failed"
    finding = Finding("flaky", ERROR, message, hint="mend the test; nothing else is to blame")
    return Report([finding], fields={"flaky": list(tester.followed)})
