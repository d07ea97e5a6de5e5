# SPDX-License-Identifier: Apache-2.0
"""Finds which pull requests the event of a workflow run is about.

An event only says where to look. All that triage then judges is read from the forge.
"""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path

from wheelgate.errors import UsageError


@dataclass(frozen=True)
class PullSelection:
    """The pull request with this number, or those with this head. With neither, all open ones."""

    number: int | None = None
    head: str | None = None


def selection() -> PullSelection:
    """What the event in GITHUB_EVENT_PATH is about. A schedule, or no event, is about all."""
    path = os.environ.get("GITHUB_EVENT_PATH")
    if not path:
        return PullSelection()
    try:
        event = json.loads(Path(path).read_bytes())
        if "pull_request" in event:
            return PullSelection(number=int(event["pull_request"]["number"]))
        # A run's list of pull requests is empty for a fork, but GitHub always names its commit.
        for kind in ("workflow_run", "check_suite", "check_run"):
            if kind in event:
                return PullSelection(head=str(event[kind]["head_sha"]))
    except (OSError, ValueError, KeyError, TypeError) as error:
        message = f"cannot read the event in GITHUB_EVENT_PATH, {path}: {error!r}"
        raise UsageError(message, hint="give a pull request's number, or --all") from None
    return PullSelection()
