# SPDX-License-Identifier: Apache-2.0
"""Finds a project's lock file."""

from __future__ import annotations

from pathlib import Path

from wheelgate.config.project import Project
from wheelgate.git.runner import Git

#: In order of preference. The last is often an export of one of the others.
NAMES = ("uv.lock", "poetry.lock", "pylock.toml")


def present(project: Project) -> list[Path]:
    return [project.root / name for name in NAMES if (project.root / name).is_file()]


def committed(project: Project) -> Path | None:
    """The lock file that runners have too. One that `uv run` merely left behind is not it."""
    for file in present(project):
        tracked = Git(file.parent).run("ls-files", "--", file.name)
        # Outside a repository, as in an unpacked sdist, every file counts.
        if tracked.stdout or not tracked.ok:
            return file
    return None
