# SPDX-License-Identifier: Apache-2.0
"""The part of the gate that runs none of an artifact's code and needs no network."""

from __future__ import annotations

from wheelgate.artifacts import Artifacts
from wheelgate.findings import NotChecked, Report
from wheelgate.settings import Settings


def check(artifacts: Artifacts, settings: Settings, *, for_pypi: bool = False) -> Report:
    """Judge a release. `for_pypi` makes errors of what only a private index would take."""
    return Report(not_checked=[NotChecked("verify", "the gate has no rules yet")])
