# SPDX-License-Identifier: Apache-2.0
"""Puts a culprit into words, and into JSON."""

from __future__ import annotations

from packaging.version import Version

from wheelgate.report.findings import ERROR, Finding, Report
from wheelgate_ci.diagnosis.bisect.clone import Clone
from wheelgate_ci.diagnosis.bisect.commits import CommitCulprit
from wheelgate_ci.diagnosis.bisect.packages import PackageCulprit
from wheelgate_ci.diagnosis.bisect.tester import Observation
from wheelgate_ci.diagnosis.experiment import gist
from wheelgate_ci.diagnosis.releases import Releases


def of_commit(culprit: CommitCulprit, clone: Clone) -> Report:
    commit, tests = culprit.bad.state.commit, _tests(culprit.bad)

    def described(each: str) -> str:
        return clone.git.text("log", "-1", "--no-show-signature", "--format=%h (%cs, %s)", each)

    fields: dict[str, object] = {"culprit": {"kind": "commit", "commit": commit}}
    sentence, hint = f"commit {described(commit)} broke {tests}.", f"git show {commit[:12]}"
    if culprit.untried:
        candidates = [*culprit.untried, commit]
        fields = {"culprit": None, "candidates": candidates}
        listed = "\n".join(map(described, candidates))
        sentence = f"one of these commits broke {tests}; only the last could be tested:\n{listed}"
        hint = ""
    elif clone.has_uncommitted and commit == clone.tip:
        fields = {"culprit": {"kind": "uncommitted"}}
        sentence, hint = f"the uncommitted changes broke {tests}; HEAD passes.", "git diff HEAD"
    return _report(sentence, culprit.bad, hint, fields)


def of_package(culprit: PackageCulprit, route: list[str], releases: Releases) -> Report:
    name, old, new = culprit.name, culprit.good.outcome.versions, culprit.bad.outcome.versions
    release = releases.find(name, new[name])
    day = f" ({release.day})" if release and release.day else ""
    sentence = f"{name} {new[name]}{day} broke {_tests(culprit.bad)}; {old[name]} passes."
    if culprit.together:
        others = ", ".join(f"{each} {old[each]} to {new[each]}" for each in culprit.together)
        sentence += f" It moves only together with {others}, which may be the cause."
    if route:
        sentence += f" It comes in through {', then '.join(route)}."
    is_newer = Version(new[name]) > Version(old[name])
    constraint = f"{name}<{new[name]}" if is_newer else f"{name}>={old[name]}"
    together = [{"name": each, "good": old[each], "bad": new[each]} for each in culprit.together]
    found = {"kind": "dependency", "name": name, "good": old[name], "bad": new[name]}
    fields = {"culprit": found, "together": together, "through": route, "constraint": constraint}
    return _report(sentence, culprit.bad, f"to hold it off, require {constraint}", dict(fields))


def _tests(bad: Observation) -> str:
    first, *others = bad.failing
    return f"{first} and {len(others)} more" if others else first


def _report(sentence: str, bad: Observation, hint: str, fields: dict[str, object]) -> Report:
    message = f"{sentence}\n{gist(bad.outcome.failures[bad.failing[0]])}"
    fields["tests"] = list(bad.failing)
    return Report([Finding("culprit", ERROR, message, hint=hint)], fields=fields)
