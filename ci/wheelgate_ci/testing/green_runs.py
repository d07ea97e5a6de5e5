# SPDX-License-Identifier: Apache-2.0
"""The commit and the versions of each cell's last green runs, from which `bisect` starts."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wheelgate.config.project import Project
from wheelgate.host.cache import project_cache
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.report import CellVerdict
from wheelgate_ci.testing.runner import Request

# Enough to find one in the history of whichever branch is checked out.
_KEPT = 20


class GreenRun(NamedTuple):
    commit: str
    versions: dict[str, str]


def _file(project: Project, cell: Cell) -> Path:
    return project_cache(project) / "green" / f"{cell}.json"


def newest_first(project: Project, cell: Cell) -> list[GreenRun]:
    with suppress(OSError, ValueError, TypeError):
        return [GreenRun(*each) for each in json.loads(_file(project, cell).read_bytes())]
    return []


def record(request: Request, verdict: CellVerdict) -> None:
    """Only a run of all the tests counts, since a part may pass where the whole would not."""
    if not (verdict.report.ok and verdict.run.commit) or request.shard or request.arguments:
        return
    project, cell = request.settings.project, verdict.run.cell
    run = GreenRun(verdict.run.commit, verdict.run.versions)
    earlier = [each for each in newest_first(project, cell) if each.commit != run.commit]
    file = _file(project, cell)
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_name(f"{file.name}.{os.getpid()}")
    unfinished.write_text(json.dumps([run, *earlier][:_KEPT]), "utf-8")
    unfinished.replace(file)
