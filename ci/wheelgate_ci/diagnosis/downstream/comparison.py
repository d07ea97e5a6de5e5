# SPDX-License-Identifier: Apache-2.0
"""Runs one dependant's tests with the last release and with the candidate."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from wheelgate.config.settings import Settings
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.host.environments import Environment
from wheelgate_ci.diagnosis.experiment import WHOLE_RUN, Bench, Outcome, pins
from wheelgate_ci.testing import requirements
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.resolution import Limits


@dataclass
class Comparison:
    #: The cause, for each test that fails with the candidate alone, and does so twice.
    new_failures: dict[str, str] = field(default_factory=dict)
    flaky: list[str] = field(default_factory=list)
    #: How many tests passed with the last release, and how many failed with it already.
    passed_before: int = 0
    failed_before: int = 0
    #: Its requirement, if that would not admit the candidate.
    cap: str = ""


def compare(settings: Settings, bench: Bench, baseline: str, candidate: Wheel) -> Comparison:
    """`baseline` is a requirement for the last release. What cannot be compared is a Refusal."""
    with built(settings, bench.interpreter) as wheels:
        before = bench.run(settings, wheels, Limits(overrides=(baseline,)))
        if before.cut_short:
            raise Refusal(f"its tests do not finish with the last release: {before.cut_short}")
        if not before.passed:
            raise Refusal(f"none of its tests passes with the last release: {before.why_not_green}")
        name, version = candidate.filename.name, candidate.filename.version
        others = {each: known for each, known in before.versions.items() if each != name}
        for limits in _ever_looser(f"{name} @ {candidate.path.as_uri()}", pins(others)):
            after = bench.run(settings, wheels, limits)
            if not after.obstacle:
                break
        failing = _failures(after, candidate)
        new = {test: why for test, why in failing.items() if _worked(test, before)}
        # All of them again, since a test may fail only after others.
        again = _failures(bench.run(settings, wheels, limits), candidate) if new else {}
        own = requirements.of_wheel(
            wheels.for_interpreter(bench.interpreter), (), bench.interpreter
        )
    caps = [
        str(each)
        for each in own
        if canonicalize_name(each.name) == name and not each.specifier.contains(version, True)
    ]
    twice = {test: why for test, why in new.items() if test in again}
    if WHOLE_RUN in twice:
        twice = dict.fromkeys(sorted(before.passed), twice[WHOLE_RUN])
    flaky = [test for test in new if test not in again]
    return Comparison(twice, flaky, len(before.passed), len(before.failures), ", ".join(caps))


def _worked(test: str, before: Outcome) -> bool:
    return test not in before.failures and test.partition("::")[0] not in before.failures


def _ever_looser(candidate: str, others: tuple[str, ...]) -> list[Limits]:
    """The very same versions of all else, or else the nearest that the candidate allows.

    Under a date limit, uv rules out a preferred version if one of several indexes has it undated.
    """
    same, nearest = Limits(others, (candidate,)), Limits((), (candidate,), preferred=others)
    return [same, nearest, Limits(overrides=(candidate,))]


def _failures(outcome: Outcome, candidate: Wheel) -> Mapping[str, str]:
    if not outcome.environment:
        raise Refusal(f"it cannot be installed with the candidate: {outcome.obstacle}")
    if not _is_installed(candidate, outcome.environment):
        raise Refusal(f"its tests do not install {candidate.filename.name}, or take another copy")
    if not outcome.passed and not outcome.failures:
        raise Refusal("none of its tests runs with the candidate")
    return outcome.failures


def _is_installed(candidate: Wheel, environment: Path) -> bool:
    """Its version proves nothing, since the index may have the same one."""
    site = str(Environment(environment).site_packages)
    for each in distributions(name=candidate.filename.name, path=[site]):
        origin = json.loads(each.read_text("direct_url.json") or "{}").get("url", "")
        return bool(unquote(origin) == unquote(candidate.path.as_uri()))
    return False
