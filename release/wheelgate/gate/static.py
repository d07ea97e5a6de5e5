# SPDX-License-Identifier: Apache-2.0
"""The part of the gate that runs none of an artifact's code and needs no network."""

from __future__ import annotations

from dataclasses import replace

from wheelgate.config.settings import Settings
from wheelgate.dist.artifacts import Artifacts
from wheelgate.gate.inspection import Inspection
from wheelgate.gate.policy import Policy
from wheelgate.report.findings import ERROR, Report

#: Warnings about what a private index may take, but PyPI refuses.
REFUSED_BY_PYPI = ("local-version", "linux-tag", "premature-field")


def check(artifacts: Artifacts, settings: Settings, *, for_pypi: bool = False) -> Report:
    """Judge a release. `for_pypi` makes errors of what only a private index would take."""
    report = Inspection(artifacts, Policy.of(artifacts, settings), static=True).run()
    if for_pypi:
        report.findings = [
            replace(each, severity=ERROR) if each.rule in REFUSED_BY_PYPI else each
            for each in report.findings
        ]
    return report
