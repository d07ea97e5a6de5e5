# SPDX-License-Identifier: Apache-2.0
"""Narrows a failure down to one commit, with the dependencies held still."""

from __future__ import annotations

from dataclasses import dataclass

from wheelgate_ci.diagnosis.bisect.tester import Observation, State, Tester
from wheelgate_ci.diagnosis.search import boundary


@dataclass(frozen=True)
class CommitCulprit:
    good: Observation
    bad: Observation
    #: The commits just before the bad one that could not be tried. Any of them may be the culprit.
    untried: list[str]


def find(tester: Tester, good: Observation, bad: Observation) -> CommitCulprit:
    """Search along first parents, and then inside the branch that a culprit merged."""
    git = tester.clone.git
    known_good = [good.state.commit]
    while True:
        excluded = [f"^{each}" for each in known_good]
        chain = git.words("rev-list", "--first-parent", "--reverse", bad.state.commit, *excluded)
        culprit = _along(tester, chain, good, bad)
        good, bad = culprit.good, culprit.bad
        if culprit.untried:
            return culprit
        first, *merged = git.words("rev-parse", f"{bad.state.commit}^@") or [""]
        known_good += [good.state.commit, first]
        seen = (_observe(tester, each, bad) for each in merged if each not in known_good)
        failing = next((each for each in seen if each and each.failing), None)
        if not failing or not git.words("rev-list", failing.state.commit, "--not", *known_good):
            return culprit
        bad = failing


def _along(tester: Tester, chain: list[str], good: Observation, bad: Observation) -> CommitCulprit:
    seen = {-1: good, len(chain) - 1: bad}

    def fails(index: int) -> bool | None:
        found = _observe(tester, chain[index], bad)
        if found:
            seen[index] = found
        return bool(found.failing) if found else None

    before, past = boundary(len(chain), fails)
    return CommitCulprit(seen[before], seen[past], chain[before + 1 : past])


def _observe(tester: Tester, commit: str, like: Observation) -> Observation | None:
    return tester.observe(State(commit, like.state.limits), f"commit {commit[:12]}")
