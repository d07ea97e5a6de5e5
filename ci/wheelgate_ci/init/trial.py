# SPDX-License-Identifier: Apache-2.0
"""Runs sanity once, to find the checks that a project does not pass today."""

from __future__ import annotations

from collections import defaultdict

from wheelgate.config.settings import Settings
from wheelgate_ci.sanity import mypy_settings, running


def checks_to_skip(settings: Settings) -> dict[str, str]:
    """The reason for each check that starts turned off."""
    reasons = {} if mypy_settings.is_used(settings.project) else {"types": "mypy is not set up"}
    # The workflows are written afterwards.
    rules = [r for r in running.rules(settings) if r.name not in (*reasons, "workflow-drift")]
    failures = defaultdict(list)
    for finding in running.check(settings, rules, isolated=True).errors:
        failures[finding.rule].append(finding)
    for check, findings in failures.items():
        if all(finding.path for finding in findings) or check == "import-cycle":
            reasons[check] = f"{len(findings)} finding{'s' * (len(findings) > 1)}"
        else:
            reasons[check] = "it could not run; `wheelgate log` says why"
    return reasons
