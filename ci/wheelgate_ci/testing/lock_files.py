# SPDX-License-Identifier: Apache-2.0
"""Finds a project's lock file."""

from __future__ import annotations

from pathlib import Path

from wheelgate.config.project import Project
from wheelgate.git.runner import Git
from wheelgate_ci.testing import groups

#: In order of preference. The last is often an export of one of the others.
NAMES = ("uv.lock", "poetry.lock", "pylock.toml")


def present(project: Project) -> list[Path]:
    """A workspace has one uv.lock, at its root."""
    files = [owner.root / name for owner in groups.owners(project) for name in NAMES]
    return list(filter(Path.is_file, files))


def committed(project: Project) -> Path | None:
    """The lock file that runners have too. One that `uv run` merely left behind is not it."""
    for file in present(project):
        tracked = Git(file.parent).run("ls-files", "--", file.name)
        # Outside a repository, as in an unpacked sdist, every file counts.
        if tracked.stdout or not tracked.ok:
            return file
    return None
